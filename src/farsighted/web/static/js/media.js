// Showing one item, small or large, whatever its kind.

import { Unreachable, connection, get, itemQuery, request, url } from "./api.js";
import { clock } from "./clock.js";
import { busy, el, fill, notice } from "./dom.js";
import { count, stopwatch } from "./format.js";

const SEEK_SECONDS = 2;
const SCROLL_PIXELS = 80;
const CHARACTERS = { small: 400, large: 50_000 };
const SHARE_OF_WINDOW = { small: 0.14, large: 0.78, zoomed: 3 };

/** No more pixels than the screen can show: they would slow both the server and the browser. */
function pictureUrl(card, size) {
  const needed = Math.max(innerWidth, innerHeight) * devicePixelRatio * SHARE_OF_WINDOW[size];
  const pixels = Math.min(8192, 128 * Math.ceil(needed / 128));
  return url("item/picture", { ...itemQuery(card), pixels });
}

const videoUrl = (card) => url("item/video", itemQuery(card));

// Sound and speed, once chosen, carry over to the next video.
const player = { muted: true, playbackRate: 1 };

/** An item on its way to the screen. Make it early: it starts loading at once. */
export class Shown {
  /** Why the item cannot be shown, if it cannot. */
  problem = null;
  /** The problem is the connection's, so it may pass. */
  offline = false;
  loaded = false;
  #video = null;

  /** `size` is "small" or "large". */
  constructor(card, size) {
    this.card = card;
    this.size = size;
    this.element = el(`div.media.${size}.${card.kind}`, {}, size === "large" && busy("Loading"));
    this.ready = this.#load()
      .then((content) => fill(this.element, content))
      .catch((error) => this.#fail(error))
      .finally(() => (this.loaded = true));
  }

  get worthRetrying() {
    return this.offline && !connection.problem;
  }

  async #load() {
    const { card, size } = this;
    if (card.kind === "vector") return this.#bare();
    if (card.kind === "text") {
      const query = { ...itemQuery(card), characters: CHARACTERS[size] };
      const { text, omitted } = await get("item/text", query);
      const rest = size === "large" && omitted > 0 && `… and ${count(omitted, "more character")}`;
      return el("div.prose", { dir: "auto" }, text, rest && el("span.plain", {}, rest));
    }
    if (card.kind === "video" && size === "large") return this.#loadVideo();
    const image = el("img", { src: pictureUrl(card, size), alt: card.id, draggable: "false" });
    await image.decode().catch(() => explain(image.src));
    // A tiny picture blown up to fill the screen is harder to recognise, not easier.
    const side = Math.max(image.naturalWidth, image.naturalHeight);
    image.style.setProperty("--side", `${Math.max(256, 3 * side)}px`);
    if (size === "large") image.onclick = (event) => this.zoom(event);
    return image;
  }

  #bare() {
    const hint = "This item is a vector with no picture or text. Look it up by its id.";
    return [el("strong", {}, this.card.id), this.size === "large" && el("p", {}, hint)];
  }

  async #loadVideo() {
    const video = el("video", { controls: true, playsinline: true, preload: "auto" });
    this.#video = video;
    video.src = videoUrl(this.card);
    await new Promise((resolve, reject) => {
      video.onloadedmetadata = resolve;
      video.onerror = reject;
    }).catch(() => explain(video.src));
    // Watching is work, but only the first time round: a loop may play to an empty room.
    video.ontimeupdate = () => !video.loop && clock.touch();
    video.onended = () => {
      video.loop = true;
      this.play();
    };
    video.onvolumechange = video.onratechange = () => {
      Object.assign(player, { muted: video.muted, playbackRate: video.playbackRate });
    };
    return video;
  }

  #fail(error) {
    this.problem = error.message;
    this.offline = error instanceof Unreachable;
    const title = this.offline ? "Not loaded yet" : "This file cannot be shown";
    const brief = el("span.plain", { title: this.problem }, title);
    fill(this.element, this.size === "large" ? notice(title, this.problem) : brief);
  }

  play() {
    if (!this.#video?.isConnected) return;
    // If the browser forbids autoplay, its own play button remains.
    Object.assign(this.#video, player)
      .play()
      .catch(() => {});
  }

  /** Stop loading and playing: a video would keep one of the browser's few connections. */
  discard() {
    this.#video?.removeAttribute("src");
    this.#video?.load();
  }

  /** Switch between the whole picture and its full size, centred on the click. */
  zoom(click) {
    const [frame, image] = [this.element, this.element.querySelector("img")];
    if (!image) return;
    const x = click ? click.offsetX / image.clientWidth : 0.5;
    const y = click ? click.offsetY / image.clientHeight : 0.5;
    if (!frame.classList.toggle("zoomed")) return;
    image.src = pictureUrl(this.card, "zoomed");
    frame.scrollTo(
      x * frame.scrollWidth - frame.clientWidth / 2,
      y * frame.scrollHeight - frame.clientHeight / 2,
    );
  }

  togglePlay() {
    if (this.#video?.paused) this.play();
    else this.#video?.pause();
  }

  /** What the arrow keys do: seek a video, scroll anything else. */
  move(dx, dy) {
    if (this.#video) this.#video.currentTime += dx * SEEK_SECONDS;
    else this.element.scrollBy(dx * SCROLL_PIXELS, dy * SCROLL_PIXELS);
  }
}

/** Items loaded before they are needed. */
export class Preloads {
  #shown = new Map();

  constructor(size) {
    this.size = size;
  }

  /** The item as far as it has loaded, starting now if need be. */
  of(card) {
    const known = this.#shown.get(card.id);
    if (!known || known.worthRetrying) this.#shown.set(card.id, new Shown(card, this.size));
    return this.#shown.get(card.id);
  }

  /** Load these items, and let go of all others. */
  keep(cards) {
    const kept = new Map(cards.map((card) => [card.id, this.of(card)]));
    for (const [id, shown] of this.#shown) if (!kept.has(id)) shown.discard();
    this.#shown = kept;
  }
}

/** Media elements do not say why they failed; the server does. */
async function explain(address) {
  await request(address, { headers: { Range: "bytes=0-0" } });
  throw new Error("This browser cannot decode it.");
}

export function silentPreview(card) {
  const video = el("video.preview", {
    src: videoUrl(card),
    autoplay: true,
    loop: true,
    playsinline: true,
  });
  return Object.assign(video, { muted: true });
}

/** The item's id and, for part of a longer video, its times. */
export function caption({ id, start, end }) {
  const times = end != null && el("span.plain", {}, `${stopwatch(start ?? 0)}–${stopwatch(end)}`);
  return [el("span.item-id", { title: id }, id), times];
}
