// One meaning for each key, in every view. Commands avoid letters and digits, which are classes'.

import { classes } from "./classes.js";
import { $ } from "./dom.js";
import { panel } from "./panel.js";

const COMMANDS = {
  Enter: "confirm",
  "-": "skip",
  "?": "unsure",
  Backspace: "undo",
  "=": "similar",
  "+": "closer",
  " ": "space",
  Escape: "back",
};
const WITH_CONTROL = { z: "undo", a: "selectAll" };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export function listenForKeys(currentView, stepView) {
  addEventListener("keydown", (event) => {
    if (event.defaultPrevented || $("dialog[open]") || belongsToControl(event)) return;
    const action = actionFor(event, currentView(), stepView);
    if (!action) return;
    event.preventDefault();
    // A key held down must not label a run of items that nobody saw.
    if (!event.repeat || event.key in ARROWS) action();
  });
}

function belongsToControl({ key, target }) {
  if (target.matches("input, select")) return key !== "F1";
  if (target.matches("video")) return key === " " || key in ARROWS;
  return target.matches("a, button") && (key === "Enter" || key === " ");
}

function actionFor(event, view, stepView) {
  const { key } = event;
  const call = (name, ...details) => view[name] && (() => view[name](...details));
  // Windows reports AltGr, which some layouts need for brackets, as Ctrl with Alt.
  if (event.metaKey || (event.ctrlKey && !event.altKey)) {
    return key in WITH_CONTROL && call(WITH_CONTROL[key]);
  }
  if (key === "F1") return () => $("#keys").showModal();
  if (key === "[" || key === "]") return () => stepView(key === "]" ? 1 : -1);
  if (event.altKey || !view.choose) return null;
  if (key in ARROWS) return call("move", ...ARROWS[key], event.shiftKey);
  if (key in COMMANDS) return call(COMMANDS[key]);
  if (key === "/") return () => panel.focusSearch();
  const name = classes.withKey(key.toLowerCase());
  if (name !== undefined) return call("choose", name);
  // The letter itself then lands in the search field.
  if ((classes.many || !classes.names.length) && /^\p{L}$/u.test(key)) panel.focusSearch();
  return null;
}
