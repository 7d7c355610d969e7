// The classes and actions beside the items. It passes every choice to the view on show.

import { classes } from "./classes.js";
import { $, el, fill, toast } from "./dom.js";

const ACTIONS = [
  ["skip", "Skip", "-"],
  ["unsure", "Unsure", "?"],
  ["undo", "Undo", "⌫"],
  ["similar", "More like this", "="],
];

const alphabetically = new Intl.Collator(undefined, { numeric: true }).compare;

class Panel {
  #view = null;
  #shown = {};
  #buttons = new Map();
  #matches = [];
  #highlighted = 0;
  #prompt = el("div.prompt");
  #confirm = el("button.primary.confirm", { onclick: () => this.#act("confirm") });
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
    classes.watch(() => this.#build());
    this.#build();
  }

  attach(view) {
    this.#view = view;
    $("aside").hidden = !view.choose;
  }

  /**
   * Show what the view is asking: a `prompt`, the `confirm` button's text, the classes that are
   * `marked` and `suggested`, and the actions that it `can` take.
   */
  show({ prompt = [], confirm = null, marked = [], suggested = [], can = {} }) {
    this.#shown = { prompt, confirm, marked, suggested, can };
    fill(this.#prompt, prompt);
    fill(this.#confirm, el("span", {}, confirm ?? "Confirm"), hint("Enter")).disabled = !confirm;
    for (const button of this.#actions) button.disabled = !can[button.name];
    for (const [name, button] of this.#buttons) {
      button.ariaPressed = marked.includes(name);
      button.classList.toggle("suggested", suggested.includes(name));
    }
  }

  focusSearch() {
    this.#search.focus();
  }

  #act(action, ...details) {
    this.#endSearch();
    this.#view[action](...details);
  }

  #build() {
    const button = (name) =>
      el(
        "button.class.dotted",
        { "--hue": classes.hue(name), title: name, onclick: () => this.#act("choose", name) },
        el("span", {}, name),
        classes.keys.has(name) && hint(classes.keys.get(name)),
      );
    const keyless = classes.names.filter((name) => !classes.keys.has(name));
    const names = [
      ...classes.names.filter((name) => classes.keys.has(name)),
      ...keyless.sort(alphabetically),
    ];
    this.#buttons = new Map(names.map((name) => [name, button(name)]));
    this.#search.placeholder = classes.many ? "Type to find a class" : "Find or add a class";
    this.#list.classList.toggle("many", classes.many);
    this.#filter();
    this.show(this.#shown);
  }

  #filter() {
    const typed = this.#search.value.trim();
    this.#matches = bestFirst([...this.#buttons.keys()], typed).map((name) =>
      this.#buttons.get(name),
    );
    // A slip of the finger should not make a class, so adding one takes a further key.
    const first = typed && (this.#matches.length || !classes.names.length) ? 0 : -1;
    if (typed && !classes.names.some((name) => name.toLowerCase() === typed.toLowerCase())) {
      const text = el("span", {}, `Add “${typed}”`);
      const add = el(
        "button.class.new",
        { onclick: () => this.#add(typed) },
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

  async #add(typed) {
    const { subject } = this.#view;
    this.#endSearch();
    try {
      const name = await classes.add(typed);
      // The user may have moved on while the class was being saved.
      if (this.#view.subject === subject) this.#view.choose?.(name);
    } catch (error) {
      toast(error.message);
    }
  }
}

const hint = (key) => el("kbd", { "aria-hidden": "true" }, key);

/** The names that hold the typed text: an exact match, then by how early it comes. */
function bestFirst(names, typed) {
  if (!typed) return names;
  const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  return names
    .map((name) => ({ name, at: name === typed ? -0.5 : plain(name).indexOf(plain(typed)) }))
    .filter(({ at }) => at > -1)
    .sort((a, b) => a.at - b.at || a.name.length - b.name.length)
    .map(({ name }) => name);
}

export const panel = new Panel();
