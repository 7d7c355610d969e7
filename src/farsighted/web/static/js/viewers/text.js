// Texts, with their titles.

import { get } from "../api.js";
import { el } from "../dom.js";
import { count } from "../format.js";
import { Viewer } from "./viewer.js";

const CHARACTERS = { small: 400, large: 50_000 };

export class TextViewer extends Viewer {
  static noun = "text";
  static page = 12;
  static wide = true;

  async content() {
    const query = { key: this.card.key, characters: CHARACTERS[this.size] };
    const { title, text, omitted } = await get("item/text", query);
    const isCut = this.size === "large" && omitted > 0;
    return el(
      "div.prose",
      { dir: "auto" },
      title && el("h3", {}, title),
      text,
      isCut && el("span.plain", {}, `… and ${count(omitted, "more character")}`),
    );
  }
}
