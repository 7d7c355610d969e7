// Who is labelling in this tab, and how much of their budget is left.

import { randomToken } from "./api.js";
import { clock } from "./clock.js";
import { Watched } from "./dom.js";
import { keptInTab } from "./storage.js";

const NAME = "farsighted:annotator";

class Session extends Watched {
  token = randomToken();
  annotator = localStorage.getItem(NAME) ?? "";
  budget = 0;
  unit = "seconds";
  labelled = 0;
  /** The seconds that this session's answers have taken to the log. */
  logged = 0;
  /** The key of the class to hunt. */
  find = null;
  wholeSequence = false;

  get started() {
    return this.budget > 0;
  }

  get seconds() {
    return this.logged + clock.owed;
  }

  get used() {
    return this.unit === "items" ? this.labelled : this.seconds;
  }

  get left() {
    return Math.max(0, this.budget - this.used);
  }

  /** Two spellings that differ only by case or spaces are one person, as in the project. */
  isNamed(name) {
    return person(name) === person(this.annotator);
  }

  start(annotator, budget, unit) {
    localStorage.setItem(NAME, annotator);
    const someoneElse = !this.isNamed(annotator) && { token: randomToken(), find: null };
    this.update({ annotator, budget, unit, labelled: 0, logged: -clock.owed, ...someoneElse });
  }

  /** Work past the end of the budget does not eat into what is added. */
  extend(amount) {
    this.update({ budget: Math.max(this.budget, this.used) + amount });
  }

  update(changes) {
    Object.assign(this, changes);
    this.changed();
  }
}

export const person = (name) => name.normalize("NFKC").trim().replace(/\s+/g, " ").toLowerCase();

export const session = new Session();
Object.assign(
  session,
  keptInTab("session", () => session),
);
