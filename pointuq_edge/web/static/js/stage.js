// The camera's picture, with each object's outline, pose and name.

/** @import { Box, Outline, Picture, Place } from "./types.js" */
import { outlineOf } from "./contour.js";
import { byId, draw, fill, make } from "./dom.js";
import { placed } from "./placing.js";
import { inView, state, taughtClass, watch } from "./state.js";
import { percent } from "./words.js";

const frame = byId("picture");
const canvas = byId("image", HTMLCanvasElement);
const outlines = byId("outlines", SVGSVGElement);
const tags = byId("tags");

/** @typedef {ReturnType<typeof markFor>} Mark */

/** By track. They outlive a picture, so that neither the focus nor a tap in progress is lost. */
const shown = /** @type {Map<number, Mark>} */ (new Map());

/**
 * @param {(object: Outline) => void} choose Is given the object that was tapped.
 * @param {(pixel: Place) => void} lookAt Is given any other place that was.
 */
export function showStage(choose, lookAt) {
  outlines.onclick = ({ target, offsetX, offsetY }) => {
    const scale = canvas.width / frame.clientWidth;
    if (target === outlines && state.picture?.is_camera_image)
      lookAt([Math.floor(offsetX * scale), Math.floor(offsetY * scale)]);
  };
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
  // By id, as an order by size would change from picture to picture, and the names would jump.
  const drawn = [...objects]
    .sort((a, b) => a.track_id - b.track_id)
    .map((object) => {
      const mark = shown.get(object.track_id) ?? markFor(object.track_id, choose);
      const { path, box, corners } = outlineOf(object.runs, width);
      const look = `${standing(object)}${object.track_id === state.selected ? " selected" : ""}`;
      shown.set(object.track_id, mark);
      mark.shape.setAttribute("class", look);
      for (const part of [mark.halo, mark.mask]) part.setAttribute("d", path);
      fill(mark.pose, ...poseOf(object, width));
      write(mark.tag, object, look);
      return { mark, box, corners };
    });
  place(drawn, frame.clientWidth / width);
}

/**
 * @param {number} track
 * @param {(object: Outline) => void} choose
 */
function markFor(track, choose) {
  const [halo, leader, mask] = ["halo", "leader", "mask"].map((part) => draw("path", { class: part }));
  const pose = draw("g", {});
  const shape = draw("g", {}, halo, leader, mask, pose);
  const tag = make("button", {}, make("bdi", { className: "name" }), make("small", { className: "name" }));
  mask.onclick = tag.onclick = () => {
    const object = inView(track);
    if (object) choose(object);
  };
  outlines.append(shape);
  tags.append(tag);
  return { shape, halo, leader, mask, pose, tag, spot: -1 };
}

/** @param {{ label: string | null }} object */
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
 * Puts each name beside its object, with a line to the nearest place on its outline.
 * @param {{ mark: Mark, box: Box, corners: Place[] }[]} objects
 * @param {number} scale From the picture's pixels to the screen's.
 */
function place(objects, scale) {
  const names = objects.map(({ mark: { tag, spot }, box }) => ({
    object: { x: box.x * scale, y: box.y * scale, width: box.width * scale, height: box.height * scale },
    width: tag.offsetWidth,
    height: tag.offsetHeight,
    spot,
  }));
  placed(names, frame.getBoundingClientRect()).forEach(({ x, y, width, height, spot }, index) => {
    const { mark, corners } = objects[index];
    const from = /** @type {Place} */ ([(x + width / 2) / scale, (y + height / 2) / scale]);
    const away = (/** @type {Place} */ to) => Math.hypot(to[0] - from[0], to[1] - from[1]);
    const nearest = corners.reduce((best, each) => (away(each) < away(best) ? each : best), corners[0] ?? from);
    mark.leader.setAttribute("d", `M${from}L${nearest}`);
    mark.tag.style.translate = `${x}px ${y}px`;
    mark.spot = spot;
  });
}
