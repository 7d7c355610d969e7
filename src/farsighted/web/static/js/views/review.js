// Checking what has been labelled and predicted, the most doubtful first.

import { post } from "../api.js";
import { classes } from "../classes.js";
import { $, busy, el, fill, notice } from "../dom.js";
import { number } from "../format.js";
import { BrowseView } from "./browse.js";
import { showSimilar } from "./similar.js";

// Each listing's name, and what to say when it is empty.
const LISTINGS = {
  doubtful: ["Check first", "There are no disagreements, unsure items or likely mistakes."],
  labelled: ["By label", "No item has this label yet."],
  predicted: ["By prediction", "No unlabelled item is predicted to be this."],
  skipped: ["Skipped", "No item has been skipped."],
};
const REASONS = {
  disagreement: "Disagreements",
  unsure: "Marked unsure",
  mistake: "Likely mistakes",
};

export class ReviewView extends BrowseView {
  #listing = "doubtful";
  #offset = 0;
  #reason = null;
  #request = 0;
  #returning = false;
  #total = el("span.plain");
  #class = el("select", { "aria-label": "Class", onchange: () => this.#open(this.#listing) });
  #tabs = Object.entries(LISTINGS).map(([listing, [name]]) =>
    el("button", { name: listing, onclick: () => this.#open(listing) }, name),
  );
  element = el(
    "div.view",
    {},
    el(
      "div.toolbar",
      {},
      el("div.row", {}, el("div.segments", {}, this.#tabs), this.#class),
      this.#total,
    ),
    this.board.element,
  );

  enter() {
    this.active = true;
    const chosen = this.#class.value;
    const option = (name) => el("option", { value: name, selected: name === chosen }, name);
    fill(this.#class, el("option", { value: "" }, "all classes"), classes.names.map(option));
    if (this.#returning) this.board.goTo(this.board.cursor);
    else this.#open(this.#listing);
    this.#returning = false;
  }

  similar() {
    if (!this.board.cursor) return;
    this.#returning = true;
    showSimilar(this.board.cursor.card, this);
  }

  #open(listing) {
    [this.#listing, this.#offset, this.#reason] = [listing, 0, null];
    for (const tab of this.#tabs) tab.ariaPressed = tab.name === listing;
    this.#class.hidden = !["labelled", "predicted"].includes(listing);
    fill(this.#total);
    this.reset();
    this.#loadMore();
  }

  async #loadMore() {
    const request = ++this.#request;
    const name = (!this.#class.hidden && this.#class.value) || null;
    $("main").focus();
    this.board.setFooter(busy("Loading"));
    try {
      const wish = { listing: this.#listing, name, offset: this.#offset };
      const page = await post("review", wish, { patient: true });
      if (request === this.#request) this.#show(page);
    } catch (error) {
      if (request === this.#request) this.board.setFooter(notice("Not loaded", error.message));
    }
  }

  #show({ cards, total, next }) {
    const known = new Set(this.board.tiles.map(({ card }) => card.id));
    const fresh = cards.filter(({ id }) => !known.has(id));
    for (const reason of new Set(fresh.map((card) => card.reason))) {
      const heading = reason !== this.#reason && REASONS[reason];
      this.add(
        heading,
        fresh.filter((card) => card.reason === reason),
      );
      this.#reason = reason;
    }
    this.#offset = next;
    fill(this.#total, total > 0 && `${number(this.board.tiles.length)} of ${number(total)}`);
    this.board.setFooter(
      next < total && el("button", { onclick: () => this.#loadMore() }, "Show more"),
      !total && notice("Nothing here", LISTINGS[this.#listing][1]),
    );
  }
}
