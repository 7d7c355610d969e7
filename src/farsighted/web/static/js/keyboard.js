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
  "*": "toggleSequence",
};
// These only change what is on screen, so they may repeat.
const MOVES = {
  PageDown: ["scroll", 1],
  PageUp: ["scroll", -1],
  End: ["scroll", Infinity],
  Home: ["scroll", -Infinity],
  ".": ["flip", 1],
  ",": ["flip", -1],
};
const WITH_CONTROL = { z: "undo", a: "selectAll" };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export function listenForKeys(currentView, stepView) {
  addEventListener("keydown", (event) => {
    if (event.defaultPrevented || $("dialog[open]") || belongsToControl(event)) return;
    // Out of a field, and back to where keys are commands.
    if (event.key === "Escape" && event.target.matches("input, select")) return $("main").focus();
    const action = actionFor(event, currentView(), stepView);
    if (!action) return;
    event.preventDefault();
    // A key held down must not label a run of items that nobody saw.
    if (!event.repeat || event.key in ARROWS || event.key in MOVES) action();
  });
}

function belongsToControl({ key, target }) {
  if (target.matches("[type=search]") && !target.value && "[]".includes(key)) return false;
  if (target.matches("input, select")) return key !== "F1" && key !== "Escape";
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
  if (key in MOVES) return call(...MOVES[key]);
  if (key in COMMANDS) return call(COMMANDS[key]);
  if (key === "/") return () => panel.focusSearch();
  const chosen = classes.withHotkey(key.toLowerCase());
  if (chosen !== undefined) return call("choose", chosen);
  // The letter itself then lands in the search field.
  if ((classes.many || !classes.all.length) && /^\p{L}$/u.test(key)) panel.focusSearch();
  return null;
}
