// The view on show. A view has an `element`, and may have `enter`, `leave` and the commands
// that keyboard.js and panel.js call. The address says which it is, so Back and reloads work.

import { clock } from "./clock.js";
import { $, fill } from "./dom.js";
import { panel } from "./panel.js";

let current = null;

export const currentView = () => current;

/** `detail` is the part of the address after the view's name. */
export function present(view, detail) {
  const previous = current;
  previous?.leave?.();
  clock.stop();
  current = view;
  fill($("main"), view.element).focus();
  panel.attach(view);
  view.enter?.(detail, previous);
}

/** At once, so that the very next key goes to the new view. */
export function go(name, detail) {
  const hash = detail ? `#${name}/${encodeURIComponent(detail)}` : `#${name}`;
  if (hash !== location.hash) history.pushState({ from: location.hash }, "", hash);
  dispatchEvent(new PopStateEvent("popstate"));
}
