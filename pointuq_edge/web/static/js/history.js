// The safety net: undo, the list of changes, and backups.

/** @import { Change } from "./types.js" */
import { address, send } from "./api.js";
import { button, byId, fill, hint, icon, make, row, stack } from "./dom.js";
import { openSheet } from "./sheet.js";
import { state, watch } from "./state.js";
import { change, undo } from "./toast.js";
import { chooseFiles } from "./upload.js";
import { changeInWords } from "./words.js";

const WHEN = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "numeric" });

export function showHistory() {
  const undoButton = byId("undo", HTMLButtonElement);
  undoButton.onclick = () => undo();
  byId("history").onclick = openHistory;
  watch(["history"], () => {
    const [latest] = state.history;
    Object.assign(undoButton, { disabled: !latest, title: latest ? `Undo: ${changeInWords(latest.summary)}` : "" });
  });
}

function openHistory() {
  const list = make("ul", { className: "lines long" });
  const backup = make(
    "a",
    { className: "button grow", href: address("backup"), download: "" },
    icon("down"),
    "Save a backup",
  );
  const restoring = button("grow", () => chooseFiles(false, restore), icon("up"), "Restore a backup");
  const meaning = hint("A backup holds every taught object. Restoring one replaces them all, and can be undone.");
  const open = openSheet("History and backup", stack(list, stack(row(backup, restoring), meaning)));
  const none = make("li", { className: "hint" }, "Nothing has changed yet.");
  watch(["history"], () => fill(list, ...(state.history.length ? state.history.map(line) : [none])), open);
}

/**
 * @param {Change} made
 * @param {number} index
 */
function line({ number, summary, time }, index) {
  const words = make("span", { className: "grow" }, changeInWords(summary));
  const back = index === 0 && button("quiet", () => undo(number), icon("undo"), "Undo");
  return make("li", {}, words, back, make("time", { dateTime: time }, WHEN.format(new Date(time))));
}

/** @param {File[]} files */
function restore([file]) {
  const form = new FormData();
  form.append("file", file);
  return change(send("restore", form), "Restored the backup");
}
