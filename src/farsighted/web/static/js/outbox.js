// Answers on their way to disk. Each stays in the browser's storage until the server has
// confirmed it, and carries a token, so that sending it twice records it once.

import { post, project, randomToken } from "./api.js";
import { Watched, sleep, toast } from "./dom.js";

const PREFIX = `farsighted:${project.uid}:answer:`;
const MOST_AT_ONCE = 100;
const RETRY_MS = 1000;

class Outbox extends Watched {
  problem = null;
  #waiting = leftBehind();
  #onSaved = new Map();
  #sending = null;
  #order = 0;

  get size() {
    return this.#waiting.length;
  }

  /** Resolves to true once the answer is on disk, or to false if the server refuses it. */
  send(answer) {
    this.#order = Math.max(Date.now(), this.#order + 1);
    const entry = { ...answer, token: randomToken(), order: this.#order };
    try {
      // One key an answer, so that tabs never overwrite each other's.
      localStorage.setItem(PREFIX + entry.token, JSON.stringify(entry));
    } catch {
      toast("The browser's storage is full. Keep this tab open until everything is saved.");
    }
    this.#waiting.push(entry);
    this.changed();
    this.flush();
    return new Promise((resolve) => this.#onSaved.set(entry.token, resolve));
  }

  /** Resolves once nothing is waiting. */
  flush() {
    // It starts after the present task, so that a page of answers goes as one request.
    this.#sending ??= Promise.resolve().then(() => this.#sendAll());
    return this.#sending;
  }

  async #sendAll() {
    while (this.size) {
      const answers = this.#waiting.slice(0, MOST_AT_ONCE);
      try {
        const { refused } = await post("answers", { answers });
        for (const { token } of answers) this.#settle(token, refused[token]);
        this.#waiting.splice(0, answers.length);
        this.problem = null;
      } catch (error) {
        this.problem = error.message;
      }
      this.changed();
      if (this.problem) await sleep(RETRY_MS);
    }
    this.#sending = null;
  }

  #settle(token, refusal) {
    localStorage.removeItem(PREFIX + token);
    if (refusal) toast(`One answer was not saved: ${refusal}`);
    this.#onSaved.get(token)?.(!refusal);
    this.#onSaved.delete(token);
  }
}

function leftBehind() {
  return Object.keys(localStorage)
    .filter((key) => key.startsWith(PREFIX))
    .map((key) => JSON.parse(localStorage.getItem(key)))
    .sort((a, b) => a.order - b.order);
}

export const outbox = new Outbox();
export const unsentAtLoad = leftBehind();
outbox.flush();

addEventListener("beforeunload", (event) => outbox.size && event.preventDefault());
