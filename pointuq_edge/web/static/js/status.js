// Whether the picture can be trusted: the light in the bar, a cover when it cannot, and the camera's warnings.

import { byId, fill, forEngineers, make, notice } from "./dom.js";
import { state, watch } from "./state.js";
import { remarksInWords } from "./words.js";

const STATES = { starting: "Starting", playing: "Live", paused: "Paused", stopped: "No picture" };
const REMARK_MS = 3000; // a warning outlasts its picture by this long, or it would flicker

/** @type {Record<string, [string, string] | undefined>} */
const TROUBLES = {
  connecting: ["Connecting to the robot", ""],
  offline: [
    "The robot does not answer",
    "Check that it is on and that you are on its network. This page keeps trying.",
  ],
  refused: ["This page is no longer let in", "Open the address that the robot printed when it started."],
  starting: ["Waiting for the camera", "The picture appears as soon as it sends one."],
  stopped: ["The camera has stopped", "Check its cable. The picture comes back by itself."],
};

export function showStatus() {
  watch(["connection", "source"], showConnection);
  showRemarks();
}

function showConnection() {
  const { connection, source } = state;
  const [status, cover] = [byId("status"), byId("trouble")];
  const online = connection === "online" && source;
  const condition = online ? online.state : connection;
  const verb = online && (condition === "playing" && online.kind === "recording" ? "Playing" : STATES[online.state]);
  status.className = `status ${condition}`;
  status.textContent = online ? `${verb} · ${online.name}` : "Not connected";

  const trouble = TROUBLES[condition];
  cover.hidden = !trouble;
  byId("picture").inert = Boolean(trouble);
  if (trouble) {
    const detail = online && online.trouble ? forEngineers(online.trouble) : null;
    fill(cover, make("h2", {}, trouble[0]), make("p", {}, trouble[1]), detail);
  }
}

function showRemarks() {
  let [shown, shownAt] = ["", 0];
  watch(["picture"], () => {
    const { plain, technical } = remarksInWords(state.picture?.remarks ?? []);
    const gist = [...plain, technical.length > 0 ? "technical" : ""].join();
    if (gist === shown) shownAt = performance.now();
    if (performance.now() - shownAt < REMARK_MS && shown) return;
    [shown, shownAt] = [gist, performance.now()];
    const other =
      technical.length > 0 && notice("The camera's setup needs a look.", forEngineers(technical.join("\n")));
    fill(byId("remarks"), ...plain.map((each) => notice(each)), other);
  });
}
