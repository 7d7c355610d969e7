// The keys that work alike in every view made of a board.

import { answers } from "../answers.js";
import { Board } from "../board.js";
import { NONE, classes, withClass } from "../classes.js";
import { toast } from "../dom.js";
import { drafts } from "../drafts.js";
import { count } from "../format.js";
import { go } from "../stage.js";

/** A subclass gives `answerOf(tile)`, the { action, classes } that confirming would record. */
export class TiledView {
  board = new Board(() => this.redraw());
  active = false;

  constructor(name) {
    this.name = name;
    drafts.watch(() => this.redraw());
    classes.watch(() => this.redraw());
  }

  redraw() {
    if (this.active) this.draw();
  }

  get subject() {
    return this.board.cursor;
  }

  /** The classes that every target has. */
  get marked() {
    const labels = this.board.targets.map((tile) => this.#labelsOf(tile));
    if (labels.length && labels.every((own) => own?.length === 0)) return [NONE.key];
    return (labels[0] ?? []).filter((key) => labels.every((own) => own?.includes(key)));
  }

  /** Each target that can be judged, with its labels once this class is chosen. */
  withChoice(key) {
    const { targets } = this.board;
    const visible = targets.filter(({ viewer }) => viewer.visible);
    const unseen = targets.length - visible.length;
    if (unseen) toast(`Left out ${count(unseen, "item")} that cannot be seen.`);
    const present = !visible.every((tile) => this.#labelsOf(tile)?.includes(key));
    this.board.useSelection();
    return visible.map((tile) => [
      tile.card,
      { action: "label", classes: withClass(this.#labelsOf(tile) ?? [], key, present) },
    ]);
  }

  undo() {
    const keys = answers.undo(this.name);
    this.board.goTo(this.board.tiles.find(({ card }) => keys.includes(card.key)));
    this.redraw();
  }

  similar() {
    if (this.board.cursor) go("similar", this.board.cursor.card.key);
  }

  skip() {
    this.setAside("skip");
  }

  unsure() {
    this.setAside("unsure");
  }

  move(dx, dy, selecting) {
    this.board.move(dx, dy, selecting);
  }

  scroll(pages) {
    this.board.scroll(pages);
  }

  space() {
    this.board.space();
  }

  closer() {
    this.board.closer();
  }

  back() {
    return this.board.back();
  }

  #labelsOf(tile) {
    const answer = this.answerOf(tile);
    return answer?.action === "label" ? answer.classes : null;
  }
}
