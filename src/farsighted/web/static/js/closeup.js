// One item at full size over a board, with every answer that it has been given.

import { get, itemQuery } from "./api.js";
import { chips } from "./classes.js";
import { el, fill } from "./dom.js";
import { Shown, caption } from "./media.js";

const DEEDS = {
  label: "labelled it",
  review: "reviewed it as",
  skip: "skipped it",
  unsure: "was unsure",
  undo: "took that back",
};

export function closeUp(card, onClose) {
  const shown = new Shown(card, "large");
  const history = el("ol.history", { "aria-label": "History" });
  const button = el("button", { onclick: onClose }, "Close", el("kbd", {}, "Esc"));
  const bar = el("div.toolbar", {}, el("div.row", {}, caption(card)), button);
  const element = el("div.close-up", {}, bar, shown.element, history);
  shown.ready.then(() => shown.play());
  get("item/history", itemQuery(card)).then(
    (answers) => fill(history, answers.map(line).reverse()),
    (error) => fill(history, el("li", {}, error.message)),
  );
  const close = () => {
    shown.discard();
    element.remove();
  };
  return { element, shown, close };
}

function line({ annotator, action, labels, made_at }) {
  const when = new Date(1000 * made_at).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return el(
    "li",
    {},
    el("strong", {}, annotator || "Someone"),
    DEEDS[action],
    ["label", "review"].includes(action) && chips(labels),
    el("time.plain", {}, when),
  );
}
