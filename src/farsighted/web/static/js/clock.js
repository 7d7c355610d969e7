// Working time: it runs while items are on show, the tab is visible and someone is there.

const IDLE_SECONDS = 30;

const now = () => performance.now() / 1000;

class Clock {
  #banked = 0;
  #lastSign = now();
  #running = false;
  #visible = !document.hidden;
  #usual = 0;

  /** Nobody has touched anything for far longer than the item on show should take. */
  get idle() {
    return now() - this.#lastSign > Math.max(IDLE_SECONDS, 2 * this.#usual);
  }

  get ticking() {
    return this.#running && this.#visible && !this.idle;
  }

  /** Seconds worked since the page was loaded. A break counts as one item's usual time. */
  read() {
    if (!this.#running || !this.#visible) return this.#banked;
    return this.#banked + (this.idle ? this.#usual : now() - this.#lastSign);
  }

  run(usualSeconds) {
    this.touch();
    this.#running = true;
    this.#usual = usualSeconds;
  }

  stop() {
    this.#banked = this.read();
    this.#running = false;
  }

  touch() {
    this.#banked = this.read();
    this.#lastSign = now();
    this.#visible = !document.hidden;
  }
}

export const clock = new Clock();

for (const sign of ["keydown", "pointerdown", "pointermove", "wheel", "visibilitychange"]) {
  addEventListener(sign, () => clock.touch(), { capture: true, passive: true });
}
