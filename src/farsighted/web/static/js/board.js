// Thumbnails in groups, with a cursor, a selection, and a close-up of the one under the cursor.

import { project } from "./api.js";
import { withClass } from "./classes.js";
import { closeUp } from "./closeup.js";
import { el, fill } from "./dom.js";
import { Shown, silentPreview } from "./media.js";

/** One item on the board, with the answer that it would get. */
export class Tile {
  action = "label";
  edited = false;

  /** `labels` is null while there is nothing to confirm. */
  constructor(card, labels, shown = new Shown(card, "small")) {
    Object.assign(this, { card, labels, shown });
    this.caption = el("div.caption");
    this.element = el("div.tile", { role: "option", title: card.id }, shown.element, this.caption);
  }

  set(action, labels = null) {
    Object.assign(this, { action, labels, edited: true });
  }
}

export class Board {
  tiles = [];
  cursor = null;
  #selected = new Set();
  #selectionUsed = false;
  #closeUp = null;
  #preview = null;
  #groups = el("div.groups", {
    role: "listbox",
    "aria-multiselectable": "true",
    "aria-label": "Items",
    tabindex: 0,
  });
  #footer = el("div.row.more");
  #scroller = el("div.scroller", {}, this.#groups, this.#footer);
  element = el(`div.board.of-${project.kind}`, {}, this.#scroller);

  constructor(onChange) {
    this.onChange = onChange;
  }

  /** The tiles that a key applies to. */
  get targets() {
    if (this.#selected.size && !this.#closeUp) return [...this.#selected];
    return this.cursor ? [this.cursor] : [];
  }

  get columns() {
    return Number(getComputedStyle(this.element).getPropertyValue("--columns"));
  }

  get closeUpOpen() {
    return this.#closeUp !== null;
  }

  /** The classes that every target has. */
  get marked() {
    const [first, ...rest] = this.targets;
    return (first?.labels ?? []).filter((name) =>
      rest.every((tile) => tile.labels?.includes(name)),
    );
  }

  /** Start afresh, with a message in place of tiles if one is given. */
  clear(message) {
    this.back();
    this.#preview?.remove();
    this.#selected.clear();
    [this.tiles, this.cursor] = [[], null];
    fill(this.#groups);
    this.setFooter(message);
    this.#scroller.scrollTop = 0;
  }

  setFooter(...children) {
    fill(this.#footer, ...children);
  }

  /** Add a group, or with no heading add to the last one. */
  add(heading, tiles) {
    if (heading || !this.#groups.lastChild) {
      const title = heading && el("h2", {}, heading);
      this.#groups.append(el("section.group", { role: "group" }, title, el("div.tiles")));
    }
    for (const tile of tiles) {
      tile.element.id = `tile-${this.tiles.push(tile)}`;
      tile.element.onclick = (event) => this.#click(tile, event);
      tile.element.ondblclick = () => this.closer();
      tile.element.onpointerenter = () => this.#play(tile);
      this.#groups.lastChild.lastChild.append(tile.element);
    }
    this.cursor ??= this.tiles[0];
    this.#changed();
  }

  /** Give the targets a class, or in a multi-label project toggle it. */
  choose(name) {
    const present = !this.marked.includes(name);
    for (const tile of this.targets) tile.set("label", withClass(tile.labels ?? [], name, present));
    this.#selectionUsed = true;
    this.#changed();
  }

  /** Finish with the targets: drop the selection or, if there is none, go to the next tile. */
  advance() {
    if (this.#selected.size && !this.#closeUp) this.#selected.clear();
    else this.goTo(this.#neighbour(1, 0));
    this.#changed();
  }

  move(dx, dy, selecting) {
    if (!this.cursor) return;
    const next = this.#neighbour(dx, dy);
    if (selecting || this.#selectionUsed) this.#select(selecting ? [this.cursor, next] : []);
    this.goTo(next);
  }

  goTo(tile) {
    if (!tile) return;
    this.cursor = tile;
    tile.element.scrollIntoView({ block: "nearest" });
    if (this.#closeUp) this.#openCloseUp();
    else this.#play(tile);
    this.#changed();
  }

  space() {
    if (this.#closeUp) this.#closeUp.shown.togglePlay();
    else if (this.cursor) this.#click(this.cursor, {});
  }

  selectAll() {
    this.#select(this.tiles);
    this.#changed();
  }

  closer() {
    if (this.#closeUp) this.back();
    else if (this.cursor) this.#openCloseUp();
    this.#changed();
  }

  /** Close the close-up, or else drop the selection. False if there was neither. */
  back() {
    if (!this.#closeUp && !this.#selected.size) return false;
    if (!this.#closeUp) this.#selected.clear();
    this.#closeUp?.close();
    this.#closeUp = null;
    this.#changed();
    return true;
  }

  /** Scroll on if the last tile is out of sight. False if it is in sight already. */
  revealMore() {
    const { top, height } = this.tiles.at(-1).element.getBoundingClientRect();
    const frame = this.#scroller.getBoundingClientRect();
    if (top + 0.6 * height <= frame.bottom) return false;
    this.#scroller.scrollBy(0, frame.height - height);
    return true;
  }

  #click(tile, { shiftKey }) {
    if (shiftKey) {
      const ends = [tile, this.cursor].map((end) => this.tiles.indexOf(end));
      this.#select(this.tiles.slice(Math.min(...ends), Math.max(...ends) + 1));
    } else if (this.#selectionUsed || !this.#selected.delete(tile)) this.#select([tile]);
    this.goTo(tile);
  }

  // A selection outlasts a class key, so that more can follow, but not the next click.
  #select(tiles) {
    if (this.#selectionUsed) this.#selected.clear();
    this.#selectionUsed = false;
    for (const tile of tiles) this.#selected.add(tile);
  }

  #neighbour(dx, dy) {
    if (dx) return this.tiles[this.tiles.indexOf(this.cursor) + dx] ?? this.cursor;
    const from = this.cursor.element.getBoundingClientRect();
    const gaps = this.tiles.map(({ element }) => {
      const { top, left } = element.getBoundingClientRect();
      const ahead = (top - from.top) * dy;
      return ahead > from.height / 2 ? 20 * ahead + Math.abs(left - from.left) : Infinity;
    });
    const least = Math.min(...gaps);
    return least < Infinity ? this.tiles[gaps.indexOf(least)] : this.cursor;
  }

  #openCloseUp() {
    this.#closeUp?.close();
    this.#closeUp = closeUp(this.cursor.card, () => this.back());
    this.element.append(this.#closeUp.element);
  }

  #play({ card, shown }) {
    if (card.kind !== "video" || shown.problem || shown.element.contains(this.#preview)) return;
    this.#preview?.removeAttribute("src");
    this.#preview?.load();
    this.#preview?.remove();
    this.#preview = shown.element.appendChild(silentPreview(card));
  }

  #changed() {
    for (const tile of this.tiles) {
      tile.element.ariaSelected = this.#selected.has(tile);
      tile.element.classList.toggle("cursor", tile === this.cursor);
    }
    this.#groups.setAttribute("aria-activedescendant", this.cursor?.element.id ?? "");
    this.onChange();
  }
}
