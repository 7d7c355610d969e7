// Videos. A thumbnail is a still, which plays under the pointer or cursor.

import { url } from "../api.js";
import { clock } from "../clock.js";
import { el } from "../dom.js";
import { ImageViewer, loadFrom } from "./image.js";

const SEEK_SECONDS = 2;

// Sound and speed, once chosen, carry over to the next video.
const player = { muted: true, playbackRate: 1 };

export class VideoViewer extends ImageViewer {
  static noun = "video";
  static page = 12;
  static ahead = 2;
  static wide = true;

  #video = null;
  #address = url("item/video", { key: this.card.key });

  async content() {
    if (this.size === "small") return super.content();
    const video = el("video", { controls: true, playsinline: true, preload: "auto" });
    this.#video = video;
    await loadFrom(
      this.#address,
      (src) =>
        new Promise((onloadedmetadata, onerror) => {
          Object.assign(video, { onloadedmetadata, onerror, src });
        }),
    );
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

  play() {
    if (!this.#video?.isConnected) return;
    // If the browser forbids autoplay, its own play button remains.
    Object.assign(this.#video, player)
      .play()
      .catch(() => {});
  }

  togglePlay() {
    if (this.#video?.paused) this.play();
    else this.#video?.pause();
  }

  preview(on) {
    if (on === !!this.#video || !this.visible) return;
    this.#unload();
    if (!on) return;
    const video = el("video", {
      src: this.#address,
      autoplay: true,
      loop: true,
      playsinline: true,
    });
    this.#video = this.element.appendChild(Object.assign(video, { muted: true }));
  }

  move(dx) {
    if (this.#video) this.#video.currentTime += dx * SEEK_SECONDS;
  }

  discard() {
    super.discard();
    this.#unload();
  }

  // A video that is left loading keeps one of the browser's few connections.
  #unload() {
    this.#video?.removeAttribute("src");
    this.#video?.load();
    this.#video?.remove();
    this.#video = null;
  }
}
