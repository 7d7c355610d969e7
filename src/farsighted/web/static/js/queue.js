// This session's items. The project's reservations say who holds what, and the server tops the
// queue up in the background. The page keeps a copy, so that an answer never waits for the network.

import { answers } from "./answers.js";
import { Unreachable, post, project } from "./api.js";
import { classes, fetchCards, inPresentClasses } from "./classes.js";
import { clock } from "./clock.js";
import { Watched, toast } from "./dom.js";
import { drafts } from "./drafts.js";
import { count } from "./format.js";
import { outbox } from "./outbox.js";
import { session } from "./session.js";
import { keptInTab } from "./storage.js";

const TICK_MS = 100;
const WHILE_CHOOSING_MS = 200;
const WHILE_LABELLING_MS = 500;
const AT_REST_MS = 3000;

const keysOf = (cards) => cards.map(({ key }) => key);

class Queue extends Watched {
  /** "ready", "choosing", "spent", "exhausted", "met" or "failed", as the server last said. */
  state = "choosing";
  shortage = null;
  #held = [];
  #round = 0;
  // A view lays out its page from these, so they must not change under it.
  #onScreen = new Set();
  // Items answered or undone too lately for the server's next reply to know of it.
  #inFlux = new Set();
  // Drafts from an earlier tab, whose items are to be asked for again.
  #toRegain = drafts.keys((draft) => draft.queued);
  #want = 0;
  #askedAt = -Infinity;
  #asking = false;
  #stirred = false;

  constructor() {
    super();
    const kept = keptInTab("queue", () => ({ held: this.#held, round: this.#round }));
    const unsent = new Map(outbox.waiting.map(({ key, action }) => [key, action !== "undo"]));
    this.#held = (kept?.held ?? []).filter(({ key }) => !unsent.get(key)).map(inPresentClasses);
    this.#round = kept?.round ?? 0;
    project.watch(() => (this.#predatesHunt() ? this.restart() : this.changed()));
    answers.watch((changes) => this.#follow(changes));
    classes.watch(() => {
      this.#held = this.#held.map(inPresentClasses);
      this.changed();
    });
  }

  /** What there is to label: work that was begun, then as much as the budget allows. */
  get cards() {
    const isBegun = (card) => card.undone || drafts.get(card.key)?.queued;
    const [undone, others] = [true, false].map((is) => this.#held.filter((c) => !!c.undone === is));
    const begun = [...undone, ...others.filter(isBegun)];
    const left = this.isGoalMet ? 0 : session.left;
    const affordable = session.unit === "items" || !left ? left : Infinity;
    const rest = others.filter((card) => !isBegun(card));
    return [...begun, ...rest.slice(0, Math.max(0, affordable - begun.length))];
  }

  /** A hunt of one's own goes on whatever the goal. */
  get isGoalMet() {
    return Boolean(project.goal?.met) && session.find === null;
  }

  /** An item that is still this session's, even if the budget has just run out. */
  get(key) {
    return this.#held.find((card) => card.key === key);
  }

  /** Say how many items the view needs; none while nobody is labelling. */
  want(count) {
    this.#want = count;
    if (count) this.refresh();
    else this.#onScreen.clear();
  }

  /** Say which items are on screen. A suggestion that has been shown is never changed. */
  show(cards) {
    this.#onScreen = new Set(keysOf(cards));
    for (const card of cards) card.wasShown = true;
  }

  refresh() {
    this.state = "choosing";
    this.#askedAt = -Infinity;
    this.tick();
  }

  /** Choose afresh, after a change of goal or of the class to hunt. Work that was begun stays. */
  restart() {
    this.#keep(this.#held.filter(({ key }) => drafts.get(key)?.queued));
    this.#toRegain = drafts.keys((draft) => draft.queued);
    this.#round += 1;
    this.#onScreen.clear();
    this.refresh();
    this.changed();
  }

  /** Give the unanswered items back to the pool. */
  async leave() {
    const { token } = session;
    this.#keep([]);
    const round = ++this.#round;
    await outbox.flush();
    // If this fails, the reservations run out by themselves.
    const isOver = round === this.#round || token !== session.token;
    if (isOver) post("leave", { session: token }).catch(() => {});
  }

  tick() {
    const isNeeded = this.#inUse().length || (this.#want && session.left);
    // Someone who is waiting for items has no reason to touch anything.
    const isWaiting = !this.#onScreen.size && (this.state === "choosing" || project.pending > 0);
    const isAway = document.hidden || (clock.idle && !(this.#want && isWaiting));
    if (!isNeeded || !session.started || this.#asking || isAway) return;
    const isLow = this.state === "ready" && this.#stirred && this.#held.length < this.#want;
    let pause = this.#stirred ? WHILE_LABELLING_MS : AT_REST_MS;
    if (isLow || (this.state === "choosing" && this.#want)) pause = WHILE_CHOOSING_MS;
    if (performance.now() - this.#askedAt >= pause) this.#ask();
  }

  /** Someone else has set a goal to find a class, and a suggested "no" would invite a miss. */
  #predatesHunt() {
    const isSuggested = ({ key, suggestion }) => suggestion && !drafts.get(key)?.queued;
    return project.goal?.find && session.find === null && this.#held.some(isSuggested);
  }

  #inUse() {
    const isUsed = (card) => this.#onScreen.has(card.key) || card.undone || drafts.get(card.key);
    return [...keysOf(this.#held.filter(isUsed)), ...this.#toRegain];
  }

  #follow(changes) {
    const keys = new Set(changes.map(({ card }) => card.key));
    const back = changes.filter(({ undone, queued }) => undone && queued);
    this.#held = [
      ...back.map(({ card }) => ({ ...card, undone: true })),
      ...this.#held.filter(({ key }) => !keys.has(key)),
    ];
    for (const key of keys) {
      this.#inFlux.add(key);
      this.#onScreen.delete(key);
    }
    this.#stirred = true;
  }

  #keep(cards) {
    const kept = new Set(keysOf(cards));
    clock.abandon(keysOf(this.#held).filter((key) => !kept.has(key)));
    this.#held = cards;
  }

  async #ask() {
    const round = this.#round;
    const { token, annotator, left, unit, find } = session;
    const isSecond = (key) => (this.get(key) ?? drafts.get(key))?.second_opinion;
    this.#inFlux = new Set(keysOf(outbox.waiting));
    const holding = [...new Set([...keysOf(this.#held), ...this.#toRegain])];
    // The server must not hear of an undone item before it has the undo.
    const known = holding.filter((key) => !this.#inFlux.has(key));
    const request = { session: token, annotator, left, unit, find, round, want: this.#want };
    const items = {
      holding: known,
      in_use: this.#inUse(),
      second_opinions: known.filter(isSecond),
    };
    [this.#asking, this.#stirred] = [true, this.#inFlux.size > 0];
    this.#askedAt = performance.now();
    try {
      const reply = await fetchCards("queue", { ...request, ...items });
      if (round !== this.#round) return;
      [this.state, this.shortage] = [reply.state, reply.shortage];
      this.#merge(reply, known);
    } catch (error) {
      if (error instanceof Unreachable) this.#askedAt += WHILE_LABELLING_MS;
      else [this.state, this.shortage] = ["failed", { problem: error.message }];
      this.#stirred = true;
    } finally {
      this.#asking = false;
    }
    this.changed();
  }

  /** The page knows best about items in flux, and the server about all others. */
  #merge({ cards, in_other_tabs }, asked) {
    const fresh = new Map(cards.map((card) => [card.key, card]));
    const lost = asked.filter((key) => !fresh.has(key) && !this.#inFlux.has(key));
    const update = (card) => {
      const isFixed = this.#onScreen.has(card.key) || (card.wasShown && card.suggestion);
      const now = fresh.get(card.key);
      return !now || (isFixed && card.audit >= now.audit) ? card : { ...now, undone: card.undone };
    };
    const added = cards.filter(({ key }) => !this.get(key) && !this.#inFlux.has(key));
    this.#keep([...this.#held.filter(({ key }) => !lost.includes(key)).map(update), ...added]);
    this.#toRegain = [];
    const seen = lost.filter((key) => this.#onScreen.has(key)).length;
    if (seen) toast(`${count(seen, "item")} on screen had gone elsewhere meanwhile.`);
    const begun = lost.filter((key) => drafts.get(key)?.queued && !in_other_tabs.includes(key));
    if (!begun.length) return;
    drafts.put(begun.map((key) => [key, { ...drafts.get(key), queued: false, overtaken: true }]));
  }
}

export const queue = new Queue();
setInterval(() => queue.tick(), TICK_MS);
