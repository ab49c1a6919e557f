// Says what a change did, with the way back, or why it failed.

/** @import { Child } from "./dom.js" */
/** @import { Remark } from "./types.js" */
import { Refusal, send } from "./api.js";
import { button, byId, fill, forEngineers, hint, iconButton, make } from "./dom.js";
import { readStore } from "./live.js";
import { state } from "./state.js";
import { changeInWords, refusalInWords, remarksInWords } from "./words.js";

const SHOWN_MS = 7000;
const toasts = byId("toasts");
let timer = 0;

/**
 * A message that asks for attention stays until it is closed or replaced.
 * @param {Child[]} message
 * @param {{ action?: [string, () => unknown], remarks?: Remark[], failed?: boolean }} more
 */
export function toast(message, { action, remarks = [], failed = false } = {}) {
  const { plain, technical } = remarksInWords(remarks);
  const advice = [...plain.map((each) => hint(each)), technical.length > 0 && forEngineers(technical.join("\n"))];
  const parts = [
    make("div", { className: "grow" }, ...message, ...advice),
    action && button("quiet undo", action[1], action[0]),
    iconButton("close", "Dismiss", () => fill(toasts)),
  ];
  fill(toasts, make("div", { className: failed ? "toast failed" : "toast" }, ...parts));
  clearTimeout(timer);
  if (!failed && !advice.some(Boolean)) timer = setTimeout(() => fill(toasts), SHOWN_MS);
}

/**
 * Gives what the request gave, or says why it failed and gives undefined.
 * @template Result
 * @param {Promise<Result>} request
 */
export async function attempt(request) {
  try {
    return await request;
  } catch (error) {
    const silence = ["The robot did not answer. Check that it is on."];
    const words = error instanceof Refusal ? [refusalInWords(error.message), forEngineers(error.message)] : silence;
    toast(words, { failed: true });
    return undefined;
  }
}

/**
 * As `attempt`, for a change to what the robot knows. It is announced, and offered to be undone.
 * @template {{ added?: number, remarks?: Remark[] } | null} Result
 * @param {Promise<Result>} request
 * @param {...Child} message
 */
export async function change(request, ...message) {
  const result = await attempt(request);
  if (result === undefined) return result;
  const [latest] = await readStore();
  if (result?.added === 0) toast(["The robot has this view already."]);
  else toast(message, { action: latest && ["Undo", () => undo(latest.number)], remarks: result?.remarks });
  return result;
}

/** The server refuses if somebody else has made a change since that one. */
export async function undo(number = state.history[0]?.number) {
  const undone = await attempt(send("undo", { number }));
  await readStore();
  if (undone) toast([`Undone: ${changeInWords(undone.summary)}`], { action: ["Redo", redo] });
}

function redo() {
  return change(send("redo"), "Redone");
}
