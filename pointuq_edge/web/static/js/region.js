// The working area: shown on the picture, and marked by a drag or by moving its corners.

/** @import { Place } from "./types.js" */
import { byId, draw, fill, make } from "./dom.js";
import { prefer } from "./live.js";
import { state, watch } from "./state.js";
import { attempt, toast } from "./toast.js";

const LEAST_SIDE = 0.03; // of the picture. A smaller drag was a tap
/** @type {Record<string, Place | undefined>} */
const NUDGES = { ArrowLeft: [-0.01, 0], ArrowRight: [0.01, 0], ArrowUp: [0, -0.01], ArrowDown: [0, 0.01] };

const picture = byId("picture");
const corners = byId("corners");
/** The corners while they are being marked. @type {Place[] | null} */
let draft = null;

export function showRegion() {
  watch(["preferences"], redraw);
  watch(["picture"], () => (byId("mark").hidden = state.picture?.is_camera_image === false));
  byId("mark").onclick = () => mark(structuredClone(state.preferences.region) ?? box([0.15, 0.15], [0.85, 0.85]));
  byId("mark-cancel").onclick = () => mark(null);
  byId("mark-all").onclick = () => keep(null);
  byId("mark-save").onclick = () => keep(draft);
  addEventListener("keydown", (event) => event.key === "Escape" && draft && mark(null));
  picture.onpointerdown = (start) => {
    if (!draft || corners.contains(/** @type {Node} */ (start.target))) return;
    const from = placeOf(start);
    follow(picture, start, (to) => {
      if (Math.min(Math.abs(to[0] - from[0]), Math.abs(to[1] - from[1])) > LEAST_SIDE) draft = box(from, to);
    });
  };
}

/** @param {Place[] | null} region */
function mark(region) {
  draft = region;
  byId("stage").classList.toggle("marking", Boolean(draft));
  byId("controls").hidden = Boolean(draft);
  byId("marking").hidden = !draft;
  redraw();
  byId(draft ? "mark-save" : "mark").focus();
}

/** @param {Place[] | null} region */
async function keep(region) {
  const before = state.preferences.region;
  if (!(await attempt(prefer({ region }).then(() => true)))) return;
  mark(null);
  toast([region ? "The working area is kept" : "The whole picture counts"], { action: ["Undo", () => keep(before)] });
}

function redraw() {
  const region = draft ?? state.preferences.region;
  const edge = region && `M${region.join("L")}Z`;
  const shapes = edge
    ? [draw("path", { class: "outside", d: `M0 0H1V1H0Z${edge}` }), draw("path", { class: "edge", d: edge })]
    : [];
  fill(byId("region", SVGSVGElement), ...shapes);
  if (corners.children.length !== (draft?.length ?? 0))
    fill(corners, ...(draft ?? []).map((_, number) => handle(number)));
  draft?.forEach(([x, y], number) => {
    Object.assign(/** @type {HTMLElement} */ (corners.children[number]).style, {
      left: `${100 * x}%`,
      top: `${100 * y}%`,
    });
  });
}

/** @param {number} number */
function handle(number) {
  const corner = make("button", { className: "corner", ariaLabel: `Corner ${number + 1}. The arrow keys move it` });
  corner.onpointerdown = (start) => follow(corner, start, (to) => draft?.splice(number, 1, to));
  corner.onkeydown = (event) => {
    const nudge = NUDGES[event.key];
    if (!nudge || !draft) return;
    event.preventDefault();
    draft[number] = within(draft[number][0] + nudge[0], draft[number][1] + nudge[1]);
    redraw();
  };
  return corner;
}

/**
 * Follows one drag to its end.
 * @param {HTMLElement} element
 * @param {PointerEvent} start
 * @param {(to: Place) => unknown} move
 */
function follow(element, start, move) {
  element.setPointerCapture(start.pointerId);
  element.onpointermove = (event) => {
    move(placeOf(event));
    redraw();
  };
  element.onlostpointercapture = () => (element.onpointermove = null);
}

/** In shares of the picture. @param {PointerEvent} event */
function placeOf({ clientX, clientY }) {
  const { left, top, width, height } = picture.getBoundingClientRect();
  return within((clientX - left) / width, (clientY - top) / height);
}

/** @type {(x: number, y: number) => Place} */
const within = (x, y) => [Math.max(0, Math.min(x, 1)), Math.max(0, Math.min(y, 1))];

/** @type {(from: Place, to: Place) => Place[]} */
const box = ([x0, y0], [x1, y1]) => [
  [x0, y0],
  [x1, y0],
  [x1, y1],
  [x0, y1],
];
