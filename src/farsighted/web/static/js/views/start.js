// The first screen: a name, a budget, and the project's classes.

import { project } from "../api.js";
import { classes } from "../classes.js";
import { el, fill } from "../dom.js";
import { count } from "../format.js";
import { queue } from "../queue.js";
import { sitting } from "../sitting.js";

const PRESET_MINUTES = [5, 15, 30, 60];
const NOUNS = { image: "picture", video: "video", text: "text", vector: "item" };

export class StartView {
  #name = el("input", { id: "name", required: true, pattern: ".*\\S.*", maxlength: 100 });
  #amount = el("input", {
    id: "amount",
    type: "number",
    required: true,
    min: 1,
    max: 100000,
    value: 15,
  });
  #unit = el(
    "select",
    { "aria-label": "Unit" },
    project.timed && el("option", { value: "seconds" }, "minutes"),
    el("option", { value: "items" }, "items"),
  );
  #resume = el("a.button", { href: "#single" }, "Carry on");
  #classList = el("ul.class-editor");
  #newClass = el("input", {
    "aria-label": "New class",
    placeholder: "New class",
    autocomplete: "off",
  });
  #problem = el("p.problem", { role: "alert" });

  constructor(onStart) {
    this.onStart = onStart;
    const preset = (minutes) => {
      const onclick = () => ([this.#amount.value, this.#unit.value] = [minutes, "seconds"]);
      return el("button", { type: "button", onclick }, `${minutes} min`);
    };
    const sittingForm = el(
      "form.card",
      { onsubmit: (event) => this.#start(event) },
      el("h2", {}, "Start labelling"),
      el(
        "p.plain",
        {},
        `farsighted picks which of the ${count(project.items, NOUNS[project.kind])} are most worth your time.`,
      ),
      el("label", { for: "name" }, "Your name"),
      this.#name,
      el("label", { for: "amount" }, "I have"),
      el("div.row", {}, this.#amount, this.#unit),
      project.timed && el("div.row.presets", {}, PRESET_MINUTES.map(preset)),
      el("div.row.submit", {}, el("button.primary", {}, "Start"), this.#resume),
    );
    const rule = project.multilabel ? "An item can have several." : "Each item gets one.";
    const classForm = el(
      "section.card",
      {},
      el("h2", {}, "Classes"),
      el("p.plain", {}, `${rule} Edit a name to rename it everywhere. You can add more as you go.`),
      this.#classList,
      el(
        "form.row",
        { onsubmit: (event) => this.#add(event) },
        this.#newClass,
        el("button", {}, "Add"),
      ),
      this.#problem,
    );
    this.element = el("div.sheet.start", {}, sittingForm, classForm);
    classes.watch(() => this.#drawClasses());
    this.#drawClasses();
  }

  enter() {
    this.#name.value = sitting.annotator;
    this.#resume.hidden = !sitting.left;
    (sitting.annotator ? this.#amount : this.#name).focus();
  }

  async #start(event) {
    event.preventDefault();
    if (!(await this.#add(event))) return;
    if (sitting.started) queue.leave();
    const unit = this.#unit.value;
    const budget = this.#amount.valueAsNumber * (unit === "seconds" ? 60 : 1);
    sitting.start(this.#name.value.trim(), budget, unit);
    queue.restart();
    this.onStart();
  }

  async #add(event) {
    event.preventDefault();
    const name = this.#newClass.value.trim();
    this.#newClass.value = "";
    const added = !name || (await this.#attempt(classes.add(name)));
    if (!added) this.#newClass.value ||= name;
    return added;
  }

  async #rename(field) {
    const old = field.defaultValue;
    if (!(await this.#attempt(classes.rename(old, field.value)))) field.value = old;
  }

  async #attempt(change) {
    const problem = await change.then(
      () => null,
      (error) => error.message,
    );
    fill(this.#problem, problem);
    return !problem;
  }

  #drawClasses() {
    const fields = () => [...this.#classList.querySelectorAll("input")];
    const focused = fields().indexOf(document.activeElement);
    const row = (name) =>
      el(
        "li.dotted",
        { "--hue": classes.hue(name) },
        el("input", {
          value: name,
          "aria-label": `Rename ${name}`,
          onchange: ({ target }) => this.#rename(target),
        }),
        classes.keys.has(name) && el("kbd", {}, classes.keys.get(name)),
      );
    fill(this.#classList, classes.names.map(row));
    fields()[focused]?.focus();
  }
}
