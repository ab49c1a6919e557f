// All about one taught object: its model, its views, what it stands for, and its name.

/** @import { Review, Scan } from "./types.js" */
import { get, remove, send } from "./api.js";
import { button, fill, hint, icon, make, nameField, named, notice, row, stack } from "./dom.js";
import { guide } from "./guide.js";
import { modelPart } from "./picks.js";
import { closeSheet, openSheet } from "./sheet.js";
import { state, taughtClass, watch } from "./state.js";
import { scanGrid } from "./thumbnails.js";
import { change } from "./toast.js";
import { counted } from "./words.js";

/** @param {string} name */
export function openDetails(name) {
  const [model, views] = [stack(), stack()];
  const choices = choicesFor(name);
  const more = () => {
    closeSheet();
    guide(name, null);
  };
  const forget = () => change(remove("classes", { name }), "Forgot ", named(name));
  const parts = [
    views,
    section("What gets this name", choices.element),
    section("Name", renaming(name)),
    row(button("grow", more, icon("plus"), "Show more sides"), button("danger", forget, icon("bin"), "Forget it")),
  ];
  const open = openSheet(name, make("div", { className: "details" }, model, stack(...parts)));
  modelPart(model, name, open);
  watch(["classes"], () => (taughtClass(name) ? choices.show() : closeSheet()), open);
  watch(["revision"], () => showViews(views, name, open), open);
}

/**
 * @param {string} title
 * @param {HTMLElement} body
 */
const section = (title, body) => make("section", { className: "stack" }, make("h3", {}, title), body);

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {AbortSignal} until
 */
async function showViews(element, name, until) {
  const revision = state.revision;
  /** @type {[Scan[], Review[]] | undefined} */
  const read = await Promise.all([get("scans", { name }, until), get("reviews", { name }, until)]).catch(
    () => undefined,
  );
  if (!read || revision !== state.revision) return;
  const [scans, [review]] = read;
  const grid = scans.length ? scanGrid(name, scans, review?.odd_scans) : hint("It is known by its name alone.");
  fill(element, review && rivalry(review), section(counted(scans.length, "view"), grid));
}

/** @param {Review} review */
function rivalry({ confused_with, only_colour_differs }) {
  if (confused_with === null) return null;
  return only_colour_differs
    ? notice("Only colour tells it from ", named(confused_with), ". Set both to “This exact product”.")
    : notice("It is easily confused with ", named(confused_with), ". Show the sides on which they differ.");
}

/** @param {string} name */
function choicesFor(name) {
  const options = [
    { instance: true, title: "This exact product", meaning: "Its colours and print must match." },
    { instance: false, title: "Anything of its kind", meaning: "Any colour will do, if the shape is alike." },
  ].map(({ instance, title, meaning }) => {
    const input = make("input", { type: "radio", name: "stands-for" });
    input.onchange = async () => {
      await change(send("classes/instance", { name, instance }), named(name), ` now means ${title.toLowerCase()}`);
      show();
    };
    return {
      instance,
      input,
      label: make("label", { className: "choice" }, input, title, make("span", { className: "hint" }, meaning)),
    };
  });
  const show = () =>
    options.forEach(({ instance, input }) => (input.checked = instance === taughtClass(name)?.instance));
  const labels = options.map((each) => each.label);
  return {
    show,
    element: make("div", { className: "choices", role: "radiogroup", ariaLabel: "What gets this name" }, ...labels),
  };
}

/** @param {string} name */
function renaming(name) {
  const rename = async (/** @type {string} */ typed) => {
    const to = typed.normalize();
    if (to !== name && (await change(send("classes/rename", { name, to }), "Renamed to ", named(to))) !== undefined)
      openDetails(to);
  };
  const { input, element } = nameField("Its name", "Rename", rename, "");
  input.value = name;
  return element;
}
