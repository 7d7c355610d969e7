// One large item at a time, one key each.

import { project } from "../api.js";
import { chips, withClass } from "../classes.js";
import { clock } from "../clock.js";
import { el, fill } from "../dom.js";
import { chance } from "../format.js";
import { Preloads, caption } from "../media.js";
import { panel } from "../panel.js";
import { queue } from "../queue.js";
import { huntMenu, interlude } from "./dealing.js";
import { showSimilar } from "./similar.js";

const IN_HAND = 8;
const PRELOADED = project.kind === "video" ? 2 : 4;
// Loading more waits this long, so as not to compete with drawing the next item.
const DRAWING_MS = 50;
const RECENT = 6;

export class SingleView {
  #active = false;
  #shown = null;
  #interlude = null;
  #ahead = new Preloads("large");
  #ticked = [];
  #startedAt = null;
  #caption = el("div.row");
  #frame = el("div.frame");
  #recent = el("ol.recent", { "aria-label": "Your latest answers" });
  element = el(
    "div.view.single",
    {},
    el("div.toolbar", {}, this.#caption, huntMenu()),
    this.#frame,
    this.#recent,
  );

  constructor() {
    queue.watch(() => this.#active && this.#followQueue());
  }

  get subject() {
    return this.#shown;
  }

  enter() {
    this.#active = true;
    this.#interlude = null;
    queue.want(IN_HAND);
    this.#next();
  }

  leave() {
    this.#active = false;
    queue.want(0);
  }

  choose(name) {
    if (!this.#shown) return;
    this.#ticked = withClass(this.#ticked, name);
    if (project.multilabel) this.#ask();
    else this.#answer("label", this.#ticked);
  }

  confirm() {
    if (this.#confirmText()) this.#answer("label", this.#ticked);
  }

  skip() {
    this.#answer("skip");
  }

  unsure() {
    this.#answer("unsure");
  }

  undo() {
    const [entry] = queue.undo();
    if (entry) this.#next(project.multilabel ? entry.labels : null);
  }

  similar() {
    if (this.#shown) showSimilar(this.#shown.card, this);
  }

  closer() {
    this.#shown?.zoom();
  }

  space() {
    this.#shown?.togglePlay();
  }

  move(dx, dy) {
    this.#shown?.move(dx, dy);
  }

  #answer(action, labels = []) {
    const shown = this.#shown;
    // Nobody can judge an item that has not appeared, though they may give up on it.
    if (!shown || (action === "label" && (!shown.loaded || shown.offline))) return;
    const timed = this.#startedAt !== null && !shown.problem;
    const seconds = timed ? Math.max(0, clock.read() - this.#startedAt) : null;
    queue.answer([{ card: shown.card, action, labels, seconds }]);
    this.#next();
  }

  // The item on show stays, with its suggestion, unless it has gone to someone else.
  #followQueue() {
    const id = this.#shown?.card.id;
    if (this.#shown && !this.#shown.worthRetrying && queue.holds(id)) this.#preload();
    else this.#next();
  }

  #next(ticked) {
    const [card] = queue.cards;
    clock.stop();
    this.#startedAt = null;
    this.#shown = null;
    setTimeout(() => this.#preload(), DRAWING_MS);
    if (card) this.#show(Object.assign(this.#ahead.of(card), { card }), ticked);
    else this.#showInterlude();
    this.#ask();
    this.#drawRecent();
  }

  async #show(shown, ticked) {
    this.#shown = shown;
    this.#interlude = null;
    this.#ticked = ticked ?? shown.card.suggestion ?? [];
    fill(this.#caption, caption(shown.card));
    fill(this.#frame, shown.element);
    await shown.ready;
    if (shown !== this.#shown || !this.#active) return;
    shown.play();
    clock.run(shown.card.cost);
    this.#startedAt = clock.read();
    this.#ask();
  }

  #showInterlude() {
    const { key, draw } = interlude();
    if (key !== this.#interlude) fill(this.#frame, draw());
    this.#interlude = key;
    fill(this.#caption);
  }

  #preload() {
    const upcoming = queue.cards.slice(0, PRELOADED + 1);
    this.#ahead.keep(this.#shown ? [this.#shown.card, ...upcoming] : upcoming);
  }

  #confirmText() {
    if (!this.#shown || this.#shown.problem) return null;
    if (!project.multilabel) return this.#ticked.length ? "Accept" : null;
    return this.#ticked.length ? `Confirm ${this.#ticked.join(", ")}` : "None of these";
  }

  #ask() {
    const card = this.#shown?.card;
    panel.show({
      prompt: card ? prompt(this.#shown) : [],
      confirm: this.#confirmText(),
      marked: card && project.multilabel ? this.#ticked : [],
      suggested: card?.suggestion ?? [],
      can: { skip: card, unsure: card, similar: card, undo: queue.steps.length },
    });
  }

  #drawRecent() {
    const entries = queue.steps.slice(-RECENT).flat().slice(-RECENT).reverse();
    fill(
      this.#recent,
      entries.map((entry) => (entry.receipt ??= receipt(entry))),
    );
  }
}

function prompt({ card, problem }) {
  const say = (title, ...body) => [el("h2", {}, title), el("div.row", {}, ...body)];
  if (problem) return say("Nothing to see", "Skip it to carry on.");
  if (card.audit) return say("Spot check", "No suggestion: your answer tests the model.");
  if (!card.suggestion) return say("No suggestion yet", "The model learns as you label.");
  const sure = card.confidence != null && el("span.plain", {}, `${chance(card.confidence)} sure`);
  return say("Suggestion", chips(card.suggestion), sure);
}

function receipt({ card, action, labels, saved }) {
  const what = action === "label" ? chips(labels) : { skip: "skipped", unsure: "unsure" }[action];
  const element = el("li", { title: card.id, "data-state": "saving" }, what);
  saved.then((ok) => (element.dataset.state = ok ? "saved" : "stuck"));
  return element;
}
