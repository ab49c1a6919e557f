// An object was tapped: name it, or correct what the robot calls it.

/** @import { Outline, Place, Selection } from "./types.js" */
import { send } from "./api.js";
import { closeCard, openCard } from "./card.js";
import { button, fill, hint, icon, make, nameField, named } from "./dom.js";
import { guide } from "./guide.js";
import { standing } from "./stage.js";
import { state } from "./state.js";
import { cover } from "./thumbnails.js";
import { attempt, change, toast } from "./toast.js";
import { counted, percent } from "./words.js";

const MOST_SUGGESTED = 6;
/** It is often turned and tapped again, so it is suggested first. */
let lastTaught = "";
let isLooking = false; // it may take the robot seconds

/** @typedef {Omit<Outline, "track_id" | "runs" | "picks"> & { track_id: number | null }} Tapped */

/** A tap beside every outline may be on an object that was missed. @param {Place} pixel */
export async function lookAt(pixel) {
  if (isLooking) return;
  isLooking = true;
  toast(["Looking for an object there…"]);
  const held = await send("selections", { pixel }).catch(() => undefined);
  isLooking = false;
  toast([held ? "Found an object there" : "The robot makes out no object there."]);
  const missed = { track_id: null, label: null, like: null, confidence: 0, axes: null, ambiguous: false };
  if (held) askName(missed, Promise.resolve(held));
}

/**
 * @param {Tapped} object
 * @param {Promise<Selection | undefined>} held Its views.
 */
export function askName(object, held = attempt(send("selections", { track_id: object.track_id }))) {
  const { track_id, label } = object;
  const isTaught = standing(object) === "taught";

  const teach = async (/** @type {string} */ name) => {
    const selection = await held;
    const taught =
      selection && (await change(send("teach", { name, selection: selection.id }), "Taught ", named(name)));
    if (taught && !open.aborted) guide((lastTaught = taught.name), track_id);
  };
  const confirm = async (/** @type {string} */ name) => {
    // It is refused unless the robot is sure, and the guide then lets the operator add each side.
    const learnt = await send("learn", { track_id }).catch(() => undefined);
    if (learnt?.added) await change(Promise.resolve(learnt), `Added ${counted(learnt.added, "side")} of `, named(name));
    if (!open.aborted) guide(name, track_id);
  };
  const reject = async () => {
    const selection = await held;
    const done = selection && (await change(send("reject", { selection: selection.id }), "Marked as none of mine"));
    if (done && !open.aborted) closeCard();
  };

  const views = make("div", { className: "views" });
  const { input, element } = nameField(
    isTaught ? "Its real name" : "Its name",
    "Teach",
    teach,
    isTaught ? "" : "primary",
  );
  const chips = make("div", { className: "chips", role: "group", ariaLabel: "Taught names" });
  const suggest = () => {
    const names = suggestions(object, input.value);
    fill(
      chips,
      ...names.map((name) => button("", () => teach(name), cover(name), make("bdi", { className: "name" }, name))),
    );
    chips.hidden = names.length === 0;
  };
  input.oninput = suggest;
  suggest();

  const open = openCard(
    track_id,
    isTaught && label ? ["Is this ", named(label), "?"] : ["What is this?"],
    views,
    hint(...whatTheRobotSays(object)),
    isTaught && label && button("primary", () => confirm(label), "Yes, learn more sides"),
    isTaught && make("h3", {}, "No, it is really"),
    element,
    chips,
    label !== null && button("", reject, icon("ban"), "It is none of mine"),
  );
  if (!isTaught) input.focus(); // within the tap, or a tablet keeps its keyboard away
  held.then((selection) => {
    if (!selection && !open.aborted) closeCard();
    fill(views, ...(selection?.thumbnails ?? []).map((src) => make("img", { src, alt: "A view of it" })));
  });
}

/** @param {Tapped} object */
function whatTheRobotSays(object) {
  const { label, like, confidence, ambiguous, axes } = object;
  if (label === null)
    return like
      ? ["The robot does not know it, but it looks like ", named(like), "."]
      : ["The robot does not know it yet."];
  if (standing(object) === "built-in")
    return ["It was not taught. By its shape, the robot calls it ", named(label), "."];
  return [
    `The robot is ${percent(confidence)} sure.`,
    axes && ambiguous && " It cannot tell which way round it stands.",
  ];
}

/**
 * The taught names that it could have, the likeliest first.
 * @param {Tapped} object
 * @param {string} typed
 */
function suggestions({ label, like }, typed) {
  const rank = (/** @type {string} */ name) => -2 * Number(name === lastTaught) - Number(name === like);
  return state.classes
    .map((each) => each.name)
    .filter((name) => name !== label && name.toLowerCase().includes(typed.trim().toLowerCase()))
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MOST_SUGGESTED);
}
