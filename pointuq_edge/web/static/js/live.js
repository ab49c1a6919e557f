// Keeps the state in step with the server. The page asks only when it is ready, so nothing queues up for a slow tablet.

/** @import { Live, Preferences } from "./types.js" */
import { Refusal, get, send } from "./api.js";
import { state, update } from "./state.js";

const PICTURE_MS = 100;
const RETRY_MS = 1000;
const PATIENCE_MS = 5000;

let wantedRevision = "";
let [started, applied] = [0, 0]; // readings of the store. One that is overtaken by a later one does not count
let preferenceChanges = 0; // an answer that was asked for before a change would take it back

export async function keepLive() {
  for (;;) {
    const start = performance.now();
    if (!document.hidden) await poll();
    const period = state.connection === "online" ? PICTURE_MS : RETRY_MS;
    await new Promise((wake) => setTimeout(wake, start + period - performance.now()));
  }
}

async function poll() {
  const changesBefore = preferenceChanges;
  /** @type {Live} */
  let live;
  try {
    live = await get("live", { seen: state.picture?.number }, AbortSignal.timeout(PATIENCE_MS));
  } catch (error) {
    update({ connection: error instanceof Refusal && error.status === 401 ? "refused" : "offline" });
    return;
  }
  const { run, source, preferences, revision } = live;
  if (run !== state.run) update({ run, picture: null, selected: null });
  update({ connection: "online", source, uploadMegabytes: live.upload_megabytes });
  if (changesBefore === preferenceChanges) update({ preferences });
  if (live.picture) update({ picture: live.picture });
  if (run + revision !== wantedRevision) {
    wantedRevision = run + revision;
    readStore();
  }
}

/** If it fails, a later poll tries again. */
export async function readStore() {
  const [reading, revision] = [++started, wantedRevision];
  try {
    const [classes, history, rejected] = await Promise.all([get("classes"), get("history"), get("scans")]);
    if (reading > applied) {
      applied = reading;
      update({ classes, history, rejected: rejected.length, revision });
      get("reviews").then((reviews) => reading === applied && update({ reviews }), tryLater);
    }
    return history;
  } catch {
    tryLater();
    return [];
  }
}

function tryLater() {
  setTimeout(() => (wantedRevision = ""), RETRY_MS);
}

/** @param {Partial<Preferences>} wanted */
export async function prefer(wanted) {
  const preferences = await send("preferences", wanted, "PATCH");
  preferenceChanges++;
  update({ preferences });
}
