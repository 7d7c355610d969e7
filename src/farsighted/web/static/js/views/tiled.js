// The keys that work alike in every view made of a board.

import { Board } from "../board.js";

export class TiledView {
  board = new Board(() => this.active && this.draw());
  active = false;

  get subject() {
    return this.board.cursor;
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

  space() {
    this.board.space();
  }

  selectAll() {
    this.board.selectAll();
  }

  closer() {
    this.board.closer();
  }

  back() {
    return this.board.back();
  }
}

/** Divide the seconds spent on several items between them, in proportion to their costs. */
export function shareOut(seconds, entries) {
  const total = entries.reduce((sum, { card }) => sum + card.cost, 0);
  return entries.map((entry) => ({
    ...entry,
    seconds: (Math.max(0, seconds) * entry.card.cost) / total,
  }));
}
