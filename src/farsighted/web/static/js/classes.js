// The project's classes. Everything names a class by its key; a person presses its hotkey.

import { get, persist, post, project } from "./api.js";
import { Watched, el } from "./dom.js";
import { SharedMap } from "./storage.js";

const DIGITS = [..."1234567890"];
const LETTERS = [..."abcdefghijklmnopqrstuvwxyz"];
const MANY_CLASSES = 24;
const KEPT_ENDING = 7;

/** In a multi-label project this is offered like a class, and stands for no class at all. */
export const NONE = { key: 0, name: "None of these", description: null };

const settings = new SharedMap("setting");

class Classes extends Watched {
  /** Each has a `key`, a `name` and perhaps a `description`. */
  all = [];
  /** In a hunt that can be answered by yes and no, the keys of those two answers. */
  hunt = null;
  #byKey = new Map();
  #hotkeys = new Map();
  #successors = {};
  #version = null;

  /** What a person can choose from. */
  get choices() {
    return project.multilabel ? [...this.all, NONE] : this.all;
  }

  /** Whether classes are ticked, and then confirmed. */
  get ticking() {
    return project.multilabel && !this.hunt;
  }

  /** Whether choosing this class turns it on or off, rather than settling the answer. */
  toggles(key) {
    return this.ticking && key !== NONE.key;
  }

  /** With many classes, letters search and only digits are hotkeys. */
  get many() {
    const letters = [...this.#hotkeys.values()].some((hotkey) => LETTERS.includes(hotkey));
    return this.all.length > MANY_CLASSES && !letters;
  }

  get(key) {
    return this.#byKey.get(key);
  }

  named(name) {
    const folded = (text) => text.normalize("NFKC").replace(/\s/g, "").toLowerCase();
    return this.all.find((one) => folded(one.name) === folded(name));
  }

  hotkey(key) {
    const answers = this.hunt ? { [this.hunt.yes]: "y", [this.hunt.no]: "n" } : {};
    const own = this.#hotkeys.get(key);
    return answers[key] ?? (Object.values(answers).includes(own) ? undefined : own);
  }

  withHotkey(hotkey) {
    return this.choices.find(({ key }) => this.hotkey(key) === hotkey)?.key;
  }

  /** The same labels after merges and deletions; null if they have all been deleted. */
  now(keys) {
    if (!keys) return null;
    const merged = keys.map((key) => (key in this.#successors ? this.#successors[key] : key));
    const kept = [...new Set(merged)].filter((key) => this.#byKey.has(key));
    return keys.length && !kept.length ? null : kept.sort((a, b) => a - b);
  }

  /** Catch up with the version that a reply was written in. */
  async follow(version) {
    if (version !== this.#version) this.#update(await get("classes"));
  }

  /** Add classes, and return their keys. */
  async add(names) {
    return (await this.change("classes", { names })).keys;
  }

  async change(path, body) {
    const reply = await post(path, body, { patient: true });
    this.#update(reply);
    return reply;
  }

  followGoal() {
    const name = project.goal?.find;
    const [yes, no] = [name, `not ${name}`].map((one) => name && this.named(one)?.key);
    const others = this.all.map(({ key }) => key).filter((key) => key !== yes);
    if (project.multilabel) others.push(NONE.key);
    const other = no ?? (others.length === 1 ? others[0] : undefined);
    const hunt = yes && other !== undefined ? { yes, no: other } : null;
    if (JSON.stringify(hunt) === JSON.stringify(this.hunt)) return;
    this.hunt = hunt;
    this.changed();
  }

  #update({ version, classes, successors }) {
    if (version === this.#version) return;
    [this.#version, this.all, this.#successors] = [version, classes, successors];
    this.#byKey = new Map(classes.map((one) => [one.key, one]));
    this.#hotkeys = assignHotkeys(this.choices, new Map(settings.get("hotkeys")));
    settings.set("hotkeys", [...this.#hotkeys]);
    this.followGoal();
    this.changed();
  }
}

/** A class keeps its hotkey. A new one named "7" gets 7; the rest a digit, or else a letter. */
function assignHotkeys(choices, before) {
  const hotkeys = new Map([...before].filter(([key]) => choices.some((one) => one.key === key)));
  const free = new Set(choices.length > MANY_CLASSES ? DIGITS : [...DIGITS, ...LETTERS]);
  for (const hotkey of hotkeys.values()) free.delete(hotkey);
  const give = (key, wishes) => {
    const hotkey = hotkeys.has(key) ? null : wishes.find((wish) => free.has(wish));
    if (free.delete(hotkey)) hotkeys.set(key, hotkey);
  };
  for (const { key, name } of choices) give(key, [name.toLowerCase()]);
  if (choices.includes(NONE)) give(NONE.key, ["0", "n"]);
  for (const { key, name } of choices) give(key, [...DIGITS, ...name.toLowerCase(), ...LETTERS]);
  return hotkeys;
}

export const classes = new Classes();
await persist(() => classes.follow(project.classes_version));
project.watch(() => {
  classes.followGoal();
  classes.follow(project.classes_version).catch(() => {});
});

/** The names in a list such as "cat, dog, bird". */
export const namesIn = (typed) =>
  typed
    .split(/[,;\n]/)
    .map((name) => name.trim())
    .filter(Boolean);

/** Ask for cards, and for the classes too if they have changed. */
export async function fetchCards(path, body, options) {
  const reply = await post(path, body, options);
  await classes.follow(reply.classes_version);
  return { ...reply, cards: reply.cards.map(inPresentClasses) };
}

export const inPresentClasses = (card) => ({
  ...card,
  labels: classes.now(card.labels),
  suggestion: classes.now(card.suggestion),
});

export const sameLabels = (a, b) => JSON.stringify(a) === JSON.stringify(b);

// Steps of the golden angle keep neighbours' colours apart.
export const hue = (key) => (47.5 + 137.5 * key) % 360;

export const spell = (keys) =>
  (classes.now(keys) ?? []).map((key) => classes.get(key).name).join(", ") || "none";

/** A name that loses its middle when it does not fit, since long names often differ at the end. */
export function chip(name, key) {
  const letters = [...name];
  const cut = letters.length > 2 * KEPT_ENDING ? letters.length - KEPT_ENDING : letters.length;
  const parts = [letters.slice(0, cut), letters.slice(cut)].filter((part) => part.length);
  const look = key ? { "--hue": hue(key) } : { "data-plain": true };
  const spans = parts.map((part) => el("span", {}, part.join("")));
  return el("span.chip", { ...look, title: name, dir: "auto" }, spans);
}

export function chips(keys) {
  const present = classes.now(keys) ?? [];
  return present.length ? present.map((key) => chip(classes.get(key).name, key)) : [chip("none")];
}

/** The labels after a class is chosen: it replaces them, or in a multi-label project toggles. */
export function withClass(labels, key, present = !labels.includes(key)) {
  if (!classes.toggles(key)) return key === NONE.key ? [] : [key];
  const others = labels.filter((label) => label !== key);
  return (present ? [...others, key] : others).sort((a, b) => a - b);
}

/** A menu of all classes or one. Its `value` is a class key, or null. */
export class ClassMenu {
  #typing = false;
  #value = null;

  constructor(label, onChange) {
    const leave = () => document.querySelector("main").focus();
    this.element = el("select", {
      "aria-label": label,
      onpointerdown: () => (this.#typing = false),
      // While someone types a name, the letters must stay here: elsewhere they are hotkeys.
      onkeydown: (event) => {
        this.#typing = true;
        if (event.key !== "Enter") return;
        event.preventDefault();
        leave();
      },
      onblur: () => (this.#typing = false),
      onchange: () => {
        this.#value = Number(this.element.value) || null;
        if (!this.#typing) leave();
        onChange(this.#value);
      },
    });
    classes.watch(() => {
      const before = this.#value;
      this.value = before;
      if (this.#value !== before) onChange(this.#value);
    });
    this.value = null;
  }

  get value() {
    return this.#value;
  }

  set value(key) {
    this.#value = classes.now(key && [key])?.[0] ?? null;
    const options = [{ key: "", name: "all classes" }, ...classes.all];
    this.element.replaceChildren(...options.map(({ key, name }) => new Option(name, key)));
    this.element.value = this.#value ?? "";
  }
}
