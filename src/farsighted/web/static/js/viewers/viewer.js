// What every viewer shares: loading an item, and telling a bad file from a lost connection.

import { persist } from "../api.js";
import { busy, el, fill, notice } from "../dom.js";

const SCROLL_PIXELS = 80;

/** Shows one item, "small" or "large". A kind of item extends this with `content`. */
export class Viewer {
  static noun = "item";
  /** The size of a Grid page, and the items that Single loads ahead. */
  static page = 24;
  static ahead = 4;
  /** Wide items get fewer columns. */
  static wide = false;

  /** Why the item cannot be shown, if it cannot. An outage is no reason: loading goes on. */
  problem = null;
  loaded = false;
  discarded = false;

  constructor(card, size) {
    Object.assign(this, { card, size });
    this.element = el(`div.media.${size}.${card.viewer}`, {}, size === "large" && busy("Loading"));
    // After the constructor, so that a subclass has its fields.
    this.ready = Promise.resolve().then(() => this.#load());
  }

  /** Whether a person can judge the item. */
  get visible() {
    return this.loaded && !this.problem;
  }

  async #load() {
    try {
      const content = await persist(
        () => this.content(),
        () => !this.discarded,
      );
      fill(this.element, content);
    } catch (error) {
      const title = "This file cannot be shown";
      const brief = el("span.plain", { title: error.message }, title);
      this.problem = error.message;
      fill(this.element, this.size === "large" ? notice(title, this.problem) : brief);
    }
    this.loaded = true;
  }

  /** The elements that show the item. */
  async content() {}

  play() {}

  togglePlay() {}

  /** Start or stop whatever a thumbnail does under the pointer or cursor. */
  preview() {}

  zoom() {}

  discard() {
    this.discarded = true;
  }

  /** What the arrow keys do. */
  move(dx, dy) {
    this.element.scrollBy(dx * SCROLL_PIXELS, dy * SCROLL_PIXELS);
  }

  scroll(pages) {
    scrollPages(this.element, pages);
  }
}

export function scrollPages(box, pages) {
  box.scrollBy(
    0,
    Math.max(-box.scrollHeight, Math.min(box.scrollHeight, 0.9 * pages * box.clientHeight)),
  );
}
