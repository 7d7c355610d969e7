// The view on show. A view has an `element`, and may have `enter`, `leave` and the commands
// that keyboard.js and panel.js call.

import { clock } from "./clock.js";
import { $, fill } from "./dom.js";
import { panel } from "./panel.js";

let current = null;

export const currentView = () => current;

export function present(view) {
  current?.leave?.();
  clock.stop();
  current = view;
  fill($("main"), view.element).focus();
  panel.attach(view);
  view.enter?.();
}
