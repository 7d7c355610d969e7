// Pictures.

import { request, url } from "../api.js";
import { el } from "../dom.js";
import { Viewer } from "./viewer.js";

const SHARE_OF_WINDOW = { small: 0.14, large: 0.78, zoomed: 3 };

export class ImageViewer extends Viewer {
  static noun = "picture";

  async content() {
    const image = el("img", { alt: this.card.id, draggable: "false" });
    await loadFrom(this.#address(this.size), (src) => Object.assign(image, { src }).decode());
    // A tiny picture blown up to fill the screen is harder to recognise, not easier.
    const side = Math.max(image.naturalWidth, image.naturalHeight);
    image.style.setProperty("--side", `${Math.max(256, 3 * side)}px`);
    if (this.size === "large") image.onclick = (event) => this.zoom(event);
    return image;
  }

  /** Switch between the whole picture and its full size, centred on the click. */
  zoom(click) {
    const [frame, image] = [this.element, this.element.querySelector("img")];
    if (!image) return;
    const x = click ? click.offsetX / image.clientWidth : 0.5;
    const y = click ? click.offsetY / image.clientHeight : 0.5;
    if (!frame.classList.toggle("zoomed")) return;
    // The picture on show stays until a sharper one has really come.
    const sharper = Object.assign(new Image(), { src: this.#address("zoomed") });
    sharper.onload = () => (image.src = sharper.src);
    frame.scrollTo(
      x * frame.scrollWidth - frame.clientWidth / 2,
      y * frame.scrollHeight - frame.clientHeight / 2,
    );
  }

  /** No more pixels than the screen can show: they would slow both the server and the browser. */
  #address(size) {
    const needed = Math.max(innerWidth, innerHeight) * devicePixelRatio * SHARE_OF_WINDOW[size];
    const pixels = Math.min(8192, 128 * Math.ceil(needed / 128));
    return url("item/picture", { key: this.card.key, pixels });
  }
}

/**
 * Media elements do not say why they failed, so the server is asked. The browser is to blame only
 * if loading fails between two good replies.
 */
export async function loadFrom(address, load) {
  for (const attempt of [address, `${address}&again=${Date.now()}`]) {
    try {
      return await load(attempt);
    } catch {
      await request(address, { headers: { Range: "bytes=0-0" }, cache: "no-store" });
    }
  }
  throw new Error("This browser cannot decode it.");
}
