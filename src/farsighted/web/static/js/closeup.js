// One item at full size over a board, with its metadata and the answers that it has been given.

import { persist, post } from "./api.js";
import { chip, classes } from "./classes.js";
import { el, fill } from "./dom.js";
import { outbox } from "./outbox.js";
import { session } from "./session.js";
import { caption, metadata, viewerFor } from "./viewers/index.js";

const DEEDS = {
  label: "labelled it",
  review: "reviewed it as",
  skip: "skipped it",
  unsure: "was unsure",
  undo: "took an answer back",
};

export function closeUp(card, onClose) {
  const viewer = viewerFor(card, "large");
  const history = el("ol.history", { "aria-label": "History" });
  const button = el("button", { onclick: onClose }, "Close", el("kbd", {}, "Esc"));
  const bar = el("div.toolbar", {}, el("div.row", {}, caption(card)), button);
  const facts = el("dl.metadata", {}, metadata(card));
  const element = el("div.close-up", {}, bar, facts, viewer.element, history);
  viewer.ready.then(() => viewer.play());
  const read = () => post("history", { key: card.key, annotator: session.annotator });
  if (!card.second_opinion) {
    outbox
      .flush()
      .then(() => persist(read, () => element.isConnected))
      .then(
        (answers) => fill(history, answers.map(line).reverse()),
        (error) => fill(history, el("li", {}, error.message)),
      );
  }
  const close = () => {
    viewer.discard();
    element.remove();
  };
  return { element, viewer, close };
}

function line({ annotator, action, labels, made_at }) {
  const when = new Date(1000 * made_at).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "short",
  });
  const given = labels.length ? labels.map((n) => chip(n, classes.named(n)?.key)) : chip("none");
  return el(
    "li",
    {},
    el("strong", {}, annotator || "Someone"),
    DEEDS[action],
    ["label", "review"].includes(action) && given,
    el("time.plain", {}, when),
  );
}
