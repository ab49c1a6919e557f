// The list of taught objects.

/** @import { Listed } from "./types.js" */
import { get } from "./api.js";
import { openDetails } from "./details.js";
import { button, byId, fill, hint, icon, make, stack } from "./dom.js";
import { openSheet } from "./sheet.js";
import { state, watch } from "./state.js";
import { cover, scanGrid } from "./thumbnails.js";
import { attempt } from "./toast.js";
import { counted, worryInWords } from "./words.js";

const SEARCH_FROM = 9; // objects
/** Each object's "In view" mark, by name. @type {Map<string, HTMLElement>} */
const marks = new Map();

export function showLibrary() {
  const search = byId("search", HTMLInputElement);
  const list = () => {
    const { classes, rejected, revision } = state;
    search.hidden = classes.length < SEARCH_FROM && !search.value;
    byId("welcome").hidden = classes.length > 0 || !revision;
    byId("library-count").textContent = classes.length ? String(classes.length) : "";
    marks.clear();
    const wanted = classes.filter((each) => each.name.toLowerCase().includes(search.value.toLowerCase()));
    fill(byId("tiles"), ...wanted.map(tile));
    fill(byId("rejected"), icon("ban"), `None of mine: ${counted(rejected, "view")}`).hidden = !rejected;
    markThoseInView();
  };
  search.oninput = list;
  byId("rejected").onclick = openRejected;
  watch(["revision", "classes", "reviews", "rejected"], list);
  watch(["picture"], markThoseInView);
}

/** @param {Listed} listed */
function tile({ name, scans }) {
  const worry = worryInWords(state.reviews.find((each) => each.name === name));
  const mark = make("span", { className: "seen" }, "In view");
  marks.set(name, mark);
  const parts = [
    cover(name),
    make("span", { className: "name" }, name),
    make(
      "span",
      { className: worry ? "name hint worry" : "name hint" },
      worry || (scans ? counted(scans, "view") : "Name only"),
    ),
  ];
  return make(
    "li",
    {},
    button("tile", () => openDetails(name), ...parts, mark),
  );
}

function markThoseInView() {
  const labels = new Set(state.picture?.objects.map((each) => each.label));
  for (const [name, mark] of marks) mark.hidden = !labels.has(name);
}

function openRejected() {
  const views = stack();
  const open = openSheet(
    "None of mine",
    stack(hint("The robot says unknown for anything that looks like these."), views),
  );
  watch(["revision"], async () => fill(views, scanGrid(null, (await attempt(get("scans"))) ?? [])), open);
}
