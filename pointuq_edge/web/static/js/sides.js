// Which sides of an object the robot has seen, as a ring seen from above with the camera at the bottom.

/** @import { Sides } from "./types.js" */
import { draw, hint, make } from "./dom.js";

const [RADIUS, GAP] = [42, 0.06];

/**
 * How many sides round from the camera the nearest missing one lies, anticlockwise from above. Null if none is missing.
 * @param {Sides} sides
 */
function nearestMissing({ seen, facing }) {
  const steps = seen.map((_, index) => (index % 2 ? (index + 1) / 2 : -index / 2)); // 0, 1, -1, 2, -2 and so on
  return steps.find((step) => !seen.at(((facing ?? 0) + step) % seen.length)) ?? null;
}

/** @param {Sides} sides */
export function sidesRing(sides) {
  const { seen, facing } = sides;
  const [width, next] = [(2 * Math.PI) / seen.length, facing === null ? null : nearestMissing(sides)];
  const at = (/** @type {number} */ angle) => `${RADIUS * Math.sin(angle)} ${RADIUS * Math.cos(angle)}`;
  const arcs = seen.map((_, step) => {
    const isNext = next !== null && (next + seen.length) % seen.length === step;
    const look = seen[((facing ?? 0) + step) % seen.length] ? "side seen" : isNext ? "side next" : "side";
    const [from, to] = [at((step - 0.5) * width + GAP), at((step + 0.5) * width - GAP)];
    return draw("path", { class: look, d: `M${from}A${RADIUS} ${RADIUS} 0 0 0 ${to}` });
  });
  const count = draw("text", {}, `${seen.filter(Boolean).length} of ${seen.length}`);
  const camera = facing !== null && draw("path", { class: "viewer-mark", d: "M0 52l7 9h-14z" });
  return draw("svg", { viewBox: "-60 -58 120 120", "aria-hidden": "true" }, ...arcs, count, camera);
}

/** @param {Sides} sides */
export function sidesInWords(sides) {
  const missing = sides.seen.filter((each) => !each).length;
  const title = missing ? `${missing} ${missing === 1 ? "side is" : "sides are"} missing` : "Every side is known";
  return make("div", {}, make("h3", {}, title), hint(advice(sides)));
}

/** @param {Sides} sides */
function advice(sides) {
  const step = nearestMissing(sides);
  if (step === null) return "If it can also lie another way up, show that too.";
  if (sides.facing === null) return "Turn it a little, take your hand away, and add that side.";
  if (step === 0) return "This side is new. Take your hand away, and add it.";
  return `Turn it ${step > 0 ? "clockwise" : "anticlockwise"}, until the yellow side faces the camera.`;
}
