// Teaching from a 3D model or from scans, which are chosen or dropped onto the page.

import { send } from "./api.js";
import { button, byId, hint, make, nameInput, named, stack } from "./dom.js";
import { openDetails } from "./details.js";
import { openSheet } from "./sheet.js";
import { state } from "./state.js";
import { change, toast } from "./toast.js";
import { counted } from "./words.js";

const UNITS = { mm: "Millimetres", cm: "Centimetres", m: "Metres", in: "Inches" };
const DRAWN_IN_MILLIMETRES = /\.(stl|step|stp)$/i; // as CAD programs save them

export function acceptFiles() {
  byId("upload").onclick = () => chooseFiles(true, askAbout);
  const isOfFiles = (/** @type {DragEvent} */ event) => event.dataTransfer?.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!isOfFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  });
  addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dropping"));
  addEventListener("drop", (event) => {
    if (!isOfFiles(event)) return;
    event.preventDefault();
    document.body.classList.remove("dropping");
    ifSmallEnough([...(event.dataTransfer?.files ?? [])], askAbout);
  });
}

/**
 * @param {boolean} multiple
 * @param {(files: File[]) => unknown} take
 */
export function chooseFiles(multiple, take) {
  const input = make("input", { type: "file", multiple });
  input.onchange = () => ifSmallEnough([...(input.files ?? [])], take);
  input.click();
}

/**
 * @param {File[]} files
 * @param {(files: File[]) => unknown} take
 */
function ifSmallEnough(files, take) {
  const megabytes = files.reduce((sum, file) => sum + file.size, 0) / 2 ** 20;
  if (megabytes > state.uploadMegabytes) {
    toast([`That is ${Math.ceil(megabytes)} MB, and the robot takes up to ${state.uploadMegabytes} MB.`], {
      failed: true,
    });
  } else if (files.length) take(files);
}

/** @param {File[]} files */
function askAbout(files) {
  const name = nameInput("Its name");
  name.value = files[0].name.replace(/[-_ ]*\d*\.[^.]*$/, "");
  const units = make("select", {}, ...Object.entries(UNITS).map(([value, words]) => make("option", { value }, words)));
  units.value = files.some((file) => DRAWN_IN_MILLIMETRES.test(file.name)) ? "mm" : "m";
  const scene = make("input", { type: "checkbox" });

  const teach = async () => {
    if (!name.value.trim()) return name.focus();
    const form = new FormData();
    form.append("name", name.value);
    form.append("units", units.value);
    if (scene.checked) form.append("scene", "true");
    for (const file of files) form.append("files", file);
    const taught = await change(send("teach/files", form), "Taught ", named(name.value));
    if (taught && !open.aborted) openDetails(taught.name);
  };
  const submit = button("primary", teach, "Teach");
  name.onkeydown = (event) => {
    if (event.key === "Enter" && !event.isComposing) submit.click();
  };
  const parts = [
    hint(files.length === 1 ? files[0].name : `${counted(files.length, "file")}, starting with ${files[0].name}`),
    make("label", { className: "field" }, "Its name", name),
    make("label", { className: "field" }, "Lengths in the files are in", units),
    make(
      "label",
      { className: "choice" },
      scene,
      "The table is in the files too",
      make("span", { className: "hint" }, "The robot cuts out the one object that stands on it."),
    ),
  ];
  const open = openSheet("Teach from files", stack(...parts, submit));
  name.select();
}
