// This sitting's items. The server holds the queue and tops it up in the background; the page
// keeps a copy, so that an answer never waits for the network.

import { Unreachable, post } from "./api.js";
import { classes } from "./classes.js";
import { clock } from "./clock.js";
import { Watched } from "./dom.js";
import { outbox, unsentAtLoad } from "./outbox.js";
import { sitting } from "./sitting.js";

const TICK_MS = 100;
const WHILE_CHOOSING_MS = 200;
const WHILE_LABELLING_MS = 500;
const AT_REST_MS = 5000;

class Queue extends Watched {
  /** "ready", "choosing", "spent", "exhausted" or "failed", as the server last said. */
  state = "choosing";
  problem = null;
  /** What was answered, oldest first: each step is what one undo takes back. */
  steps = [];
  #dealt = [];
  // The server's copy lags behind answers and undos, so they are applied here too.
  #answered = new Set(unsentAtLoad.filter((a) => a.action !== "undo").map(({ id }) => id));
  #undone = [];
  #want = 0;
  #askedAt = -Infinity;
  #asking = false;
  #stirred = false;
  #round = 0;

  get cards() {
    const undone = new Set(this.#undone.map((card) => card.id));
    const dealt = this.#dealt.filter(({ id }) => !this.#answered.has(id) && !undone.has(id));
    const affordable = sitting.unit === "items" || !sitting.left ? sitting.left : Infinity;
    return [...this.#undone, ...dealt].slice(0, Math.max(affordable, this.#undone.length));
  }

  /** Whether an item is still this sitting's, even if the budget has just run out. */
  holds(id) {
    const dealt = [...this.#undone, ...this.#dealt].some((card) => card.id === id);
    return dealt && !this.#answered.has(id);
  }

  /** Say how many items the view needs in hand; none while nobody is labelling. */
  want(count) {
    this.#want = count;
    if (count) this.refresh();
  }

  refresh() {
    this.state = "choosing";
    this.#askedAt = -Infinity;
    this.#round += 1;
    this.tick();
  }

  /** Drop the items in hand, after a change of sitting or of the class to hunt. */
  restart() {
    [this.#dealt, this.#undone, this.steps] = [[], [], []];
    if (!outbox.size) this.#answered.clear();
    this.refresh();
    this.changed();
  }

  /** Give the unanswered items back to the pool. */
  async leave() {
    const { token } = sitting;
    this.#dealt = [];
    this.#round += 1;
    await outbox.flush();
    // If this fails, the reservations run out by themselves.
    post("leave", { sitting: token }).catch(() => {});
  }

  /** Answer any item, in the queue or not. Resolves as `outbox.send` does. */
  submit({ card, action, labels = [], seconds = null }) {
    if (action === "label") sitting.update({ labelled: sitting.labelled + 1 });
    this.#answered.add(card.id);
    this.#undone = this.#undone.filter(({ id }) => id !== card.id);
    this.#stirred = true;
    return outbox.send({ id: card.id, annotator: sitting.annotator, action, labels, seconds });
  }

  withdraw({ card, action }) {
    if (action === "label") sitting.update({ labelled: sitting.labelled - 1 });
    this.#answered.delete(card.id);
    return outbox.send({ id: card.id, annotator: sitting.annotator, action: "undo" });
  }

  /** Record one step: entries of { card, action, labels, seconds }. */
  answer(entries) {
    for (const entry of entries) entry.saved = this.submit(entry);
    this.steps.push(entries);
  }

  /** Take back the last step, and return its entries. */
  undo() {
    const entries = this.steps.pop() ?? [];
    for (const entry of entries) this.withdraw(entry);
    this.#undone.unshift(...entries.map((entry) => entry.card));
    return entries;
  }

  tick() {
    if (!this.#want || this.#asking || !sitting.left || document.hidden || clock.idle) return;
    const isLow = this.state === "ready" && this.#stirred && this.cards.length < this.#want;
    let pause = this.#stirred ? WHILE_LABELLING_MS : AT_REST_MS;
    if (isLow || this.state === "choosing") pause = WHILE_CHOOSING_MS;
    if (performance.now() - this.#askedAt >= pause) this.#ask();
  }

  async #ask() {
    const round = this.#round;
    const { token, annotator, left, unit, find } = sitting;
    this.#asking = true;
    this.#stirred = outbox.size > 0;
    this.#askedAt = performance.now();
    try {
      const holding = this.cards.map((card) => card.id);
      const wish = { sitting: token, annotator, left, unit, find, holding, want: this.#want };
      const reply = await post("queue", wish);
      if (round !== this.#round) return;
      classes.update(reply.classes);
      [this.#dealt, this.state, this.problem] = [reply.cards, reply.state, reply.problem];
    } catch (error) {
      if (!(error instanceof Unreachable)) [this.state, this.problem] = ["failed", error.message];
      this.#stirred = true;
    } finally {
      this.#asking = false;
    }
    this.changed();
  }
}

export const queue = new Queue();
setInterval(() => queue.tick(), TICK_MS);
