// One large item at a time, one key each.

import { answers } from "../answers.js";
import { connection, project } from "../api.js";
import { NONE, chip, chips, classes, spell, withClass } from "../classes.js";
import { clock } from "../clock.js";
import { el, fill, toast } from "../dom.js";
import { drafts } from "../drafts.js";
import { chance } from "../format.js";
import { outbox } from "../outbox.js";
import { panel } from "../panel.js";
import { queue } from "../queue.js";
import { session } from "../session.js";
import { go } from "../stage.js";
import { Preloads, UsualViewer, caption, metadata } from "../viewers/index.js";
import { huntMenu, interlude } from "./queued.js";
import { SequenceStrip } from "./sequence.js";

const QUEUED = 8;
// Loading more waits this long, so as not to compete with drawing the next item.
const DRAWING_MS = 50;
// Nobody reacts this fast, so a key that comes sooner was meant for the item before.
const LEAST_LOOK_MS = 180;
// After this long, an item that the server is still working on may be given up.
const LONGEST_WAIT_MS = 5000;
const RECENT = 6;

export class SingleView {
  name = "single";
  #active = false;
  /** The item from the queue, and the frame of its sequence that is on show: usually the same. */
  #card = null;
  #frame = null;
  #askedAt = 0;
  #shownAt = null;
  #timer = null;
  #interlude = null;
  #ahead = new Preloads("large");
  #caption = el("div.row");
  #metadata = el("dl.metadata");
  #stage = el("div.frame");
  #strip = new SequenceStrip(
    () => this.#draw(),
    (card) => this.#show(card),
  );
  #recent = el("ol.recent", { "aria-label": "Your latest answers" });
  element = el(
    "div.view.single",
    {},
    el("div.toolbar", {}, this.#caption, huntMenu()),
    this.#metadata,
    this.#stage,
    this.#strip.element,
    this.#recent,
  );

  constructor() {
    for (const source of [queue, connection]) source.watch(() => this.#active && this.#follow());
    for (const source of [drafts, outbox, classes]) source.watch(() => this.#draw());
  }

  get subject() {
    return this.#frame;
  }

  enter() {
    this.#active = true;
    this.#interlude = null;
    queue.want(QUEUED);
    this.#next();
  }

  leave() {
    this.#active = false;
    queue.want(0);
  }

  choose(key) {
    if (!this.#canLabel()) return;
    const answer = { action: "label", classes: withClass(this.#ticked() ?? [], key) };
    if (classes.toggles(key)) answers.draft(this.name, [[this.#frame, answer]]);
    else this.#answer({ ...answer, chosen: true });
  }

  confirm() {
    if (!this.#canLabel() || !this.#confirmText()) return;
    const chosen = Boolean(drafts.get(this.#frame.key));
    this.#answer({ action: "label", classes: this.#ticked() ?? [], chosen });
  }

  skip() {
    if (this.#canSetAside()) this.#answer({ action: "skip" });
  }

  unsure() {
    if (this.#canSetAside()) this.#answer({ action: "unsure" });
  }

  undo() {
    const keys = answers.undo(this.name);
    if (keys.length && !keys.includes(this.#frame?.key)) this.#next();
    else this.#draw();
  }

  similar() {
    if (this.#frame) go("similar", this.#frame.key);
  }

  flip(step) {
    const { frames } = this.#strip;
    if (frames.length) this.#show(frames.at((frames.indexOf(this.#frame) + step) % frames.length));
  }

  toggleSequence() {
    if (this.#card?.sequence) this.#strip.toggle();
  }

  closer() {
    this.#viewer?.zoom();
  }

  space() {
    this.#viewer?.togglePlay();
  }

  move(dx, dy) {
    this.#viewer?.move(dx, dy);
  }

  scroll(pages) {
    this.#viewer?.scroll(pages);
  }

  get #viewer() {
    return this.#frame && this.#ahead.of(this.#frame);
  }

  #hasBeenSeen() {
    return this.#shownAt !== null && performance.now() - this.#shownAt >= LEAST_LOOK_MS;
  }

  #canLabel() {
    const isWaiting = session.wholeSequence && this.#strip.loading && !connection.problem;
    return this.#hasBeenSeen() && this.#viewer.visible && !isWaiting;
  }

  // An item that has not arrived because the server is away is not one that cannot be labelled.
  #canSetAside() {
    if (!this.#frame || this.#frame !== this.#card) return false;
    if (this.#viewer.loaded) return this.#hasBeenSeen();
    return !connection.problem && performance.now() - this.#askedAt >= LONGEST_WAIT_MS;
  }

  /** The labels that Enter would give, if any. */
  #ticked() {
    const draft = drafts.get(this.#frame.key);
    return draft?.action === "label" ? draft.classes : classes.now(this.#frame.suggestion);
  }

  /** A label goes to the frame on show, or to all of them. */
  #answer(answer) {
    const [item, frame] = [this.#card, this.#frame];
    const isWhole = session.wholeSequence && answer.action === "label";
    const cards = new Set(isWhole ? [item, ...this.#strip.open] : [frame]);
    if (!isWhole && (frame.labels || frame.tied)) {
      toast("That frame has a label already. It can be changed in Review.");
      return this.#show(item);
    }
    // The time spent on the frames is the item's, and is shared between all that are answered.
    clock.stop();
    clock.abandon([item.key]);
    answers.give(
      this.name,
      [...cards].map((card) => ({ card, ...answer, companion: card !== item })),
    );
    drafts.remove([frame.key]);
    this.#next();
  }

  // The item on show stays, with its suggestion, unless it has gone or has become a spot check.
  #follow() {
    if (!this.#card || queue.get(this.#card.key)?.audit !== this.#card.audit) return this.#next();
    this.#preload();
    this.#draw();
  }

  #next() {
    const [card = null] = queue.cards;
    this.#card = card;
    queue.show(card ? [card] : []);
    this.#strip.show(card);
    this.#show(card);
    setTimeout(() => this.#preload(), DRAWING_MS);
  }

  async #show(frame) {
    [this.#frame, this.#shownAt, this.#askedAt] = [frame, null, performance.now()];
    clock.stop();
    fill(this.#caption, frame && caption(frame));
    fill(this.#metadata, frame && metadata(frame));
    if (!frame) return this.#showInterlude();
    const viewer = this.#viewer;
    this.#interlude = null;
    fill(this.#stage, viewer.element);
    this.#draw();
    await viewer.ready;
    if (frame !== this.#frame || !this.#active) return;
    viewer.play();
    this.#shownAt = performance.now();
    if (viewer.visible) clock.run([this.#card]);
    this.#draw();
  }

  #showInterlude() {
    const { key, draw } = interlude();
    if (key !== this.#interlude) fill(this.#stage, draw());
    this.#interlude = key;
    this.#strip.element.hidden = true;
    this.#draw();
  }

  #preload() {
    const { frames } = this.#strip;
    const at = frames.indexOf(this.#frame);
    const around = frames.slice(Math.max(0, at - 1), at + 3);
    const upcoming = queue.cards.slice(0, UsualViewer.ahead + 1);
    this.#ahead.keep([this.#card, this.#frame, ...around, ...upcoming].filter(Boolean));
  }

  #confirmText() {
    if (!this.#viewer?.visible) return null;
    const ticked = this.#ticked();
    if (ticked?.length) return project.multilabel ? `Confirm ${spell(ticked)}` : "Accept";
    return project.multilabel && (ticked || !classes.hunt) ? NONE.name : null;
  }

  #draw() {
    if (!this.#active) return;
    const frame = this.#frame;
    const [canLabel, canSetAside] = [this.#canLabel(), this.#canSetAside()];
    clearTimeout(this.#timer);
    if (frame && !this.#hasBeenSeen()) this.#timer = setTimeout(() => this.#draw(), LEAST_LOOK_MS);
    this.#stage.ariaBusy = Boolean(frame) && !canLabel && !canSetAside;
    this.#strip.draw(frame);
    const isMarked = frame && (project.multilabel || drafts.get(frame.key));
    panel.show({
      prompt: frame ? prompt(frame, this.#viewer, frame === this.#card) : [],
      confirm: this.#confirmText(),
      marked: (isMarked && this.#ticked()) || [],
      suggested: classes.now(frame?.suggestion) ?? [],
      // Buttons that dimmed for the moment of the least look would flicker at every key.
      can: {
        confirm: true,
        skip: canSetAside || (frame === this.#card && this.#viewer?.loaded),
        unsure: canSetAside || (frame === this.#card && this.#viewer?.loaded),
        similar: frame,
        undo: answers.canUndo(this.name),
      },
    });
    fill(this.#recent, answers.recent(this.name, RECENT).map(receipt));
  }
}

function prompt(card, viewer, isTheItem) {
  const say = (title, ...body) => [el("h2", {}, title), el("div.row", {}, ...body)];
  const draft = drafts.get(card.key);
  if (viewer.problem) return say("Nothing to see", "Skip it to carry on.");
  if (!viewer.loaded && connection.problem) return say("Waiting", "It will load by itself.");
  if (draft?.action === "label") return say("Your choice", chips(draft.classes));
  if (!isTheItem) return say("In the same sequence", card.labels ? chips(card.labels) : "No label");
  if (card.audit && !project.goal?.find) {
    return say("Spot check", "No suggestion: your answer tests the model.");
  }
  if (card.second_opinion) return say("Second opinion", "No suggestion: your own view counts.");
  const suggestion = classes.now(card.suggestion);
  const sure = card.confidence == null ? "" : `, ${chance(card.confidence)} sure`;
  if (suggestion) return say(`Suggestion${sure}`, chips(suggestion));
  if (project.goal?.find) {
    return project.goal.stage === "auditing"
      ? say("Checking for misses", "A random sample, so expect few finds.")
      : say("Looking for", chip(project.goal.find, classes.named(project.goal.find)?.key));
  }
  return say("No suggestion yet", "The model learns as you label.");
}

function receipt(entries) {
  const [{ card, action, classes, token }] = entries;
  const what = { skip: "skipped", unsure: "unsure" }[action] ?? chips(classes);
  const times = entries.length > 1 && `× ${entries.length}`;
  return el("li", { title: card.id, "data-state": outbox.stateOf(token) }, what, times);
}
