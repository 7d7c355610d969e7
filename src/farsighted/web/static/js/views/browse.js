// A board whose answers are saved as they are given: the base of Review and the other lists.

import { answers } from "../answers.js";
import { persist } from "../api.js";
import { Tile } from "../board.js";
import {
  chip,
  chips,
  classes,
  fetchCards,
  inPresentClasses,
  sameLabels,
  spell,
} from "../classes.js";
import { LIST, clock } from "../clock.js";
import { $, ask, busy, el, fill, notice, toast } from "../dom.js";
import { drafts } from "../drafts.js";
import { chance, count, number } from "../format.js";
import { outbox } from "../outbox.js";
import { panel } from "../panel.js";
import { session } from "../session.js";
import { TiledView } from "./tiled.js";

// Enter moves on to the next tile, which a second Enter this soon would answer unseen.
const LEAST_LOOK_MS = 250;

const isLabelled = (card) => Boolean(card.labels || card.tied);

export class BrowseView extends TiledView {
  /** Whether changing several people's labels at once is what the view is for. */
  overrulesFreely = false;
  #request = 0;
  #savedAt = -Infinity;

  constructor(name) {
    super(name);
    answers.watch((changes) => this.#follow(changes));
    outbox.watch(() => this.#followSaving());
    classes.watch(() => {
      for (const tile of this.board.tiles) tile.card = inPresentClasses(tile.card);
      this.redraw();
    });
  }

  enter() {
    this.active = true;
  }

  leave() {
    this.active = false;
    this.board.back();
    clock.forgiveList();
  }

  /** Empty the board, for a new list. */
  reset(message) {
    this.#request += 1;
    for (const { viewer } of this.board.tiles) viewer.discard();
    this.board.clear(message);
    this.draw();
  }

  /** Ask for more cards once every answer is in, and pass the reply on if it is still wanted. */
  async load(path, body, show) {
    const request = ++this.#request;
    const isWanted = () => request === this.#request && this.active;
    this.board.setFooter(busy("Loading"));
    try {
      await outbox.flush();
      const query = { ...body, annotator: session.annotator };
      const reply = await persist(() => fetchCards(path, query, { patient: true }), isWanted);
      if (request !== this.#request) return;
      this.board.setFooter();
      show(reply);
    } catch (error) {
      if (request === this.#request) this.board.setFooter(notice("Not loaded", error.message));
    }
  }

  /** Add pairs of a heading and its cards. */
  add(groups) {
    const filled = groups.filter(([, cards]) => cards.length);
    this.board.add(filled.map(([heading, cards]) => [heading, cards.map((c) => new Tile(c))]));
  }

  answerOf({ card }) {
    const [draft, labels] = [drafts.get(card.key), card.labels ?? card.suggestion];
    return draft ? { ...draft, chosen: true } : labels && { action: "label", classes: labels };
  }

  choose(key) {
    const pairs = this.withChoice(key);
    if (classes.toggles(key)) answers.draft(this.name, pairs);
    else this.#save(pairs.map(([card, answer]) => ({ card, ...answer, chosen: true })));
  }

  confirm() {
    if (performance.now() - this.#savedAt < LEAST_LOOK_MS) return;
    this.#save(this.#confirmable().map((tile) => ({ card: tile.card, ...this.answerOf(tile) })));
  }

  setAside(action) {
    this.#save(this.#unlabelled().map(({ card }) => ({ card, action })));
  }

  // What is chosen here is saved at once, so it must have been on screen.
  selectAll() {
    const seen = this.board.tiles.filter(({ seenAt }) => seenAt !== null);
    const rest = this.board.tiles.length - seen.length;
    if (rest) toast(`Selected the ${number(seen.length)} that you have seen. Scroll for the rest.`);
    this.board.select(seen);
  }

  draw() {
    const { tiles, targets, cursor } = this.board;
    for (const tile of tiles) {
      fill(tile.caption, tileCaption(tile.card));
      if (tile.token) tile.element.dataset.state = outbox.stateOf(tile.token);
    }
    clock.run(
      tiles.filter(({ viewer }) => viewer.visible).map(({ card }) => card),
      LIST,
    );
    const open = this.#unlabelled().length;
    const several = [el("h2", {}, count(targets.length, "item")), "Choose their class."];
    panel.show({
      prompt: targets.length > 1 ? several : targets.flatMap(prompt),
      confirm: this.#confirmText(),
      marked: this.marked,
      suggested: targets.length === 1 ? (targets[0].card.suggestion ?? []) : [],
      can: {
        confirm: true,
        skip: open,
        unsure: open,
        similar: cursor,
        undo: answers.canUndo(this.name),
      },
    });
  }

  #confirmable() {
    return this.board.targets.filter((tile) => tile.viewer.visible && this.answerOf(tile));
  }

  #confirmText() {
    const tiles = this.#confirmable();
    if (tiles.length !== 1) return tiles.length ? `Confirm ${tiles.length}` : null;
    const { action, classes, chosen } = this.answerOf(tiles[0]);
    const verb = chosen ? "Save" : tiles[0].card.labels ? "Keep" : "Accept";
    return `${verb} ${action === "label" ? spell(classes) : action}`;
  }

  #unlabelled() {
    return this.board.targets.filter(({ card, viewer }) => viewer.loaded && !isLabelled(card));
  }

  async #save(entries) {
    if (!this.overrulesFreely && entries.length) {
      // Agreeing with a label in passing must not make it a review, which would stand for good.
      const agrees = ({ card, classes }) => sameLabels(card.labels, classes);
      drafts.remove(entries.filter(agrees).map(({ card }) => card.key));
      const isBulk = entries.length > 1;
      entries = entries.filter((entry) => !agrees(entry));
      if (isBulk && entries.some(({ card }) => isLabelled(card))) {
        entries = await askToOverrule(entries);
        if (!entries) return;
      }
    } else if (!entries.length) return;
    if (entries.length) answers.give(this.name, entries);
    this.#savedAt = performance.now();
    this.board.advance();
  }

  // Answers given in any view change the tiles here, so that none is left out of date.
  #follow(changes) {
    const byKey = new Map(changes.map((change) => [change.card.key, change]));
    for (const tile of this.board.tiles) {
      const { card, token } = byKey.get(tile.card.key) ?? {};
      if (card) this.#restate(Object.assign(tile, { token }), card);
    }
  }

  async #followSaving() {
    this.redraw();
    const isRefused = ({ token }) => token && outbox.stateOf(token) === "refused";
    const tiles = this.board.tiles.filter((tile) => isRefused(tile) && tile.refused !== tile.token);
    if (!tiles.length) return;
    for (const tile of tiles) tile.refused = tile.token;
    const query = { keys: tiles.map(({ card }) => card.key), annotator: session.annotator };
    const { cards } = await persist(() => fetchCards("cards", query));
    for (const card of cards) {
      const tile = tiles.find((one) => one.card.key === card.key);
      this.#restate(tile, card);
    }
    this.redraw();
  }

  #restate(tile, { labels, tied, votes, aside }) {
    tile.card = { ...tile.card, labels, tied, votes, aside };
  }
}

/** The entries to save, or null for none. */
async function askToOverrule(entries) {
  const open = entries.filter(({ card }) => !isLabelled(card));
  const others = count(entries.length - open.length, "label");
  const choice = await ask(
    `Overrule ${others}?`,
    "Some of these items already have another label. Yours would stand in its place, as a review.",
    "Cancel",
    ...(open.length ? [`Label only the other ${number(open.length)}`] : []),
    `Overrule ${others}`,
  );
  $("main").focus();
  return (open.length ? [null, open, entries] : [null, entries])[choice];
}

function guess({ suggestion, confidence }, ...lead) {
  const sure = confidence == null ? "?" : `? ${chance(confidence)}`;
  return suggestion && el("span.doubt", {}, ...lead, chip(spell(suggestion)), sure);
}

function tileCaption(card) {
  const draft = drafts.get(card.key);
  const standing = card.labels ? chips(card.labels) : [];
  if (draft) {
    const wanted = draft.action === "label" ? chips(draft.classes) : draft.action;
    return [standing, card.labels && "→", wanted, el("span.aside", {}, "Enter saves")];
  }
  if (card.aside) return el("span.aside", {}, card.aside);
  const differs = !sameLabels(card.suggestion, card.labels);
  const votes = card.votes.length > 0 && el("span.votes", {}, card.votes.map(spell).join(" or "));
  return [standing, votes || (differs && guess(card))];
}

function prompt({ card }) {
  const title = card.labels ? "Labelled" : card.tied ? "Tied votes" : "Not labelled";
  const model = guess(card, "model: ");
  return [el("h2", {}, title), el("div.row", {}, card.labels && chips(card.labels), model)];
}
