// Where each name goes: beside its object, and over as little else as can be.

/** @import { Box } from "./types.js" */

const GAP = 4; // screen pixels
/** Across and down from its object's middle, in order of preference. One step down is just under the object. */
const SPOTS = [-1, 1, -2, 2, -3].flatMap((down) => [0, -1, 1].map((across) => ({ across, down })));
const OVER_A_NAME = 8; // times as bad as over an object
const [FARTHER, MOVED] = [0.04, 0.25]; // each is as bad as so much of the name lying over an object

/** @type {(a: Box, b: Box) => number} */
const shared = (a, b) =>
  Math.max(0, Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x)) *
  Math.max(0, Math.min(a.y + a.height, b.y + b.height) - Math.max(a.y, b.y));

/**
 * All is in screen pixels. A name keeps its `spot` from picture to picture unless another is clearly better.
 * @param {{ object: Box, width: number, height: number, spot: number }[]} names
 * @param {{ width: number, height: number }} room
 * @returns {(Box & { spot: number })[]}
 */
export function placed(names, room) {
  /** @type {(Box & { spot: number })[]} */
  const taken = [];
  for (const { object, width, height, spot: before } of names) {
    const tries = SPOTS.map(({ across, down }, spot) => {
      const x = object.x + (object.width - width) / 2 + 0.4 * across * width;
      const y = object.y + (down < 0 ? down * (height + GAP) : object.height + down * (height + GAP) - height);
      const box = { x: within(x, room.width - width), y: within(y, room.height - height), width, height, spot };
      const hidden = [
        ...names.map((each) => shared(box, each.object)),
        ...taken.map((each) => OVER_A_NAME * shared(box, each)),
      ].reduce((sum, area) => sum + area);
      return { box, cost: hidden / (width * height) + FARTHER * spot + MOVED * Number(spot !== before) };
    });
    taken.push(tries.reduce((best, each) => (each.cost < best.cost ? each : best)).box);
  }
  return taken;
}

/** @type {(place: number, most: number) => number} */
const within = (place, most) => Math.round(Math.max(GAP, Math.min(place, most - GAP)));
