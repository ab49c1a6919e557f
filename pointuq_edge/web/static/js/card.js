// The card at the top of the panel. It is about one object in view, and shows one thing at a time.

/** @import { Child } from "./dom.js" */
import { byId, fill, iconButton, make } from "./dom.js";
import { state, update, watch } from "./state.js";

const card = byId("card");
let showing = new AbortController();

card.addEventListener("keydown", (event) => event.key === "Escape" && closeCard());

/**
 * @param {number | null} track
 * @param {Child[]} title
 * @param {...Child} parts
 * @returns {AbortSignal} It fires when the card closes, or goes on to something else.
 */
export function openCard(track, title, ...parts) {
  showing.abort();
  showing = new AbortController();
  const [run, heading] = [state.run, make("h2", { id: "card-title" }, ...title)];
  fill(card, make("header", { className: "row" }, heading, iconButton("close", "Close", closeCard)), ...parts);
  Object.assign(card, { hidden: false, tabIndex: -1 }).setAttribute("aria-labelledby", heading.id);
  card.focus({ preventScroll: true });
  card.scrollIntoView({ block: "nearest" });
  update({ selected: track });
  watch(["run"], () => state.run !== run && closeCard(), showing.signal); // its track's id now means another object
  return showing.signal;
}

export function closeCard() {
  showing.abort();
  /** @type {HTMLElement | null} */ (document.querySelector(".tag.selected"))?.focus({ preventScroll: true });
  fill(card).hidden = true;
  update({ selected: null });
}
