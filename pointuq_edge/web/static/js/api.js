// Requests to the server.

/** @typedef {Record<string, string | number | null | undefined>} Query */

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} path
 * @param {Query} query
 */
export function address(path, query = {}) {
  const given = Object.entries(query).flatMap(([name, value]) =>
    (value ?? null) === null ? [] : [[name, String(value)]],
  );
  return `api/${path}${given.length ? "?" : ""}${new URLSearchParams(given)}`;
}

/**
 * @param {string} url
 * @param {RequestInit} options
 * @returns {Promise<any>}
 */
async function ask(url, options) {
  const response = await fetch(url, options);
  if (!response.ok) {
    const { error } = await response.json().catch(() => ({ error: response.statusText }));
    throw new Refusal(response.status, error);
  }
  return response.status === 204 ? null : response.json();
}

/**
 * @param {string} path
 * @param {Query} [query]
 * @param {AbortSignal} [signal]
 */
export const get = (path, query, signal) => ask(address(path, query), { signal });

/**
 * @param {string} path
 * @param {Query} query
 */
export const remove = (path, query) => ask(address(path, query), { method: "DELETE" });

/**
 * @param {string} path
 * @param {object} body JSON, or a form with files.
 */
export function send(path, body = {}, method = "POST") {
  if (body instanceof FormData) return ask(address(path), { method, body });
  return ask(address(path), { method, body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });
}
