// Under the picture: play, pause and step, and the slider.

import { send } from "./api.js";
import { byId, fill, icon } from "./dom.js";
import { prefer } from "./live.js";
import { state, update, watch } from "./state.js";
import { attempt } from "./toast.js";
import { CAUTION } from "./words.js";

export function showControls() {
  showPlayback();
  showCaution();
}

function showPlayback() {
  const play = byId("play");
  const order = async (/** @type {string} */ verb) => {
    const source = await attempt(send(`source/${verb}`));
    if (source) update({ source });
  };
  play.onclick = () => order(state.source?.state === "paused" ? "play" : "pause");
  byId("step").onclick = () => order("step");
  watch(["source"], () => {
    const isPaused = state.source?.state === "paused";
    byId("playback").hidden = (state.source?.kind ?? "camera") === "camera";
    fill(play, icon(isPaused ? "play" : "pause")).ariaLabel = isPaused ? "Play" : "Pause";
  });
}

function showCaution() {
  const slider = byId("caution", HTMLInputElement);
  const describe = () => {
    slider.ariaValueText = byId("caution-words").textContent = CAUTION[slider.valueAsNumber - Number(slider.min)];
  };
  const showKept = () => {
    slider.valueAsNumber = state.preferences.caution;
    describe();
  };
  // One at a time, or a quick run of key presses could arrive out of order.
  let saving = Promise.resolve();
  let unsaved = 0;
  slider.oninput = describe;
  slider.onchange = () => {
    const caution = slider.valueAsNumber;
    unsaved++;
    saving = saving.then(async () => {
      await attempt(prefer({ caution }));
      if (--unsaved === 0) showKept();
    });
  };
  watch(["preferences"], () => unsaved || showKept());
}
