// Answers on their way to disk. Each stays in the browser's storage until the server has
// confirmed it, and carries a token, so that sending it twice, or from two tabs, records it once.

import { post } from "./api.js";
import { classes } from "./classes.js";
import { Watched, sleep, toast } from "./dom.js";
import { drafts } from "./drafts.js";
import { session } from "./session.js";
import { SharedMap } from "./storage.js";

const MOST_AT_ONCE = 100;
const RETRY_MS = 1000;
// Another tab's answer that is this old was left behind.
const LEFT_BEHIND_MS = 2000;

const stored = new SharedMap("outbox");

class Outbox extends Watched {
  problem = null;
  /** Whether any answer has been refused since the last one was given. */
  wasRefused = false;
  #own = new Map();
  #refused = new Set();
  #sending = null;
  #order = 0;

  /** Every tab's answers, oldest first. */
  get waiting() {
    return [...new Map([...stored.entries(), ...this.#own]).values()].sort(
      (a, b) => a.order - b.order,
    );
  }

  /** "saving", "saved" or "refused". */
  stateOf(token) {
    if (this.#own.has(token) || stored.get(token)) return "saving";
    return this.#refused.has(token) ? "refused" : "saved";
  }

  send(answers) {
    this.wasRefused = false;
    for (const answer of answers) {
      this.#order = Math.max(Date.now(), this.#order + 1);
      this.#own.set(answer.token, { ...answer, order: this.#order });
      stored.set(answer.token, this.#own.get(answer.token));
    }
    this.changed();
    this.flush();
  }

  /** Resolves once nothing is waiting. */
  flush() {
    this.#sending ??= Promise.resolve().then(() => this.#sendAll());
    return this.#sending;
  }

  sendLeftBehind() {
    const [oldest] = this.waiting;
    if (oldest && Math.abs(Date.now() - oldest.order) > LEFT_BEHIND_MS) this.flush();
  }

  async #sendAll() {
    for (let answers; (answers = this.waiting.slice(0, MOST_AT_ONCE)).length;) {
      try {
        const { refused } = await post("answers", { answers });
        for (const answer of answers) this.#settle(answer, refused[answer.token]);
        this.problem = null;
      } catch (error) {
        this.problem = error.message;
      }
      this.changed();
      if (this.problem) await sleep(RETRY_MS);
    }
    [this.#sending, this.problem] = [null, null];
    this.changed();
  }

  #settle({ token, key, annotator, action, classes, chosen, seconds }, refusal) {
    if (refusal) {
      if (this.#own.has(token) && session.isNamed(annotator)) {
        const labelled = Math.max(0, session.labelled - (action === "label"));
        session.update({ labelled, logged: session.logged - seconds });
      }
      this.#refused.add(token);
      this.wasRefused = true;
      // What the person chose is kept for them to look at again. A mere suggestion is not.
      if (refusal.stale && chosen) {
        drafts.put([[key, { action: "label", classes, overtaken: true }]], annotator);
      }
      const late = "Some items were labelled after they were shown here. Those labels stand.";
      if (action !== "undo") toast(refusal.stale ? late : `Not saved: ${refusal.problem}.`);
    }
    stored.delete(token);
    this.#own.delete(token);
  }
}

// The page of format-1 projects stored its unsent answers by id and class name.
const older = new SharedMap("answer");
for (const [token, { id, labels = [], ...answer }] of older.entries()) {
  const keys = labels.map((name) => classes.named(name)?.key ?? -1);
  stored.set(token, { ...answer, key: id, classes: keys });
  older.delete(token);
}

export const outbox = new Outbox();
outbox.flush();
stored.watch(() => outbox.changed());
setInterval(() => outbox.sendLeftBehind(), RETRY_MS);

addEventListener("beforeunload", (event) => outbox.waiting.length && event.preventDefault());
