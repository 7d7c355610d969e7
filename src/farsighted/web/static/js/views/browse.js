// A board whose answers are saved as they are given: the base of review and "More like this".

import { project } from "../api.js";
import { Tile } from "../board.js";
import { chips } from "../classes.js";
import { clock } from "../clock.js";
import { el, fill } from "../dom.js";
import { chance, count } from "../format.js";
import { panel } from "../panel.js";
import { queue } from "../queue.js";
import { TiledView, shareOut } from "./tiled.js";

export class BrowseView extends TiledView {
  #steps = [];
  #lastAnswerAt = 0;

  leave() {
    this.active = false;
    this.board.back();
  }

  /** Empty the board, for a new listing. */
  reset(message) {
    this.#steps = [];
    this.#lastAnswerAt = clock.read();
    this.board.clear(message);
    this.draw();
  }

  add(heading, cards) {
    this.board.add(
      heading,
      cards.map((card) => new Tile(card, card.labels ?? card.suggestion)),
    );
  }

  choose(name) {
    this.board.choose(name);
    if (!project.multilabel) this.confirm();
  }

  confirm() {
    this.#save(this.board.targets.filter((tile) => tile.labels));
  }

  setAside(action) {
    const tiles = this.#unlabelled();
    for (const tile of tiles) tile.set(action);
    this.#save(tiles);
  }

  undo() {
    const entries = this.#steps.pop() ?? [];
    for (const entry of entries) {
      const { tile, card } = entry;
      Object.assign(tile, { card, action: "label", labels: card.labels ?? card.suggestion });
      track(tile, queue.withdraw(entry));
    }
    this.board.goTo(entries[0]?.tile);
  }

  draw() {
    const { tiles, targets, cursor, marked } = this.board;
    for (const tile of tiles) {
      tile.element.classList.toggle("edited", tile.edited);
      fill(tile.caption, tileCaption(tile));
    }
    const open = this.#unlabelled().length;
    const several = [
      el("h2", {}, count(targets.length, "item")),
      el("p", {}, "Choose their class."),
    ];
    panel.show({
      prompt: targets.length > 1 ? several : targets.flatMap(prompt),
      confirm: confirmText(targets.filter((tile) => tile.labels)),
      marked,
      suggested: targets.length === 1 ? (targets[0].card.suggestion ?? []) : [],
      can: { skip: open, unsure: open, similar: cursor, undo: this.#steps.length },
    });
  }

  #unlabelled() {
    return this.board.targets.filter(({ card }) => !card.labels && !card.disputed);
  }

  #save(tiles) {
    if (!tiles.length) return;
    let entries = tiles.map((tile) => {
      const { card, labels, action } = tile;
      const overrules = card.labels || card.disputed;
      return { tile, card, labels: labels ?? [], action: overrules ? "review" : action };
    });
    if (clock.ticking) entries = shareOut(clock.read() - this.#lastAnswerAt, entries);
    this.#lastAnswerAt = clock.read();
    for (const entry of entries) {
      const { tile, card } = entry;
      tile.card = { ...card, labels: tile.labels, disputed: false, note: null };
      track(tile, queue.submit(entry));
    }
    this.#steps.push(entries);
    this.board.advance();
  }
}

/** Show on a tile how far its latest answer has got. */
async function track(tile, saving) {
  Object.assign(tile, { edited: false, saving });
  tile.element.dataset.state = "saving";
  const saved = await saving;
  if (tile.saving === saving) tile.element.dataset.state = saved ? "saved" : "stuck";
}

function confirmText(tiles) {
  if (tiles.length !== 1) return tiles.length ? `Confirm ${tiles.length}` : null;
  const [{ card, labels, edited }] = tiles;
  const verb = edited ? "Save" : card.labels ? "Keep" : "Accept";
  return `${verb} ${labels.join(", ") || "none"}`;
}

function guess({ suggestion, confidence }) {
  const sure = confidence == null ? "" : ` ${chance(confidence)}`;
  return suggestion && `${suggestion.join(", ") || "none"}?${sure}`;
}

function tileCaption({ card, action, labels, edited }) {
  if (action !== "label") return el("span.aside", {}, action);
  if (edited) return [...chips(labels), el("span.aside", {}, "Enter saves")];
  const differs = JSON.stringify(card.suggestion) !== JSON.stringify(card.labels);
  const doubt = card.note ?? (differs && guess(card));
  return [
    ...(card.labels ? chips(card.labels) : []),
    doubt && el("span.doubt", { title: doubt }, doubt),
  ];
}

function prompt({ card }) {
  const title = card.labels ? "Labelled" : card.disputed ? "Tied votes" : "Not labelled";
  const model = card.suggestion && el("span.plain", {}, `model: ${guess(card)}`);
  return [el("h2", {}, title), el("div.row", {}, card.labels && chips(card.labels), model)];
}
