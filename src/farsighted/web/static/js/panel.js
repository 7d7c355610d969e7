// The classes and actions beside the items. It passes every choice to the view on show.

import { project } from "./api.js";
import { NONE, classes, hue, namesIn } from "./classes.js";
import { $, el, fill, toast } from "./dom.js";

const ACTIONS = [
  ["skip", "Skip", "-"],
  ["unsure", "Unsure", "?"],
  ["undo", "Undo", "⌫"],
  ["similar", "More like this", "="],
];

const DOUBLE_CLICK_MS = 450;
const FEW_CLASSES = 8;

const alphabetically = new Intl.Collator(undefined, { numeric: true }).compare;

class Panel {
  #view = null;
  #shown = {};
  #buttons = new Map();
  #matches = [];
  #highlighted = 0;
  #clickedAt = -Infinity;
  #prompt = el("div.prompt");
  #confirmText = el("span");
  #confirm = el(
    "button.primary.confirm",
    { onclick: () => this.#act("confirm") },
    this.#confirmText,
    hint("Enter"),
  );
  #list = el("div.class-list", { role: "group", "aria-label": "Classes" });
  #actions = ACTIONS.map(([action, text, key]) =>
    el("button", { name: action, onclick: () => this.#act(action) }, text, hint(key)),
  );
  #search = el("input", {
    type: "text",
    "aria-label": "Find or add a class",
    autocomplete: "off",
    spellcheck: "false",
    oninput: () => this.#filter(),
    onkeydown: (event) => this.#searchKey(event),
  });

  constructor() {
    fill(
      $("aside"),
      el("div.decision", {}, this.#prompt, this.#confirm),
      el("label.search", {}, this.#search, hint("/")),
      this.#list,
      el("div.actions", {}, this.#actions),
    );
    // A clicked button must not keep the focus, or Enter would press it again on the next item.
    $("aside").onmousedown = (event) => event.target.closest("button") && event.preventDefault();
    $("aside").addEventListener("click", (event) => this.#dropDoubleClick(event), true);
    classes.watch(() => this.#build());
    this.#build();
  }

  attach(view) {
    this.#view = view;
    $("aside").hidden = !view.choose;
  }

  /**
   * Show what the view is asking: a `prompt`, the `confirm` button's text, the classes that are
   * `marked` and `suggested`, and the actions that it `can` take, "confirm" among them.
   */
  show({ prompt = [], confirm = null, marked = [], suggested = [], can = {} }) {
    this.#shown = { prompt, confirm, marked, suggested, can };
    fill(this.#prompt, prompt);
    fill(this.#confirmText, confirm ?? "Confirm");
    this.#confirm.disabled = !confirm || !can.confirm;
    for (const button of this.#actions) button.disabled = !can[button.name];
    for (const [key, button] of this.#buttons) {
      button.ariaPressed = marked.includes(key);
      button.classList.toggle("suggested", suggested.includes(key));
    }
  }

  focusSearch() {
    this.#search.focus();
  }

  #act(action, ...details) {
    this.#endSearch();
    this.#view[action](...details);
  }

  // The second click would answer the next item, which nobody has seen.
  #dropDoubleClick(event) {
    const isRepeat = event.detail > 1 && performance.now() - this.#clickedAt < DOUBLE_CLICK_MS;
    if (isRepeat && !event.target.closest("[name=undo]")) event.stopPropagation();
    else this.#clickedAt = performance.now();
  }

  #build() {
    const keyed = classes.choices.filter(({ key }) => classes.hotkey(key));
    const keyless = classes.choices.filter(({ key }) => !classes.hotkey(key));
    keyless.sort((a, b) => alphabetically(a.name, b.name));
    const choose = (key) => this.#act("choose", key);
    this.#buttons = new Map(
      [...keyed, ...keyless].map((one) => [one.key, classButton(one, choose)]),
    );
    this.#search.placeholder = classes.many ? "Type to find a class" : "Find or add a class";
    this.#list.classList.toggle("many", classes.many);
    $("aside").classList.toggle("few", classes.all.length > 0 && classes.all.length <= FEW_CLASSES);
    this.#filter();
    this.show(this.#shown);
  }

  #filter() {
    const typed = this.#search.value.trim();
    const choices = [...this.#buttons.keys()].map((key) => classes.get(key) ?? NONE);
    this.#matches = bestFirst(choices, typed).map(({ key }) => this.#buttons.get(key));
    // A slip of the finger should not make a class, so adding one takes a further key.
    const first = typed && (this.#matches.length || !classes.all.length) ? 0 : -1;
    const names = classes.named(typed) ? [] : namesIn(typed).filter((name) => !classes.named(name));
    if (names.length) {
      const text = el("span", {}, `Add ${names.map((name) => `“${name}”`).join(", ")}`);
      const add = el(
        "button.class.new",
        { onclick: () => this.#add(names) },
        text,
        hint("⇧ Enter"),
      );
      this.#matches.push(add);
    }
    const none = el("p.plain", {}, "No classes yet. Type a name above to add the first.");
    fill(this.#list, this.#matches.length ? this.#matches : none);
    this.#highlight(first);
  }

  #highlight(position) {
    this.#highlighted = position;
    this.#matches.forEach((button, at) => button.classList.toggle("highlighted", at === position));
    this.#matches[position]?.scrollIntoView({ block: "nearest" });
  }

  #searchKey(event) {
    if (event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      this.#highlight(Math.max(0, Math.min(this.#matches.length - 1, this.#highlighted + step)));
    } else if (event.key === "Enter") {
      const add = event.shiftKey && this.#list.querySelector(".new");
      (add || this.#matches[this.#highlighted])?.click();
    } else if (event.key === "Escape") {
      this.#endSearch();
    } else return;
    event.preventDefault();
  }

  #endSearch() {
    if (document.activeElement === this.#search) $("main").focus();
    if (!this.#search.value) return;
    this.#search.value = "";
    this.#filter();
  }

  async #add(names) {
    const { subject } = this.#view;
    this.#endSearch();
    try {
      const [key, ...others] = await classes.add(names);
      // The user may have moved on while the class was being saved.
      if (!others.length && this.#view.subject === subject) this.#view.choose?.(key);
    } catch (error) {
      toast(error.message);
    }
  }
}

const hint = (key) => el("kbd", { "aria-hidden": "true" }, key);

function classButton({ key, name, description }, choose) {
  const answer = classes.hunt && { [classes.hunt.yes]: "Yes", [classes.hunt.no]: "No" }[key];
  const isPlainNo = key === NONE.key || name === `not ${project.goal?.find}`;
  const title = answer === "No" && isPlainNo ? answer : answer ? `${answer}: ${name}` : name;
  const look = key === NONE.key ? { "data-plain": true } : { "--hue": hue(key) };
  return el(
    "button.class.dotted",
    { ...look, title: description ?? name, onclick: () => choose(key) },
    el("span", { dir: "auto" }, title, description && el("small", {}, description)),
    classes.hotkey(key) && hint(classes.hotkey(key)),
  );
}

/** The classes whose names hold the typed text: an exact match, then by how early it comes. */
function bestFirst(choices, typed) {
  if (!typed) return choices;
  const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const place = (name) => (name === typed ? -0.5 : plain(name).indexOf(plain(typed)));
  return choices
    .map((one) => ({ ...one, at: place(one.name) }))
    .filter(({ at }) => at > -1)
    .sort((a, b) => a.at - b.at || a.name.length - b.name.length);
}

export const panel = new Panel();
