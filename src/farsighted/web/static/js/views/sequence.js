// The strip of an item's sequence, under the item in Single.

import { persist } from "../api.js";
import { chips, fetchCards } from "../classes.js";
import { $, el, fill } from "../dom.js";
import { outbox } from "../outbox.js";
import { session } from "../session.js";
import { Preloads } from "../viewers/index.js";

export class SequenceStrip {
  /** The sequence's cards in order; none for an item alone. */
  frames = [];
  loading = false;
  #card = null;
  #thumbnails = new Preloads("small");
  #list = el("ol.frames", { "aria-label": "Sequence" });
  #whole = el("input", { type: "checkbox", onchange: () => this.toggle() });
  #wholeText = el("span");
  element = el(
    "div.sequence",
    { hidden: true },
    this.#list,
    el("label.row", {}, this.#whole, this.#wholeText, el("kbd", { "aria-hidden": "true" }, "*")),
  );

  constructor(onChange, onPick) {
    Object.assign(this, { onChange, onPick });
  }

  /** The frames that a label for the whole sequence goes to: unlabelled, and there to be seen. */
  get open() {
    const isOpen = (card) => !card.labels && !card.tied && !card.second_opinion;
    return this.frames.filter((card) => isOpen(card) && this.#thumbnails.of(card).visible);
  }

  async show(card) {
    [this.#card, this.frames, this.loading] = [card, [], Boolean(card?.sequence)];
    // The strip keeps its room from item to item, so that the picture does not jump.
    if (card) this.element.hidden = !card.sequence;
    this.#thumbnails.keep([]);
    if (!this.loading) return;
    const isWanted = () => card === this.#card;
    const query = { key: card.key, annotator: session.annotator };
    await outbox.flush();
    const reply = await persist(() => fetchCards("sequence", query), isWanted).catch(() => null);
    if (!isWanted()) return;
    this.frames = (reply?.cards ?? []).map((frame) => (frame.key === card.key ? card : frame));
    this.onChange();
    await Promise.all(this.frames.map((frame) => this.#thumbnails.of(frame).ready));
    if (!isWanted()) return;
    this.loading = false;
    this.onChange();
  }

  toggle() {
    session.update({ wholeSequence: !session.wholeSequence });
    $("main").focus();
    this.onChange();
  }

  draw(current) {
    const frame = (card) =>
      el(
        "li",
        { title: card.id, "aria-current": card === current, onclick: () => this.onPick(card) },
        this.#thumbnails.of(card).element,
        el("div.caption", {}, card.labels && chips(card.labels)),
      );
    fill(this.#list, this.frames.map(frame));
    this.#list.classList.toggle("long", this.frames.length > 12);
    this.#whole.checked = session.wholeSequence;
    const open = this.open.length;
    fill(this.#wholeText, open > 1 ? `Label all ${open}` : "Label the whole sequence");
  }
}
