// Starts every part of the page.

import { showControls } from "./controls.js";
import { showHistory } from "./history.js";
import { showLibrary } from "./library.js";
import { keepLive } from "./live.js";
import { askName, lookAt } from "./naming.js";
import { showRegion } from "./region.js";
import { showStage } from "./stage.js";
import { showStatus } from "./status.js";
import { acceptFiles } from "./upload.js";

history.replaceState(null, "", location.pathname); // a token has become a cookie by now, and need not stay on show

showStage(askName, lookAt);
showStatus();
showControls();
showRegion();
showLibrary();
showHistory();
acceptFiles();
keepLive();
