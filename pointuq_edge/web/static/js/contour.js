// From a mask's runs of pixels to a smooth outline, by marching squares. The robot is spared that work.

/** @import { Box, Place } from "./types.js" */

const MARGIN = 3; // cells, so that every loop closes
const LEVEL = 0.4; // of a cell that the mask must cover. A little under half keeps thin parts
const SHORTEST_LOOP = 12; // cell edges. Anything smaller is a pinhole in the depth

/**
 * @param {number[]} runs Where each starts and ends, counted row by row.
 * @param {number} width Of the picture.
 * @returns {{ path: string, box: Box, corners: Place[] }} An SVG path, the box round it, and the places that it joins.
 */
export function outlineOf(runs, width) {
  const cell = Math.max(1, Math.round(width / 400));
  const spans = spansOf(runs, width);
  const left = Math.min(...spans.map((span) => span.from)) - MARGIN * cell;
  const right = Math.max(...spans.map((span) => span.to)) + MARGIN * cell;
  const top = spans[0].y - MARGIN * cell;
  const columns = Math.ceil((right - left) / cell);
  const rows = Math.ceil((spans[spans.length - 1].y + 1 - top) / cell) + MARGIN;

  const cover = new Float32Array(rows * columns);
  for (const { y, from, to } of spans) {
    const start = Math.floor((y - top) / cell) * columns;
    for (let x = from; x < to; x++) cover[start + Math.floor((x - left) / cell)] += 1 / cell ** 2;
  }
  /** @type {(place: Place) => Place} */
  const inPixels = ([x, y]) => [left + (x + 0.5) * cell, top + (y + 0.5) * cell];
  const loops = loopsOf(blurred(blurred(cover, 1), columns), columns)
    .filter((loop) => loop.length >= SHORTEST_LOOP)
    .map((loop) => loop.map(inPixels));
  const [x, y] = [left + MARGIN * cell, spans[0].y];
  return {
    path: loops.map((loop) => `M${loop.join("L")}Z`).join(""),
    box: { x, y, width: right - MARGIN * cell - x, height: spans[spans.length - 1].y + 1 - y },
    corners: loops.flat(),
  };
}

/**
 * A run may go on into the next row, and a span does not.
 * @param {number[]} runs
 * @param {number} width
 */
function spansOf(runs, width) {
  const spans = [];
  for (let run = 0; run < runs.length; run += 2) {
    const [start, end] = [runs[run], runs[run + 1]];
    for (let y = Math.floor(start / width); y * width < end; y++) {
      spans.push({ y, from: Math.max(start - y * width, 0), to: Math.min(end - y * width, width) });
    }
  }
  return spans;
}

/**
 * @param {Float32Array} grid
 * @param {number} stride To the next cell in the direction of the blur.
 */
function blurred(grid, stride) {
  return grid.map((value, at) => ((grid[at - stride] ?? 0) + value + (grid[at + stride] ?? 0)) / 3);
}

/**
 * The edge from cell n to its right is numbered 2n, and the one to the cell below 2n + 1.
 * @param {Float32Array} grid
 * @param {number} columns
 */
function loopsOf(grid, columns) {
  /** @type {Map<number, number>} */
  const following = new Map();
  for (let at = 0; at + columns + 1 < grid.length; at++) {
    const inside = [at, at + 1, at + columns + 1, at + columns].map((corner) => grid[corner] > LEVEL);
    const edges = [2 * at, 2 * at + 3, 2 * (at + columns), 2 * at + 1]; // clockwise, each from the corner of its place
    for (let entry = 0; entry < 4; entry++) {
      if (inside[entry] || !inside[(entry + 1) % 4]) continue;
      let exit = entry + 1;
      while (inside[(exit + 1) % 4]) exit++;
      following.set(edges[entry], edges[exit % 4]);
    }
  }

  const loops = [];
  for (const first of following.keys()) {
    /** @type {Place[]} */
    const loop = [];
    for (let edge = first, next; (next = following.get(edge)) !== undefined; edge = next) {
      const [at, isDown] = [edge >> 1, edge & 1];
      const share = (LEVEL - grid[at]) / (grid[at + (isDown ? columns : 1)] - grid[at]);
      loop.push([(at % columns) + (isDown ? 0 : share), Math.floor(at / columns) + (isDown ? share : 0)]);
      following.delete(edge);
    }
    loops.push(loop);
  }
  return loops;
}
