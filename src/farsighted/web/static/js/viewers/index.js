// The viewer for each kind of item, and what is shown around an item.

import { project } from "../api.js";
import { el } from "../dom.js";
import { stopwatch } from "../format.js";
import { ImageViewer } from "./image.js";
import { TextViewer } from "./text.js";
import { VideoViewer } from "./video.js";
import { Viewer } from "./viewer.js";

class VectorViewer extends Viewer {
  async content() {
    const hint = "This item is a vector with no picture or text. Look it up by its id.";
    return [el("strong", {}, this.card.id), this.size === "large" && el("p", {}, hint)];
  }
}

const VIEWERS = { image: ImageViewer, video: VideoViewer, text: TextViewer, vector: VectorViewer };

/** The viewer of most of the project's items, whose sizes suit its pages. */
export const UsualViewer = VIEWERS[project.viewer];

/** Make it early: it starts loading at once. */
export const viewerFor = (card, size) => new VIEWERS[card.viewer](card, size);

/** Items loaded before they are needed. */
export class Preloads {
  #viewers = new Map();

  constructor(size) {
    this.size = size;
  }

  /** The item as far as it has loaded, starting now if need be. */
  of(card) {
    if (!this.#viewers.has(card.key)) this.#viewers.set(card.key, viewerFor(card, this.size));
    return this.#viewers.get(card.key);
  }

  /** Load these items, and let go of all others. */
  keep(cards) {
    const kept = new Map(cards.map((card) => [card.key, this.of(card)]));
    for (const [key, viewer] of this.#viewers) if (!kept.has(key)) viewer.discard();
    this.#viewers = kept;
  }
}

/** The item's id and, for part of a longer video, its times. */
export function caption({ id, start, end }) {
  const times = end != null && el("span.plain", {}, `${stopwatch(start ?? 0)}–${stopwatch(end)}`);
  return [el("span.item-id", { title: id }, id), times];
}

const TIMESTAMP = /^(\d{4}-\d\d-\d\d)T(\d\d:\d\d(?::\d\d)?)(?:\.\d+)?/;

/** The item's metadata, as the contents of a description list. */
export const metadata = (card) =>
  card.metadata.map(([name, value]) => {
    const text = String(value).replace(TIMESTAMP, "$1 $2");
    return el("div", { title: text }, el("dt", {}, name), el("dd", { dir: "auto" }, text));
  });
