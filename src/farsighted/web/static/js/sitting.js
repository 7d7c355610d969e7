// Who is labelling in this tab, and how much of their budget is left. It outlives a reload.

import { project, randomToken } from "./api.js";
import { clock } from "./clock.js";
import { Watched } from "./dom.js";

const STORED = `farsighted:${project.uid}:sitting`;
const NAME = "farsighted:annotator";

class Sitting extends Watched {
  token = randomToken();
  annotator = localStorage.getItem(NAME) ?? "";
  budget = 0;
  unit = "seconds";
  labelled = 0;
  find = null;
  // Added to the clock's reading, this gives the seconds worked in this sitting.
  offset = 0;

  get started() {
    return this.budget > 0;
  }

  get seconds() {
    return this.offset + clock.read();
  }

  get left() {
    return Math.max(0, this.budget - (this.unit === "items" ? this.labelled : this.seconds));
  }

  start(annotator, budget, unit) {
    localStorage.setItem(NAME, annotator);
    const fresh = { token: randomToken(), labelled: 0, find: null, offset: -clock.read() };
    this.update({ annotator, budget, unit, ...fresh });
  }

  update(changes) {
    Object.assign(this, changes);
    sessionStorage.setItem(STORED, JSON.stringify({ ...this, offset: this.seconds }));
    this.changed();
  }
}

export const sitting = Object.assign(new Sitting(), JSON.parse(sessionStorage.getItem(STORED)));

addEventListener("pagehide", () => sitting.started && sitting.update({}));
