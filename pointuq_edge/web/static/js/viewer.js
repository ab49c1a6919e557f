// A model to turn, drawn as small lit discs into a depth buffer. That needs no WebGL, which a tablet may lack.

/** @import { Model, Pick, Vector } from "./types.js" */
import { make } from "./dom.js";

const [WIDTH, HEIGHT] = [720, 540];
/** @type {Vector} */
const UP = [0, 0, 1];
const TAP = 8; // screen pixels. A pointer that moves less has tapped
const FINGER = 30; // of the canvas's pixels, by which a tap may miss the model
const PLAIN = 190; // the grey of a model without colours
/** @type {Record<string, [number, number] | undefined>} */
const TURNS = { ArrowLeft: [-0.15, 0], ArrowRight: [0.15, 0], ArrowUp: [0, -0.15], ArrowDown: [0, 0.15] };

/** @type {(a: Vector, b: Vector) => number} */
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
/** @type {(a: Vector, b: Vector) => Vector} */
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
/** @type {(a: Vector, ofA: number, b: Vector, ofB: number) => Vector} */
const mix = (a, ofA, b, ofB) => [a[0] * ofA + b[0] * ofB, a[1] * ofA + b[1] * ofB, a[2] * ofA + b[2] * ofB];
/** @type {(list: number[], index: number) => Vector} */
const nth = (list, index) => [list[3 * index], list[3 * index + 1], list[3 * index + 2]];

export class Viewer {
  canvas = make("canvas", { className: "viewer", width: WIDTH, height: HEIGHT, tabIndex: 0, role: "application" });
  /** @type {Model | null} */
  #model = null;
  /** @type {Pick[]} */
  #picks = [];
  #yaw = 0;
  #pitch = 0.5;
  #isPlacing = false;
  #isDue = false;
  /** The point that each pixel shows, or -1. */
  #shown = new Int32Array(WIDTH * HEIGHT).fill(-1);

  /** @param {(point: Vector | null) => void} place Is given the spot that was chosen while `isPlacing`. Null is a miss. */
  constructor(place) {
    const { canvas } = this;
    const choose = (/** @type {number} */ x, /** @type {number} */ y) => {
      if (!this.#isPlacing || !this.#model) return;
      const index = shownNear(this.#shown, x, y);
      place(index < 0 ? null : nth(this.#model.points, index));
    };
    canvas.ariaLabel = "Its 3D model. The arrow keys turn it";
    canvas.onpointerdown = (start) => {
      let last = start;
      canvas.setPointerCapture(start.pointerId);
      canvas.onpointermove = (event) => {
        this.#turn((event.clientX - last.clientX) / 100, (event.clientY - last.clientY) / 100);
        last = event;
      };
      canvas.onlostpointercapture = () => (canvas.onpointermove = canvas.onpointerup = null);
      canvas.onpointerup = (end) => {
        const scale = WIDTH / canvas.clientWidth;
        if (Math.hypot(end.clientX - start.clientX, end.clientY - start.clientY) < TAP)
          choose(end.offsetX * scale, end.offsetY * scale);
      };
    };
    canvas.onkeydown = (event) => {
      const turn = TURNS[event.key];
      if (turn) this.#turn(...turn);
      else if (event.key === "Enter") choose(WIDTH / 2, HEIGHT / 2);
      else return;
      event.preventDefault();
    };
  }

  get isPlacing() {
    return this.#isPlacing;
  }

  set isPlacing(value) {
    this.#isPlacing = this.canvas.classList.toggle("placing", value);
    this.#drawSoon();
  }

  /**
   * @param {Model} model
   * @param {Pick[]} picks
   */
  show(model, picks) {
    [this.#model, this.#picks] = [model, picks];
    this.#drawSoon();
  }

  /**
   * @param {number} across
   * @param {number} down
   */
  #turn(across, down) {
    this.#yaw -= across;
    this.#pitch = Math.max(-Math.PI / 2, Math.min(this.#pitch + down, Math.PI / 2));
    this.#drawSoon();
  }

  #drawSoon() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      const pen = this.canvas.getContext("2d");
      this.#isDue = false;
      if (!pen || !this.#model) return;
      const camera = cameraFor(this.#model, this.#yaw, this.#pitch);
      pen.putImageData(surface(this.#model, camera, this.#shown), 0, 0);
      this.#picks.forEach((pick, index) => drawPick(pen, camera, pick, index + 1));
      if (this.#isPlacing && this.canvas.matches(":focus-visible")) drawSight(pen);
    });
  }
}

/**
 * The point that is shown nearest to a pixel, or -1.
 * @param {Int32Array} shown
 * @param {number} x
 * @param {number} y
 */
function shownNear(shown, x, y) {
  let [found, least] = [-1, FINGER];
  shown.forEach((index, at) => {
    const distance = index < 0 ? Infinity : Math.hypot((at % WIDTH) - x, Math.floor(at / WIDTH) - y);
    if (distance < least) [found, least] = [index, distance];
  });
  return found;
}

/**
 * A distant camera that has all of the model in view, however it is turned.
 * @param {Model} model
 * @param {number} yaw
 * @param {number} pitch
 */
function cameraFor({ front, centre, radius }, yaw, pitch) {
  const level = mix(front, Math.cos(yaw), cross(UP, front), Math.sin(yaw));
  const eye = mix(level, Math.cos(pitch), UP, Math.sin(pitch));
  const right = cross(UP, level);
  const [top, scale] = [cross(eye, right), (0.48 * HEIGHT) / radius];
  /** Its column, its row, and how near it is. @type {(point: Vector) => Vector} */
  const project = (point) => {
    const offset = mix(point, scale, centre, -scale);
    return [WIDTH / 2 + dot(offset, right), HEIGHT / 2 - dot(offset, top), dot(offset, eye)];
  };
  return { eye, lamp: mix(eye, 0.85, top, 0.5), scale, project };
}

/** @typedef {ReturnType<typeof cameraFor>} Camera */

/**
 * @param {Model} model
 * @param {Camera} camera
 * @param {Int32Array} shown Is filled in.
 */
function surface({ points, normals, rgb, spacing }, { eye, lamp, scale, project }, shown) {
  const image = new ImageData(WIDTH, HEIGHT);
  const nearest = new Float32Array(WIDTH * HEIGHT).fill(-Infinity);
  const reach = Math.ceil(Math.min(Math.max(spacing * scale, 2), 14));
  shown.fill(-1);
  for (let index = 0; index < points.length / 3; index++) {
    const [[x, y, nearness], normal] = [project(nth(points, index)), nth(normals, index)];
    // The inside of a side that was seen shows dark, so that a missing side is plain to see.
    const light = dot(normal, eye) < -0.3 ? 0.3 : 0.7 + 0.4 * Math.max(dot(normal, lamp), 0);
    const [red, green, blue] = rgb ? nth(rgb, index) : [PLAIN, PLAIN, PLAIN];
    for (let down = -reach; down <= reach; down++) {
      for (let across = -reach; across <= reach; across++) {
        const at = (Math.round(y) + down) * WIDTH + Math.round(x) + across;
        const off = (across * across + down * down) / (reach * reach);
        const height = nearness - 2 * reach * off; // a dome, so that neighbours share the space between them
        if (off > 1 || !(height > nearest[at])) continue;
        nearest[at] = height;
        shown[at] = light > 0.3 ? index : -1;
        image.data[4 * at] = red * light;
        image.data[4 * at + 1] = green * light;
        image.data[4 * at + 2] = blue * light;
        image.data[4 * at + 3] = 255;
      }
    }
  }
  return image;
}

/**
 * A pin that comes in as the gripper would. It is faint on the far side.
 * @param {CanvasRenderingContext2D} pen
 * @param {Camera} camera
 * @param {Pick} pick
 * @param {number} number
 */
function drawPick(pen, { eye, scale, project }, { pose }, number) {
  const column = (/** @type {number} */ at) => /** @type {Vector} */ ([pose[0][at], pose[1][at], pose[2][at]]);
  const [[x, y], [headX, headY]] = [project(column(3)), project(mix(column(3), 1, column(2), -80 / scale))];
  Object.assign(pen, { fillStyle: "#ffc247", strokeStyle: "#ffc247", lineWidth: 4, font: "bold 20px system-ui" });
  Object.assign(pen, {
    globalAlpha: dot(column(2), eye) > 0.2 ? 0.35 : 1,
    textAlign: "center",
    textBaseline: "middle",
  });
  pen.stroke(new Path2D(`M${x} ${y}L${headX} ${headY}`));
  for (const [atX, atY, radius] of [
    [x, y, 7],
    [headX, headY, 17],
  ]) {
    pen.beginPath();
    pen.arc(atX, atY, radius, 0, 2 * Math.PI);
    pen.fill();
  }
  pen.fillStyle = "#0b1410";
  pen.fillText(String(number), headX, headY + 1);
  pen.globalAlpha = 1;
}

/** Where Enter places a pick. @param {CanvasRenderingContext2D} pen */
function drawSight(pen) {
  Object.assign(pen, { strokeStyle: "#fff", lineWidth: 3 });
  pen.stroke(new Path2D(`M${WIDTH / 2 - 18} ${HEIGHT / 2}h36m-18 -18v36`));
}
