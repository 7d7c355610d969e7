// Working time. It runs while items are on show, the tab is visible and someone is there. Each
// second is owed by an item until an answer takes it, so the budget and the log always agree.

import { keptInTab } from "./storage.js";

const IDLE_SECONDS = { one: 30, several: 120 };
const USUAL_SECONDS_FOR_SEVERAL = 60;

/** Owes the time spent on a list outside the queue. */
export const LIST = "list";
// Owes the time of items that went unanswered, until the next answer.
const UNANSWERED = "unanswered";

const now = () => performance.now() / 1000;
const sum = (values) => values.reduce((total, value) => total + value, 0);

class Clock {
  #owed = new Map(keptInTab("clock", () => this.#kept()));
  #shares = [];
  #usual = 0;
  #patience = IDLE_SECONDS.one;
  #lastSign = now();
  #visible = !document.hidden;

  /** Nobody has touched anything for far longer than what is on show should take. */
  get idle() {
    return now() - this.#lastSign > this.#patience;
  }

  get ticking() {
    return this.#shares.length > 0 && this.#visible && !this.idle;
  }

  /** The seconds that no answer has taken yet. */
  get owed() {
    return sum([...this.#owed.values()]) + this.#sinceLastSign();
  }

  /** Share the time from now on between these cards by their costs, or give it all to `debtor`. */
  run(cards, debtor = null) {
    const shares = this.#sharesOf(cards, debtor);
    if (String(shares) === String(this.#shares)) return;
    this.touch();
    const total = sum(cards.map(({ cost }) => cost));
    const several = cards.length > 1;
    this.#shares = shares;
    this.#usual = several ? Math.min(total, USUAL_SECONDS_FOR_SEVERAL) : total;
    this.#patience = Math.max(several ? IDLE_SECONDS.several : IDLE_SECONDS.one, 2 * this.#usual);
  }

  stop() {
    this.run([]);
  }

  /** The seconds that go with an answer to each of these cards. */
  take(cards) {
    this.touch();
    const settle = (key) => {
      const seconds = this.#owed.get(key) ?? 0;
      this.#owed.delete(key);
      return seconds;
    };
    const own = cards.map(({ key }) => settle(key));
    const common = settle(LIST) + settle(UNANSWERED);
    return this.#sharesOf(cards).map(([, share], at) => own[at] + share * common);
  }

  /** These items will not be answered here. */
  abandon(keys) {
    for (const key of keys) {
      this.#add(UNANSWERED, this.#owed.get(key) ?? 0);
      this.#owed.delete(key);
    }
  }

  /** Looking through a list without answering is not work. */
  forgiveList() {
    this.stop();
    this.#owed.delete(LIST);
  }

  touch() {
    this.#bank();
    this.#lastSign = now();
    this.#visible = !document.hidden;
  }

  #sharesOf(cards, debtor) {
    if (debtor && cards.length) return [[debtor, 1]];
    const total = sum(cards.map(({ cost }) => cost));
    return cards.map(({ key, cost }) => [key, cost / total]);
  }

  // A break counts as the usual time of what is on show.
  #sinceLastSign() {
    if (!this.#shares.length || !this.#visible) return 0;
    return this.idle ? this.#usual : now() - this.#lastSign;
  }

  #bank() {
    const seconds = this.#sinceLastSign();
    for (const [key, share] of this.#shares) this.#add(key, share * seconds);
  }

  #add(key, seconds) {
    this.#owed.set(key, (this.#owed.get(key) ?? 0) + seconds);
  }

  #kept() {
    const owed = new Map(this.#owed);
    const seconds = this.#sinceLastSign();
    for (const [key, share] of this.#shares) owed.set(key, (owed.get(key) ?? 0) + share * seconds);
    return [...owed].filter(([key]) => key !== LIST);
  }
}

export const clock = new Clock();

const SIGNS = ["keydown", "pointerdown", "pointermove", "wheel", "visibilitychange"];
for (const sign of SIGNS) {
  addEventListener(sign, () => clock.touch(), { capture: true, passive: true });
}
