// The one dialog that opens over the page.

import { byId, fill, iconButton, make } from "./dom.js";

const sheet = byId("sheet", HTMLDialogElement);
const toasts = byId("toasts");
let showing = new AbortController();

/**
 * @param {string} title
 * @param {HTMLElement} body
 * @returns {AbortSignal} It fires when the sheet closes, or goes on to something else.
 */
export function openSheet(title, body) {
  showing.abort();
  showing = new AbortController();
  const heading = make("h2", { id: "sheet-title", className: "grow name", tabIndex: -1 }, title);
  // Nothing outside a modal dialog can be tapped, so the toasts move in.
  fill(sheet, make("header", { className: "row" }, heading, iconButton("close", "Close", closeSheet)), body, toasts);
  if (!sheet.open) sheet.showModal();
  heading.focus();
  return showing.signal;
}

export function closeSheet() {
  showing.abort();
  document.body.append(toasts);
  sheet.close();
}

sheet.addEventListener("close", () => sheet.open || closeSheet());
sheet.addEventListener("pointerdown", (event) => event.target === sheet && closeSheet()); // on the backdrop
