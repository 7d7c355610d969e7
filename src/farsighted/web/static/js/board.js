// Thumbnails in groups, with a cursor, a selection, and a close-up of the one under the cursor.

import { closeUp } from "./closeup.js";
import { el, fill } from "./dom.js";
import { UsualViewer, viewerFor } from "./viewers/index.js";
import { scrollPages } from "./viewers/viewer.js";

const SHARE_IN_SIGHT = 0.6;

/** One item on the board. It holds no answer: unconfirmed ones are drafts. */
export class Tile {
  /** When it was first loaded and in sight. */
  seenAt = null;

  constructor(card, viewer = viewerFor(card, "small")) {
    Object.assign(this, { card, viewer });
    this.caption = el("div.caption");
    this.element = el("div.tile", { role: "option", title: card.id }, viewer.element, this.caption);
  }
}

export class Board {
  tiles = [];
  cursor = null;
  #selected = new Set();
  #selectionUsed = false;
  #closeUp = null;
  #previewed = null;
  #groups = el("div.groups", {
    role: "listbox",
    "aria-multiselectable": "true",
    "aria-label": "Items",
    tabindex: 0,
  });
  #footer = el("div.row.more");
  #scroller = el("div.scroller", { onscroll: () => this.#noteSeen() }, this.#groups, this.#footer);
  element = el("div.board", { "data-wide": UsualViewer.wide }, this.#scroller);

  constructor(onChange) {
    this.onChange = onChange;
    new ResizeObserver(() => this.#noteSeen()).observe(this.#scroller);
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

  /** Start afresh, with a message in place of tiles if one is given. */
  clear(message) {
    this.#closeUp?.close();
    this.#closeUp = null;
    this.#play(null);
    this.#selected.clear();
    [this.tiles, this.cursor] = [[], null];
    fill(this.#groups);
    this.setFooter(message);
    this.#scroller.scrollTop = 0;
  }

  setFooter(...children) {
    fill(this.#footer, ...children);
  }

  /** Add pairs of a heading and its tiles. Those with no heading join the last group. */
  add(groups) {
    for (const [heading, tiles] of groups) this.#addGroup(heading, tiles);
    this.cursor ??= this.tiles[0] ?? null;
    this.#changed();
  }

  #addGroup(heading, tiles) {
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
      if (!tile.viewer.loaded) tile.viewer.ready.then(() => this.#changed());
    }
  }

  /** Say that the selection has been given a class. */
  useSelection() {
    this.#selectionUsed = true;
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
    if (this.#closeUp) this.#closeUp.viewer.togglePlay();
    else if (this.cursor) this.#click(this.cursor, {});
  }

  select(tiles) {
    this.#select(tiles);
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

  scroll(pages) {
    if (this.#closeUp) this.#closeUp.viewer.scroll(pages);
    else scrollPages(this.#scroller, pages);
  }

  /** Bring a tile to the top, with its heading. */
  reveal(tile) {
    tile.element.scrollIntoView({ block: "start" });
    this.#noteSeen();
  }

  #noteSeen() {
    if (this.#findSeen()) this.onChange();
  }

  #findSeen() {
    const frame = this.#scroller.getBoundingClientRect();
    const inSight = (tile) => {
      if (this.#closeUp) return tile === this.cursor;
      const { top, bottom, height } = tile.element.getBoundingClientRect();
      const shown = Math.min(bottom, frame.bottom) - Math.max(top, frame.top);
      return shown > SHARE_IN_SIGHT * Math.min(height, frame.height);
    };
    const fresh = this.tiles.filter((t) => t.seenAt === null && t.viewer.loaded && inSight(t));
    for (const tile of fresh) tile.seenAt = performance.now();
    return fresh.length > 0;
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
    if (!this.cursor) return null;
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

  #play(tile) {
    if (tile !== this.#previewed) this.#previewed?.viewer.preview(false);
    this.#previewed = tile;
    tile?.viewer.preview(true);
  }

  #changed() {
    for (const tile of this.tiles) {
      tile.element.ariaSelected = this.#selected.has(tile);
      tile.element.classList.toggle("cursor", tile === this.cursor);
    }
    this.#groups.setAttribute("aria-activedescendant", this.cursor?.element.id ?? "");
    this.#findSeen();
    this.onChange();
  }
}
