// A page of thumbnails grouped by suggestion: fix the wrong ones, confirm the rest at once.

import { answers } from "../answers.js";
import { connection } from "../api.js";
import { Tile } from "../board.js";
import { chip, chips, classes, spell } from "../classes.js";
import { clock } from "../clock.js";
import { el, fill } from "../dom.js";
import { drafts } from "../drafts.js";
import { count } from "../format.js";
import { panel } from "../panel.js";
import { queue } from "../queue.js";
import { Preloads, UsualViewer } from "../viewers/index.js";
import { huntMenu, interlude } from "./queued.js";
import { TiledView } from "./tiled.js";

const PAGE = UsualViewer.page;
// No suggestion is accepted that has been in sight for less than this.
const LEAST_LOOK_MS = 900;
const HELP = "Select the wrong ones and choose their class, then confirm the page.";

export class GridView extends TiledView {
  #interlude = null;
  #ahead = new Preloads("small");
  #timer = null;
  #headings = null;
  element = el(
    "div.view.floating",
    {},
    el("div.toolbar", {}, el("p.plain", {}, HELP), huntMenu()),
    this.board.element,
  );

  constructor() {
    super("grid");
    for (const source of [queue, connection]) source.watch(() => this.active && this.#follow());
    classes.watch(() => this.active && this.#followClasses());
  }

  enter() {
    this.active = true;
    this.#interlude = null;
    queue.want(2 * PAGE);
    const before = this.board.cursor?.card.key;
    this.#layOut();
    this.board.goTo(this.board.tiles.find(({ card }) => card.key === before));
  }

  leave() {
    this.active = false;
    this.board.back();
    queue.want(0);
  }

  answerOf({ card, viewer }) {
    const draft = drafts.get(card.key);
    if (viewer.problem) return draft?.action === "unsure" ? draft : { action: "skip", classes: [] };
    if (draft) return { ...draft, chosen: true };
    return card.suggestion && { action: "label", classes: card.suggestion };
  }

  choose(key) {
    answers.draft(this.name, this.withChoice(key));
    if (!classes.toggles(key)) this.board.advance();
  }

  setAside(action) {
    const tiles = this.board.targets.filter(({ viewer }) => viewer.loaded);
    answers.draft(
      this.name,
      tiles.map(({ card }) => [card, { action, classes: [] }]),
    );
    this.board.advance();
  }

  selectAll() {
    this.board.select(this.board.tiles);
  }

  // Nothing is confirmed unseen: Enter first closes the close-up, and scrolls through the page.
  confirm() {
    const tiles = this.#answerable();
    if (!tiles.length || this.board.closeUpOpen) return void this.board.back();
    if (this.#msToLook()) return;
    const unseen = tiles.find(({ seenAt }) => seenAt === null);
    if (unseen) return this.board.reveal(unseen);
    answers.give(
      this.name,
      tiles.map((tile) => ({ card: tile.card, ...this.answerOf(tile) })),
    );
    this.#layOut();
  }

  undo() {
    const keys = answers.undo(this.name);
    const tile = this.board.tiles.find(({ card }) => keys.includes(card.key));
    if (tile) this.board.goTo(tile);
    else if (keys.length) this.#layOut();
    else this.draw();
  }

  draw() {
    const { tiles, cursor } = this.board;
    for (const tile of tiles) fill(tile.caption, tileCaption(tile.card, this.answerOf(tile)));
    const answerable = this.#answerable();
    const fixed = tiles.filter(({ card }) => drafts.get(card.key)).length;
    const open = tiles.length - answerable.length;
    const summary = [fixed && `${fixed} set by you`, open && `${open} still to label`];
    const prompt = [
      el("h2", {}, count(tiles.length, "item")),
      summary.filter(Boolean).join(", ") || "All as suggested",
    ];
    const isInSight = answerable.every(({ seenAt }) => seenAt !== null);
    const wait = this.#msToLook();
    clearTimeout(this.#timer);
    if (wait) this.#timer = setTimeout(() => this.redraw(), wait + 1);
    clock.run(tiles.filter(({ viewer }) => viewer.visible).map(({ card }) => card));
    const text = isInSight ? `Confirm ${answerable.length}` : "Show the rest";
    panel.show({
      prompt: cursor ? prompt : [],
      confirm: answerable.length ? text : null,
      marked: this.marked,
      can: {
        confirm: !wait,
        skip: cursor,
        unsure: cursor,
        similar: cursor,
        undo: answers.canUndo(this.name),
      },
    });
  }

  #answerable() {
    return this.board.tiles.filter((tile) => tile.viewer.loaded && this.answerOf(tile));
  }

  #msToLook() {
    const accepted = this.#answerable().filter((tile) => !this.answerOf(tile).chosen);
    const latest = Math.max(...accepted.map(({ seenAt }) => seenAt ?? -Infinity));
    return Math.max(0, latest + LEAST_LOOK_MS - performance.now());
  }

  // The page stays as it is, unless some of it has gone or has become a spot check.
  #follow() {
    const cards = this.board.tiles.map(({ card }) => card);
    const isSame = (card) => queue.get(card.key)?.audit === card.audit;
    if (cards.length && cards.every(isSame)) this.#preload();
    else this.#layOut();
  }

  // A new class changes no heading, and must not cost the selection that it is meant for.
  #followClasses() {
    const cards = this.board.tiles.map(({ card }) => card);
    if (headings(cards) !== this.#headings) this.#layOut(cards.map(({ key }) => key));
  }

  /** Lay out the next page, or these items again. */
  #layOut(keys = []) {
    const again = keys.map((key) => queue.get(key)).filter(Boolean);
    const cards = again.length ? again : queue.cards.slice(0, PAGE);
    const isBegun = again.length || cards.some((card) => card.undone || drafts.get(card.key));
    const isFilling = cards.length < PAGE && queue.state === "choosing" && !connection.problem;
    const isEmpty = !cards.length || (isFilling && !isBegun);
    queue.show(isEmpty ? [] : cards);
    if (isEmpty) this.#showInterlude();
    else {
      [this.#interlude, this.#headings] = [null, headings(cards)];
      this.board.clear();
      const tile = (card) => new Tile(card, this.#ahead.of(card));
      const groups = packed(bySuggestion(cards), this.board.columns);
      this.board.add(groups.map((group) => [heading(group), group.map(tile)]));
    }
    this.#preload();
  }

  #showInterlude() {
    const { key, draw } = interlude();
    if (key !== this.#interlude) this.board.clear(draw());
    this.#interlude = key;
    this.draw();
  }

  #preload() {
    const shown = this.board.tiles.map(({ card }) => card);
    this.#ahead.keep([...shown, ...queue.cards.slice(0, 2 * PAGE)]);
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

const headings = (cards) =>
  String(cards.map(({ suggestion }) => `${suggestion} ${spell(suggestion)}`).sort());

function heading([{ suggestion }]) {
  if (!suggestion) return el("span.aside", {}, "No suggestion");
  return chip(spell(suggestion), suggestion[0]);
}

function tileCaption(card, answer) {
  if (!answer) return el("span.aside", {}, card.audit ? "spot check" : "to label");
  if (answer.action !== "label") return el("span.aside", {}, answer.action);
  return answer.chosen && chips(answer.classes);
}
