// Answers that someone has chosen and not yet confirmed: fixes in Grid, ticks among several
// labels, and answers that came too late. They belong to a person and an item, never to a view.

import { classes } from "./classes.js";
import { Watched } from "./dom.js";
import { person, session } from "./session.js";
import { SharedMap } from "./storage.js";

const stored = new SharedMap("draft");

class Drafts extends Watched {
  // Also holds those that the browser had no room to store.
  #own = new Map();
  #owner = null;

  /**
   * An item's { action, classes }, or undefined. It is `queued` if the item should stay in the
   * queue for it, and `overtaken` if someone else got to the item first.
   */
  get(key) {
    return this.#own.get(key);
  }

  get size() {
    return this.#own.size;
  }

  keys(wanted = () => true) {
    return [...this.#own].filter(([, draft]) => wanted(draft)).map(([key]) => key);
  }

  /** Set each [item key, draft], or remove it if the draft is missing. */
  put(pairs, annotator = session.annotator) {
    for (const [key, draft] of pairs) {
      const entry = JSON.stringify([person(annotator), key]);
      if (draft) stored.set(entry, draft);
      else stored.delete(entry);
      if (!session.isNamed(annotator)) continue;
      if (draft) this.#own.set(key, draft);
      else this.#own.delete(key);
    }
    this.changed();
  }

  remove(keys) {
    this.put(keys.map((key) => [key]));
  }

  read() {
    this.#owner = session.annotator;
    this.#own.clear();
    for (const [entry, draft] of stored.entries()) {
      const [name, key] = JSON.parse(entry);
      const present = classes.now(draft.classes);
      if (present && session.isNamed(name)) this.#own.set(key, { ...draft, classes: present });
    }
    this.changed();
  }

  followSession() {
    if (this.#owner !== session.annotator) this.read();
  }
}

export const drafts = new Drafts();
drafts.read();
// Another tab may have chosen a class that this one has yet to hear of.
stored.watch(() => drafts.read());
classes.watch(() => drafts.read());
session.watch(() => drafts.followSession());
