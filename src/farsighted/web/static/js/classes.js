// The project's classes, each with a key and a colour.

import { post, project } from "./api.js";
import { Watched, el } from "./dom.js";

const DIGITS = [..."1234567890"];
const LETTERS = [..."abcdefghijklmnopqrstuvwxyz"];
const MANY_CLASSES = 24;

class Classes extends Watched {
  names = [];
  keys = new Map();
  #positions = new Map();

  /** With many classes, letters search and only digits are class keys. */
  get many() {
    return this.names.length > MANY_CLASSES;
  }

  update(names) {
    if (JSON.stringify(names) === JSON.stringify(this.names)) return;
    this.names = names;
    this.#positions = new Map(names.map((name, position) => [name, position]));
    this.keys = assignKeys(names, this.many ? DIGITS : [...DIGITS, ...LETTERS]);
    this.changed();
  }

  withKey(key) {
    return this.names.find((name) => this.keys.get(name) === key);
  }

  // Steps of the golden angle keep neighbours' colours apart.
  hue(name) {
    return (185 + 137.5 * (this.#positions.get(name) ?? 0)) % 360;
  }

  async add(name) {
    const reply = await post("classes", { name });
    this.update(reply.classes);
    return reply.name;
  }

  async rename(old, name) {
    this.update((await post("classes/rename", { old, name })).classes);
  }
}

/** A class named "7" gets 7. The rest get the digits in order, then a letter of their name. */
function assignKeys(names, available) {
  const free = new Set(available);
  const keys = new Map();
  const give = (name, wishes) => {
    const key = wishes.find((wish) => free.has(wish));
    if (free.delete(key)) keys.set(name, key);
  };
  for (const name of names) give(name, [name.toLowerCase()]);
  for (const name of names) {
    if (!keys.has(name)) give(name, [...DIGITS, ...name.toLowerCase(), ...LETTERS]);
  }
  return keys;
}

export const classes = new Classes();
classes.update(project.classes);

export const chip = (name) => el("span.chip", { "--hue": classes.hue(name), title: name }, name);

export const chips = (labels) =>
  labels.length ? labels.map(chip) : [el("span.plain", {}, "none")];

/** The labels after a class is chosen: it replaces them, or in a multi-label project toggles. */
export function withClass(labels, name, present = !labels.includes(name)) {
  if (!project.multilabel) return [name];
  const others = labels.filter((label) => label !== name);
  return present ? [...others, name] : others;
}
