// Pictures of what is taught.

/** @import { Scan } from "./types.js" */
import { address, remove } from "./api.js";
import { iconButton, make } from "./dom.js";
import { state, taughtClass } from "./state.js";
import { change } from "./toast.js";

/** Its first view. The revision makes a browser fetch it again after a change. @param {string} name */
export function cover(name) {
  const src = taughtClass(name)?.scans ? address("thumbnail", { name, revision: state.revision }) : "icon.svg";
  return make("img", { loading: "lazy", src, alt: "" });
}

/**
 * Every view, each with a button that removes it.
 * @param {string | null} name Null for the views that are none of mine.
 * @param {Scan[]} scans
 * @param {string[]} odd
 */
export function scanGrid(name, scans, odd = []) {
  const tiles = scans.map(({ id }, index) => {
    const forget = () => change(remove("scans", { name, id }), "Removed the view");
    return make(
      "li",
      { className: odd.includes(id) ? "odd" : "" },
      make("img", { loading: "lazy", src: address("thumbnail", { name, id }), alt: `View ${index + 1}` }),
      odd.includes(id) && make("span", {}, "Odd one out"),
      iconButton("bin", `Remove view ${index + 1}`, forget, "round"),
    );
  });
  return make("ul", { className: "scans" }, ...tiles);
}
