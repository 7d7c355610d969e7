// A page of thumbnails grouped by suggestion: fix the wrong ones, confirm the rest at once.

import { project } from "../api.js";
import { Tile } from "../board.js";
import { chips, classes } from "../classes.js";
import { clock } from "../clock.js";
import { el, fill } from "../dom.js";
import { count } from "../format.js";
import { Preloads } from "../media.js";
import { panel } from "../panel.js";
import { queue } from "../queue.js";
import { huntMenu, interlude } from "./dealing.js";
import { showSimilar } from "./similar.js";
import { TiledView, shareOut } from "./tiled.js";

const PAGE = { text: 12, video: 12 }[project.kind] ?? 24;
const HELP = "Select the wrong ones and choose their class, then confirm the page.";

export class GridView extends TiledView {
  #interlude = null;
  #ahead = new Preloads("small");
  #edits = [];
  #startedAt = 0;
  #worked = 0;
  element = el(
    "div.view.floating",
    {},
    el("div.toolbar", {}, el("p.plain", {}, HELP), huntMenu()),
    this.board.element,
  );

  constructor() {
    super();
    queue.watch(() => this.active && this.#followQueue());
  }

  enter() {
    this.active = true;
    this.#interlude = null;
    queue.want(2 * PAGE);
    this.#followQueue();
    if (this.board.cursor) this.#startClock();
    this.draw();
  }

  leave() {
    this.#worked += clock.read() - this.#startedAt;
    this.active = false;
    this.board.back();
    queue.want(0);
  }

  choose(name) {
    this.#remember();
    this.board.choose(name);
    if (!project.multilabel) this.board.advance();
  }

  setAside(action) {
    this.#remember();
    for (const tile of this.board.targets) tile.set(action);
    this.board.advance();
  }

  confirm() {
    const tiles = this.#answerable();
    // Nothing is confirmed unseen: Enter first closes the close-up, and scrolls to the end.
    if (!tiles.length || this.board.closeUpOpen) return void this.board.back();
    if (this.board.revealMore()) return;
    const entries = tiles.map(({ card, action, labels }) => ({
      card,
      action,
      labels: labels ?? [],
    }));
    queue.answer(shareOut(this.#worked + clock.read() - this.#startedAt, entries));
    this.#deal([]);
  }

  undo() {
    const edit = this.#edits.pop();
    if (edit) {
      for (const [tile, before] of edit) Object.assign(tile, before);
      this.board.goTo(edit[0][0]);
    } else if (queue.steps.length) this.#deal(queue.undo());
  }

  similar() {
    if (this.board.cursor) showSimilar(this.board.cursor.card, this);
  }

  draw() {
    const { tiles, cursor, marked } = this.board;
    for (const tile of tiles) {
      tile.element.classList.toggle("edited", tile.edited);
      fill(tile.caption, tileCaption(tile));
    }
    const ready = this.#answerable().length;
    const fixed = tiles.filter((tile) => tile.edited).length;
    const open = tiles.length - ready;
    const summary = [fixed && `${fixed} set by you`, open && `${open} still to label`].filter(
      Boolean,
    );
    const prompt = [
      el("h2", {}, count(tiles.length, "item")),
      summary.join(", ") || "All as suggested",
    ];
    panel.show({
      prompt: cursor ? prompt : [],
      confirm: ready ? `Confirm ${ready}` : null,
      marked,
      can: {
        skip: cursor,
        unsure: cursor,
        similar: cursor,
        undo: this.#edits.length + queue.steps.length,
      },
    });
  }

  #answerable() {
    const seen = ({ shown }) => shown.loaded && !shown.problem;
    return this.board.tiles.filter((tile) => tile.edited || (tile.labels && seen(tile)));
  }

  #remember() {
    const before = ({ action, labels, edited }) => ({ action, labels, edited });
    if (this.board.cursor) this.#edits.push(this.board.targets.map((tile) => [tile, before(tile)]));
  }

  // The page stays as it is, unless some of it was answered elsewhere or failed to arrive.
  #followQueue() {
    const { tiles } = this.board;
    const stale = ({ card, shown }) => shown.worthRetrying || !queue.holds(card.id);
    if (!tiles.length || tiles.some(stale)) this.#deal(tiles.filter((tile) => tile.edited));
    else this.#preload();
  }

  /** Lay out the next page. Items among `earlier` come back with the answers they had. */
  #deal(earlier) {
    const cards = queue.cards.slice(0, PAGE);
    const filling = cards.length < PAGE && queue.state === "choosing" && !earlier.length;
    clock.stop();
    this.#edits = [];
    this.#preload();
    if (!cards.length || filling) return this.#showInterlude();
    this.#interlude = null;
    this.board.clear();
    for (const group of packed(bySuggestion(cards), this.board.columns)) {
      const tiles = group.map((card) => this.#tile(card, earlier));
      this.board.add(heading(group), tiles);
    }
    this.#worked = 0;
    this.#startClock();
  }

  #tile(card, earlier) {
    const tile = new Tile(card, card.suggestion, this.#ahead.of(card));
    const { action, labels } = earlier.find((entry) => entry.card.id === card.id) ?? tile;
    if (action !== "label") tile.set(action);
    else if (JSON.stringify(labels) !== JSON.stringify(tile.labels)) tile.set(action, labels);
    const skipIfBroken = () => tile.shown.problem && !tile.shown.offline && tile.set("skip");
    if (tile.shown.loaded) skipIfBroken();
    else tile.shown.ready.then(skipIfBroken).then(() => this.active && this.draw());
    return tile;
  }

  #showInterlude() {
    const { key, draw } = interlude();
    if (key !== this.#interlude) this.board.clear(draw());
    this.#interlude = key;
    this.draw();
  }

  #startClock() {
    clock.run(Math.max(...this.board.tiles.map(({ card }) => card.cost)));
    this.#startedAt = clock.read();
  }

  #preload() {
    this.#ahead.keep(queue.cards.slice(0, 2 * PAGE));
  }
}

/** Those with no suggestion first, then the largest groups; within each, the surest first. */
function bySuggestion(cards) {
  const groups = new Map();
  for (const card of [...cards].sort((a, b) => b.confidence - a.confidence)) {
    const key = JSON.stringify(card.suggestion);
    groups.set(key, [...(groups.get(key) ?? []), card]);
  }
  const rank = (group) => (group[0].suggestion ? group.length : PAGE + 1);
  return [...groups.values()].sort((a, b) => rank(b) - rank(a));
}

/** The same groups, reordered so that small ones fill the ends of rows. */
function packed(groups, columns) {
  const rows = [];
  for (const group of groups) {
    const row = rows.find((row) => row.flat().length + group.length <= columns);
    if (row) row.push(group);
    else rows.push([group]);
  }
  return rows.flat();
}

function heading(group) {
  const { suggestion } = group[0];
  const name = suggestion ? suggestion.join(", ") || "none" : "No suggestion";
  const hue = suggestion?.length ? classes.hue(suggestion[0]) : null;
  return el(hue === null ? "span.aside" : "span.chip", { "--hue": hue, title: name }, name);
}

function tileCaption({ card, action, labels, edited }) {
  if (action !== "label") return el("span.aside", {}, action);
  if (edited) return chips(labels);
  return !labels && el("span.aside", {}, card.audit ? "spot check" : "to label");
}
