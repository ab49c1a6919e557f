// An object's model, and the places on it where the robot is to take hold.

/** @import { Model, Pick, Vector } from "./types.js" */
import { get, remove, send } from "./api.js";
import { button, fill, hint, icon, iconButton, make, nameInput, row } from "./dom.js";
import { state, watch } from "./state.js";
import { change, toast } from "./toast.js";
import { Viewer } from "./viewer.js";

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {AbortSignal} until
 */
export function modelPart(element, name, until) {
  /** @type {Pick[]} */
  let picks = [];
  const viewer = new Viewer((point) => add(point));
  const [size, help, list] = [hint(), hint(), make("ul", { className: "lines" })];
  const called = nameInput("What to call the point (optional)");
  const toggle = button("", () => setPlacing(!viewer.isPlacing));
  const parts = [
    viewer.canvas,
    size,
    row(make("h3", { className: "grow" }, "Pick points"), toggle),
    help,
    called,
    list,
  ];

  const setPlacing = (/** @type {boolean} */ isPlacing) => {
    viewer.isPlacing = isPlacing;
    called.hidden = !isPlacing;
    fill(toggle, ...(isPlacing ? ["Cancel"] : [icon("target"), "Add a pick point"]));
    const how = "Tap the model where the gripper should land. By keyboard, turn it with the arrows and press Enter.";
    fill(help, isPlacing ? how : "Without one, the robot looks for a flat spot by itself.").hidden =
      !isPlacing && picks.length > 0;
    if (isPlacing) viewer.canvas.focus();
  };
  const add = (/** @type {Vector | null} */ point) => {
    if (!point) return toast(["That was not on a known side of the model. Try again."]);
    change(send("picks", { name, pick: called.value.trim() || null, point }), "Added the pick point");
    called.value = "";
    setPlacing(false);
  };
  const line = (/** @type {Pick} */ pick, /** @type {number} */ index) => {
    const forget = () => change(remove("picks", { name, pick: pick.name }), "Removed the pick point");
    const words = [
      make("span", { className: "number" }, String(index + 1)),
      make("span", { className: "grow name" }, pick.name),
    ];
    return make("li", {}, ...words, iconButton("bin", `Remove ${pick.name}`, forget));
  };

  const load = async () => {
    const revision = state.revision;
    /** @type {[Model | null, Pick[]] | undefined} */
    const read = await Promise.all([get("model", { name }, until), get("picks", { name }, until)]).catch(
      () => undefined,
    );
    if (!read || revision !== state.revision) return;
    const [model] = read;
    picks = read[1];
    if (!model) {
      fill(element, hint("It has no 3D model. One is made for an exact product, from its views."));
      return;
    }
    if (!viewer.canvas.isConnected) fill(element, ...parts);
    viewer.show(model, picks);
    fill(size, `Drag to turn it. It measures ${model.size.map((side) => (100 * side).toFixed(1)).join(" × ")} cm.`);
    fill(list, ...picks.map(line));
    if (!viewer.isPlacing) setPlacing(false);
  };
  watch(["revision"], load, until);
}
