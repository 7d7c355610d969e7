// Boards for labelling in bulk: an item's neighbours, a search by words, and unconfirmed work.

import { project } from "../api.js";
import { $, el, fill, notice } from "../dom.js";
import { drafts } from "../drafts.js";
import { go } from "../stage.js";
import { caption } from "../viewers/index.js";
import { BrowseView } from "./browse.js";

/** A list that is reached from another view, and leads back to it. */
class SideList extends BrowseView {
  title = el("div.row");

  constructor(name, goBack, ...buttons) {
    super(name);
    this.goBack = goBack;
    const back = el("button", { onclick: goBack }, "Back", el("kbd", {}, "Esc"));
    const bar = el("div.toolbar", {}, this.title, el("div.row.fixed", {}, buttons, back));
    this.element = el("div.view", {}, bar, this.board.element);
  }

  back() {
    if (!super.back()) this.goBack();
  }
}

export class SimilarView extends SideList {
  constructor(goBack) {
    super("similar", goBack);
  }

  enter(key) {
    super.enter();
    fill(this.title, el("strong", {}, "More like this"));
    this.reset();
    this.load("similar", { key }, ({ cards }) => {
      fill(this.title, el("strong", {}, "More like"), caption(cards[0]));
      this.add([[null, cards]]);
      this.board.tiles[0].element.classList.add("example");
    });
  }
}

export class UnconfirmedView extends SideList {
  constructor(goBack) {
    const discard = el("button", {}, "Discard all");
    super("unconfirmed", goBack, discard);
    discard.onclick = () => {
      drafts.remove(drafts.keys());
      goBack();
    };
    fill(this.title, el("strong", {}, "Chosen, and not confirmed"));
  }

  enter() {
    super.enter();
    this.reset();
    const keys = drafts.keys();
    this.load("cards", { keys }, ({ cards }) => {
      drafts.remove(keys.filter((key) => !cards.some((card) => card.key === key)));
      const isLate = (card) => Boolean(drafts.get(card.key)?.overtaken);
      this.add([
        ["Someone else got there first", cards.filter(isLate)],
        ["Waiting for you to confirm", cards.filter((card) => !isLate(card))],
      ]);
      if (!cards.length) this.board.setFooter(notice("Everything is confirmed"));
    });
  }
}

export class SearchView extends BrowseView {
  #phrase = el("input", {
    type: "search",
    "aria-label": "Search by words",
    placeholder: project.viewer === "text" ? "What it is about" : "What it shows",
    maxlength: 1000,
  });
  #searched = "";
  element = el(
    "div.view",
    {},
    el(
      "form.toolbar.words",
      { onsubmit: (event) => this.#submit(event) },
      this.#phrase,
      el("button", {}, "Search"),
    ),
    this.board.element,
  );

  constructor() {
    super("search");
  }

  enter(phrase, previous) {
    super.enter();
    if (!phrase && previous?.name === "similar" && this.board.cursor) return this.draw();
    this.#phrase.value = this.#searched = phrase || this.#searched;
    if (!this.#searched) {
      this.reset(
        notice("Search by words", "Describe what you are after, and label what comes up."),
      );
      return this.#phrase.focus();
    }
    this.reset();
    this.load("search", { phrase: this.#searched }, ({ cards }) => {
      this.add([[null, cards]]);
      if (!cards.length) this.board.setFooter(notice("Nothing was found that is free to label"));
    });
  }

  #submit(event) {
    event.preventDefault();
    if (!this.#phrase.value.trim()) return;
    $("main").focus();
    go("search", this.#phrase.value.trim());
  }
}
