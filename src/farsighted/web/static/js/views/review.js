// Checking what has been labelled and predicted, the most doubtful first.

import { project } from "../api.js";
import { ClassMenu } from "../classes.js";
import { $, el, fill, notice } from "../dom.js";
import { number } from "../format.js";
import { BrowseView } from "./browse.js";

// Each list's title, and what to say when it is empty.
const LISTS = {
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
  overrulesFreely = true;
  #list = "doubtful";
  #offset = 0;
  #reason = null;
  #total = el("span.plain");
  #class = new ClassMenu("Class", () => this.active && this.#open(this.#list));
  #tabs = Object.entries(LISTS).map(([name, [title]]) => {
    const onclick = () => {
      $("main").focus();
      this.#open(name);
    };
    return el("button", { name, onclick }, title);
  });
  element = el(
    "div.view",
    {},
    el(
      "div.toolbar.wraps",
      {},
      el("div.segments", {}, this.#tabs),
      this.#class.element,
      this.#total,
    ),
    this.board.element,
  );

  constructor() {
    super("review");
  }

  enter(list, previous) {
    super.enter();
    if (previous?.name === "similar" && this.board.cursor) this.board.goTo(this.board.cursor);
    else this.#open(Object.hasOwn(LISTS, list) ? list : this.#list);
  }

  #open(list) {
    [this.#list, this.#offset, this.#reason] = [list, 0, null];
    for (const tab of this.#tabs) tab.ariaPressed = tab.name === list;
    this.#class.element.hidden = !["labelled", "predicted"].includes(list);
    fill(this.#total);
    this.reset();
    this.#loadMore();
  }

  #loadMore() {
    const of_class = this.#class.element.hidden ? null : this.#class.value;
    const query = { name: this.#list, of_class, offset: this.#offset };
    this.load("review", query, (page) => this.#show(page));
  }

  #show({ cards, total, next }) {
    const known = new Set(this.board.tiles.map(({ card }) => card.key));
    const fresh = cards.filter(({ key }) => !known.has(key));
    const reasons = [...new Set(fresh.map((card) => card.reason))];
    this.add(
      reasons.map((reason) => [
        reason !== this.#reason && REASONS[reason],
        fresh.filter((card) => card.reason === reason),
      ]),
    );
    [this.#offset, this.#reason] = [next, reasons.at(-1) ?? this.#reason];
    const shown = this.board.tiles.length;
    const isPartial = this.#list === "predicted" && project.pending > 0;
    fill(
      this.#total,
      shown > 0 && `${number(shown)} of ${number(total - next + shown)}`,
      isPartial && ` (${number(project.pending)} not embedded yet)`,
    );
    const more = () => {
      $("main").focus();
      this.#loadMore();
    };
    this.board.setFooter(
      next < total && el("button", { onclick: more }, "Show more"),
      next >= total && !shown && notice("Nothing here", LISTS[this.#list][1]),
    );
  }
}
