// The camera's picture, with each object's outline, pose and name.

/** @import { Outline, Picture, Place } from "./types.js" */
import { outlineOf } from "./contour.js";
import { byId, draw, fill, make } from "./dom.js";
import { inView, state, taughtClass, watch } from "./state.js";
import { percent } from "./words.js";

const frame = byId("picture");
const canvas = byId("image", HTMLCanvasElement);
const outlines = byId("outlines", SVGSVGElement);
const tags = byId("tags");

/** By track. They outlive a picture, so that neither the focus nor a tap in progress is lost. */
const shown = /** @type {Map<number, { shape: SVGElement, mask: SVGElement, tag: HTMLButtonElement }>} */ (new Map());

/** @param {(object: Outline) => void} choose Is given the object that was tapped. */
export function showStage(choose) {
  let latest = 0;
  const redraw = async () => {
    const [picture, turn] = [state.picture, ++latest];
    const image = picture && (await decoded(picture.image));
    if (turn === latest) {
      frame.hidden = !picture;
      if (picture && image) drawPicture(picture, image, choose);
    }
    image?.close();
  };
  watch(["picture", "selected", "classes"], redraw);
  addEventListener("resize", redraw);
}

/** An image element would keep every data URL in the browser's cache. @param {string} url */
function decoded(url) {
  const text = atob(url.slice(url.indexOf(",") + 1));
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  return createImageBitmap(new Blob([bytes]));
}

/**
 * @param {Picture} picture
 * @param {ImageBitmap} image
 * @param {(object: Outline) => void} choose
 */
function drawPicture({ width, height, objects }, image, choose) {
  if (canvas.width !== width || canvas.height !== height) {
    Object.assign(canvas, { width, height });
    document.body.style.setProperty("--aspect", String(width / height));
    outlines.setAttribute("viewBox", `0 0 ${width} ${height}`);
  }
  canvas.getContext("2d")?.drawImage(image, 0, 0);

  for (const [track, { shape, tag }] of shown) {
    if (objects.some((each) => each.track_id === track)) continue;
    shape.remove();
    tag.remove();
    shown.delete(track);
  }
  const anchored = objects.map((object) => {
    const { shape, mask, tag } = shown.get(object.track_id) ?? add(object.track_id, choose);
    const { path, top } = outlineOf(object.runs, width);
    const look = `${standing(object)}${object.track_id === state.selected ? " selected" : ""}`;
    shape.setAttribute("class", look);
    shape.children[0].setAttribute("d", path);
    mask.setAttribute("d", path);
    fill(shape.children[2], ...poseOf(object, width));
    write(tag, object, look);
    return { tag, top };
  });
  place(anchored, frame.clientWidth / width);
}

/**
 * @param {number} track
 * @param {(object: Outline) => void} choose
 */
function add(track, choose) {
  const mask = draw("path", { class: "mask" });
  const shape = draw("g", {}, draw("path", { class: "halo" }), mask, draw("g", {}));
  const tag = make("button", {}, make("bdi", { className: "name" }), make("small", { className: "name" }));
  mask.onclick = tag.onclick = () => {
    const object = inView(track);
    if (object) choose(object);
  };
  outlines.append(shape);
  tags.append(tag);
  shown.set(track, { shape, mask, tag });
  return { shape, mask, tag };
}

/** @param {Outline} object */
export function standing({ label }) {
  if (label === null) return "unknown";
  return taughtClass(label) ? "taught" : "built-in";
}

/**
 * @param {HTMLButtonElement} tag
 * @param {Outline} object
 * @param {string} look
 */
function write(tag, object, look) {
  const aside = {
    taught: percent(object.confidence),
    unknown: object.like ? `like ${object.like}` : "",
    "built-in": "not taught",
  };
  tag.className = `tag ${look}`;
  [object.label ?? "Unknown", aside[standing(object)]].forEach((text, part) => {
    if (tag.children[part].textContent !== text) tag.children[part].textContent = text;
  });
}

/**
 * Its axes, which are dotted if another pose fits as well, and its pick points.
 * @param {Outline} object
 * @param {number} width
 */
function poseOf({ axes, ambiguous, picks }, width) {
  const [[x1, y1], ...tips] = axes ?? [[0, 0]];
  const lines = tips.map(([x2, y2]) => draw("line", { x1, y1, x2, y2 }));
  const marks = picks.map(([cx, cy]) => draw("circle", { class: "pick", cx, cy, r: width / 170 }));
  return [draw("g", { class: ambiguous ? "axes ambiguous" : "axes" }, ...lines), ...marks];
}

/**
 * Each tag goes above its object, or as near as it can without covering another.
 * @param {{ tag: HTMLElement, top: Place }[]} anchored
 * @param {number} scale From the picture's pixels to the screen's.
 */
function place(anchored, scale) {
  const sized = anchored.map((each) => ({ ...each, width: each.tag.offsetWidth, height: each.tag.offsetHeight + 4 }));
  const room = frame.clientWidth;
  /** @type {{ x: number, y: number, width: number }[]} */
  const taken = [];
  for (const { tag, top, width, height } of sized.sort((a, b) => a.top[1] - b.top[1])) {
    const x = Math.max(4, Math.min(top[0] * scale - width / 2, room - width - 4));
    const heights = [1, 0, 2, -1, -2].map((steps) => Math.max(4, top[1] * scale - steps * height - 2));
    const isFree = (/** @type {number} */ y) =>
      taken.every((other) => Math.abs(other.y - y) >= height || other.x > x + width || x > other.x + other.width);
    const y = heights.find(isFree) ?? heights[0];
    taken.push({ x, y, width });
    tag.style.translate = `${Math.round(x)}px ${Math.round(y)}px`;
  }
}
