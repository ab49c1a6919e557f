// The server speaks to engineers. This is how the page says the same to an operator.

/** @import { Remark, Review } from "./types.js" */

/** By a remark's code. One that is empty is plain from the page. @type {Record<string, string>} */
const REMARKS = {
  "no-depth": "The camera measures no distances. Check that nothing covers it.",
  "no-support": "No table or shelf is in view, so objects may run together.",
  "out-of-range": "Everything in view is too far from the camera.",
  "no-colour": "The picture has no colour, so objects of one shape may be mixed up.",
  "colour-left-out": "The colours could not be read, so only the shape counts.",
  "odd-scan": "This view is unlike the others. If it shows something else, undo it.",
  "look-alike": "This is hard to tell from another taught object. Show the sides that differ.",
  "only-colour-differs": "Only colour tells this from another taught object.",
  "several-objects": "These views show different objects, so anything of this shape now gets the name.",
  "picks-adrift": "Its pick points have lost their place. Undo this, or remove them and place them again.",
  "nothing-enrolled": "",
  "store-unreadable": "What was taught cannot be read just now, so changes made elsewhere do not show.",
  "similar-name": "Another object has almost the same name. If they are one, undo this.",
  "scan-moved": "This view had another name, and has left it.",
  "frame-skipped": "Some of the files did not show one object alone, and were left out.",
  "files-skipped": "Some of the files were not scans, and were left out.",
  units: "Its size is unlikely. If the unit was wrong, undo this and choose another.",
};

/** Of the refusals that an operator can mend. @type {[RegExp, string][]} */
const REFUSALS = [
  [/--scene/, "The files show a table too. Tick “The table is in the files too”."],
  [/alone on a table/, "No file shows one object alone on a table."],
  [/--intrinsics/, "The camera's calibration is missing. Choose its file together with the pictures."],
  [/format is not supported|not a 16-bit|a bag cannot/, "That is not a 3D model or a scan."],
  [/is not a store/, "That is not a backup, or it is damaged. Nothing has changed."],
  [/already enrolled\./, "That name is taken. Choose another."],
  [/is not enrolled/, "Somebody has just renamed or forgotten it."],
  [/no track|not in view|no longer held/, "The object has left the picture. Tap it again."],
  [/no frames are coming/, "The camera has stopped. Check its cable."],
  [/has changed since/, "Something else has changed since. Undo from “History and backup”."],
  [/lie on a line/, "That area has no inside. Drag a larger box."],
  [/cannot name a pick/, "A pick point cannot have that name. Choose another."],
];

/** @param {string} message */
export const refusalInWords = (message) =>
  REFUSALS.find(([pattern]) => pattern.test(message))?.[1] ?? "The robot refused it, and nothing has changed.";

/** From the least cautious setting to the most. */
export const CAUTION = [
  "Names the most, and is often wrong",
  "Names many more, with more mistakes",
  "Names a few more, with a few mistakes",
  "Balanced (recommended)",
  "Fewer mistakes, a few more unknowns",
  "Few mistakes, many more unknowns",
  "Fewest mistakes, most unknowns",
];

/** @type {[RegExp, string][]} */
const CHANGES = [
  [/^enroll the name (.*)/s, "Added the name $1"],
  [/^enroll (a|\d+) scan(s?) of (\d+) classes$/, "Taught $1 view$2 of $3 objects"],
  [/^enroll (a|\d+) scan(s?) of (.*)/s, "Taught $1 view$2 of $3"],
  [/^reject (a|\d+) scan(s?)$/, "Marked $1 view$2 as none of mine"],
  [/^forget (a scan of )?the rejected scans$/, "Took back “none of mine”"],
  [/^forget a scan of (.*)/s, "Removed a view of $1"],
  [/^forget (.*)/s, "Forgot $1"],
  [/^rename (.*)/s, "Renamed $1"],
  [/^make (.*) an instance$/s, "Made $1 one exact product"],
  [/^make (.*) a kind$/s, "Made $1 anything of its kind"],
  [/^add the pick (.*)/s, "Added the pick point $1"],
  [/^remove the pick (.*)/s, "Removed the pick point $1"],
  [/^restore .*/s, "Restored a backup"],
  [/^merge .*/s, "Took in another robot's objects"],
];

/** @param {string} summary */
export function changeInWords(summary) {
  const match = CHANGES.find(([pattern]) => pattern.test(summary));
  return match ? summary.replace(...match) : summary;
}

/**
 * The warnings among them: once each in plain words, and apart those for which the page has none.
 * @param {Remark[]} remarks
 */
export function remarksInWords(remarks) {
  const warnings = remarks.filter((each) => each.is_warning || each.code === "several-objects");
  return {
    plain: [...new Set(warnings.flatMap((each) => REMARKS[each.code] || []))],
    technical: warnings.filter((each) => !(each.code in REMARKS)).map((each) => each.message),
  };
}

/** @param {Review | undefined} review */
export function worryInWords(review) {
  if (review?.confused_with) return `Like ${review.confused_with}`;
  return review?.odd_scans.length ? "Has an odd view" : "";
}

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** It never claims certainty. @param {number} confidence */
export const percent = (confidence) => `${Math.min(99, Math.round(100 * confidence))}%`;
