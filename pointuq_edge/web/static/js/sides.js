// Which sides of an object the robot has seen, as a ring seen from above with the camera at the bottom.

/** @import { Sides } from "./types.js" */
import { draw, hint, make } from "./dom.js";

const [RADIUS, GAP] = [42, 0.04];

/**
 * How many sectors round from the camera the nearest missing one lies, anticlockwise. Null if none is missing.
 * @param {Sides} sides
 */
function nearestMissing({ seen, facing }) {
  const steps = seen.map((_, index) => (index % 2 ? (index + 1) / 2 : -index / 2)); // 0, 1, -1, 2, -2 and so on
  return steps.find((step) => !seen.at(((facing ?? 0) + step) % seen.length)) ?? null;
}

/** @param {Sides} sides */
export function sidesRing(sides) {
  const { seen, guessed, facing } = sides;
  const [width, next] = [(2 * Math.PI) / seen.length, facing === null ? null : nearestMissing(sides)];
  const at = (/** @type {number} */ angle) => `${RADIUS * Math.sin(angle)} ${RADIUS * Math.cos(angle)}`;
  const arcs = seen.map((_, step) => {
    const sector = ((facing ?? 0) + step) % seen.length;
    const isNext = next !== null && (next + seen.length) % seen.length === step;
    const look = seen[sector] ? "seen" : isNext ? "next" : guessed[sector] ? "guessed" : "";
    const [from, to] = [at((step - 0.5) * width + GAP), at((step + 0.5) * width - GAP)];
    return draw("path", { class: `side ${look}`, d: `M${from}A${RADIUS} ${RADIUS} 0 0 0 ${to}` });
  });
  const share = draw("text", {}, `${Math.round((100 * seen.filter(Boolean).length) / seen.length)}%`);
  const camera = facing !== null && draw("path", { class: "viewer-mark", d: "M0 52l7 9h-14z" });
  return draw(
    "svg",
    { viewBox: "-60 -58 120 120", role: "img", "aria-label": `${share.textContent} seen` },
    ...arcs,
    share,
    camera,
  );
}

/** @param {Sides} sides */
export function sidesInWords(sides) {
  const [title, advice] = nextStep(sides);
  const apart = sides.apart > 0 && sides.seen.includes(false) && "Turn it in small steps, so that the views overlap.";
  return make("div", {}, make("h3", {}, title), hint(apart || advice));
}

/** @param {Sides} sides */
function nextStep(sides) {
  const step = nearestMissing(sides);
  if (step === null) return ["Every side is known", "If it can also lie another way up, show that too."];
  if (sides.facing === null) return ["Some sides are missing", "Turn it a little, take your hand away, and add it."];
  // A view at the edge of what is known adds to it, and still overlaps enough to be joined.
  if (Math.abs(step) <= 1) return ["This side is new", "Take your hand away, and add it."];
  return [
    `Turn it ${step > 0 ? "clockwise" : "anticlockwise"}`,
    "Bring the yellow part towards the camera, and add that side.",
  ];
}
