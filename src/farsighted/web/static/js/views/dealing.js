// What the single and grid views share: the hunt menu, and what to say when there are no items.

import { classes } from "../classes.js";
import { $, busy, el, fill, notice } from "../dom.js";
import { count, duration, sentence } from "../format.js";
import { queue } from "../queue.js";
import { sitting } from "../sitting.js";

const MORE = { seconds: [300, "Add 5 minutes"], items: [25, "Add 25 items"] };

function hunt(find) {
  sitting.update({ find });
  queue.restart();
  $("main").focus();
}

export function huntMenu() {
  const menu = el("select", { onchange: () => hunt(menu.value || null) });
  const element = el("label.hunt", {}, "Look for", menu);
  let drawn;
  const draw = () => {
    if (drawn?.names === classes.names && drawn.find === sitting.find) return;
    drawn = { names: classes.names, find: sitting.find };
    const option = (name) => el("option", { value: name, selected: name === sitting.find }, name);
    fill(menu, el("option", { value: "" }, "all classes"), classes.names.map(option));
    element.classList.toggle("on", sitting.find !== null);
  };
  classes.watch(() => {
    // A renamed class keeps its place, and the hunt follows it.
    const find = classes.names[drawn.names.indexOf(sitting.find)];
    if (find && find !== sitting.find) sitting.update({ find });
    draw();
  });
  sitting.watch(draw);
  draw();
  return element;
}

function extend(amount) {
  sitting.update({ budget: sitting.budget + amount });
  queue.refresh();
  queue.changed();
  $("main").focus();
}

/** Why there is nothing to label: a `key` that changes with it, and a way to `draw` it. */
export function interlude() {
  const state = sitting.left ? queue.state : "spent";
  return { key: `${state} ${sitting.left > 0}`, draw: () => message(state) };
}

function message(state) {
  const done = `You labelled ${count(sitting.labelled, "item")} in ${duration(sitting.seconds)}.`;
  const progress = el("a.button.primary", { href: "#progress" }, "See progress");
  if (state === "spent") {
    const [amount, text] = MORE[sitting.unit];
    const rest = sitting.left ? " Every other item would take longer than you have left." : "";
    const more = el("button", { onclick: () => extend(amount) }, text);
    if (!sitting.left) queue.leave();
    return notice("Your budget is spent", done + rest, progress, more);
  }
  if (state === "exhausted") {
    const rest = "Every item is labelled, set aside or with someone else.";
    return notice("Nothing is left to label", `${done} ${rest}`, progress);
  }
  if (state === "failed") {
    const stop =
      sitting.find && el("button", { onclick: () => hunt(null) }, "Look for all classes");
    return notice("No items could be chosen", sentence(queue.problem), stop);
  }
  return busy("Choosing the items most worth your time");
}
