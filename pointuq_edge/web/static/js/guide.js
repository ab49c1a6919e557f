// After a name is given: leads the operator round the object's other sides.

/** @import { Sides } from "./types.js" */
import { get, send } from "./api.js";
import { closeCard, openCard } from "./card.js";
import { button, fill, hint, icon, make, named, row } from "./dom.js";
import { sidesInWords, sidesRing } from "./sides.js";
import { inView, state, taughtClass, update, watch } from "./state.js";
import { attempt, change } from "./toast.js";

const LOOK_MS = 700; // between questions about which side faces the camera

/**
 * @param {string} name
 * @param {number | null} track The object in view, if it is known which that is.
 */
export function guide(name, track) {
  const addSide = () => {
    const instance = taughtClass(name)?.instance || null; // a back that is unlike the front must not make it a kind
    const lesson = { name, track_id: state.selected, latest_only: true, instance };
    return change(send("teach", lesson), "Added a side of ", named(name));
  };
  const add = button("primary grow", addSide, icon("plus"), "Add this side");
  const turn = button("", () => attempt(send("source/turn", { track_id: state.selected })), icon("turn"), "Turn it");
  turn.hidden = state.source?.kind !== "simulation";
  const done = button("quiet", closeCard, "Done");
  const sides = make("div", { className: "sides" });
  const lost = make("p", { className: "notice" }, "It is not in view. Put it back, or tap it in the picture.");
  const open = openCard(track, ["Show every side of ", named(name)], sides, lost, row(turn, add), done);

  const follow = () => {
    // A hand that turns it may well break its track.
    const again = state.picture?.objects.filter((each) => each.label === name) ?? [];
    if (!inView(state.selected) && again.length === 1) update({ selected: again[0].track_id });
    lost.hidden = Boolean(inView(state.selected));
    add.disabled = turn.disabled = !lost.hidden;
  };
  watch(["picture"], follow, open);
  watch(["classes"], () => taughtClass(name) || closeCard(), open);
  keepAsking(name, open, (known) => {
    const ofAKind = hint("Turn it, or show another of its kind, and add a few sides of each.");
    fill(sides, ...(known ? [sidesRing(known), sidesInWords(known)] : [ofAKind]));
    const isDone = known?.seen.every(Boolean) ?? false;
    add.classList.toggle("primary", !isDone);
    done.className = isDone ? "primary" : "quiet";
  });
}

/**
 * @param {string} name
 * @param {AbortSignal} until
 * @param {(sides: Sides | null) => void} show Is given null for a kind, which has no model.
 */
async function keepAsking(name, until, show) {
  while (!until.aborted) {
    await get("sides", { name, track_id: state.selected }, until).then(show, () => {});
    await new Promise((wake) => setTimeout(wake, LOOK_MS));
  }
}
