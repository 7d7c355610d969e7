// Waits for the project, which every view needs, then starts the page and keeps up with changes.

import { project } from "./api.js";
import { $, el, fill, sleep } from "./dom.js";

const REFRESH_MS = 3000;

for (;;) {
  try {
    await project.refresh();
    break;
  } catch (error) {
    fill($("main"), el("p.notice", {}, `${error.message} Trying again.`));
    await sleep(1000);
  }
}
await import("./router.js");
for (;;) {
  await sleep(REFRESH_MS);
  // The header reports a failure.
  if (!document.hidden) await project.refresh().catch(() => {});
}
