// What the page knows. Each part watches the fields that it shows.

/** @import { Change, Listed, Picture, Preferences, Review, Source } from "./types.js" */

export const state = {
  /** @type {"connecting" | "online" | "offline" | "refused"} */
  connection: "connecting",
  /** @type {Source | null} */
  source: null,
  /** @type {Picture | null} */
  picture: null,
  /** @type {Preferences} */
  preferences: { caution: 0, region: null },
  uploadMegabytes: Infinity,
  /** Changes when the server restarts. */
  run: "",

  /** Of the store, when the fields below were read. */
  revision: "",
  /** @type {Listed[]} */
  classes: [],
  /** @type {Review[]} */
  reviews: [],
  /** @type {Change[]} */
  history: [],
  rejected: 0,

  /** The track that the card is about. @type {number | null} */
  selected: null,
};

/** @typedef {keyof typeof state} Field */

/** @type {Set<{fields: Field[], react: () => unknown}>} */
const watchers = new Set();

/** @param {Partial<typeof state>} changes */
export function update(changes) {
  const fields = /** @type {Field[]} */ (Object.keys(changes));
  const changed = fields.filter((field) => JSON.stringify(changes[field]) !== JSON.stringify(state[field]));
  Object.assign(state, changes);
  for (const watcher of [...watchers]) {
    if (watchers.has(watcher) && watcher.fields.some((field) => changed.includes(field))) watcher.react();
  }
}

/**
 * Reacts now, and whenever one of the fields changes, until the signal.
 * @param {Field[]} fields
 * @param {() => unknown} react
 * @param {AbortSignal} [until]
 */
export function watch(fields, react, until) {
  const watcher = { fields, react };
  watchers.add(watcher);
  until?.addEventListener("abort", () => watchers.delete(watcher));
  react();
}

/** @param {string | null} name */
export const taughtClass = (name) => state.classes.find((each) => each.name === name);

/** @param {number | null} track */
export const inView = (track) => state.picture?.objects.find((each) => each.track_id === track);
