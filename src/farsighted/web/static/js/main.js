// Waits for the project, which every view needs, then starts the page.

import { openProject } from "./api.js";
import { $, el, fill, sleep } from "./dom.js";

for (;;) {
  try {
    await openProject();
    break;
  } catch (error) {
    fill($("main"), el("p.notice", {}, `${error.message} Trying again.`));
    await sleep(1000);
  }
}
await import("./router.js");
