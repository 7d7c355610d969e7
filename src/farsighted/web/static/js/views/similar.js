// "More like this": an item's nearest neighbours, to label or correct in bulk.

import { post } from "../api.js";
import { clock } from "../clock.js";
import { busy, el, notice } from "../dom.js";
import { Shown, caption } from "../media.js";
import { sitting } from "../sitting.js";
import { present } from "../stage.js";
import { BrowseView } from "./browse.js";

export function showSimilar(card, from) {
  present(new SimilarView(card, from));
}

class SimilarView extends BrowseView {
  constructor(card, from) {
    super();
    Object.assign(this, { card, from });
    const example = ["image", "video"].includes(card.kind) && new Shown(card, "small").element;
    const title = el("div.row", {}, el("strong", {}, "More like"), example, caption(card));
    const back = el("button", { onclick: () => present(from) }, "Back", el("kbd", {}, "Esc"));
    this.element = el("div.view", {}, el("div.toolbar", {}, title, back), this.board.element);
  }

  async enter() {
    this.active = true;
    this.reset(busy("Looking for similar items"));
    try {
      const wish = { id: this.card.id, sitting: sitting.token, annotator: sitting.annotator };
      const cards = await post("similar", wish, { patient: true });
      if (!this.active) return;
      this.reset(!cards.length && notice("Nothing similar is free to label"));
      if (!cards.length) return;
      this.add(null, cards);
      clock.run(this.card.cost);
    } catch (error) {
      if (this.active) this.reset(notice("The search failed", error.message));
    }
  }

  similar() {
    if (this.board.cursor) showSimilar(this.board.cursor.card, this.from);
  }

  back() {
    if (!super.back()) present(this.from);
  }
}
