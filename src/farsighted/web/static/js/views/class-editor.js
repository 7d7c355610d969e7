// Adding, renaming, describing, merging and deleting classes, on the start screen.

import { get, project } from "../api.js";
import { classes, hue, namesIn } from "../classes.js";
import { ask, el, fill } from "../dom.js";
import { count } from "../format.js";
import { outbox } from "../outbox.js";

export class ClassEditor {
  #rows = new Map();
  #list = el("ul.class-editor");
  #problem = el("p.problem", { role: "alert" });
  #changes = Promise.resolve();
  #new = el("input", {
    "aria-label": "New classes",
    placeholder: "New classes: otter, mink",
    autocomplete: "off",
    // A field of one line would run a pasted column of names together.
    onpaste: (event) => {
      event.preventDefault();
      const pasted = event.clipboardData.getData("text").trim();
      const { selectionStart: start, selectionEnd: end } = this.#new;
      this.#new.setRangeText(pasted.replace(/\s*\n\s*/g, ", "), start, end, "end");
    },
  });

  constructor() {
    const rule = project.multilabel ? "An item can have several." : "Each item gets one.";
    const help = "Names and descriptions guide both people and the model. Edit them in place.";
    const onsubmit = (event) => {
      event.preventDefault();
      this.finish();
    };
    this.element = el(
      "section.card",
      {},
      el("h2", {}, "Classes"),
      el("p.plain", {}, `${rule} ${help}`),
      this.#list,
      el("form.row", { onsubmit }, this.#new, el("button", {}, "Add")),
      this.#problem,
    );
    classes.watch(() => this.#draw());
    this.#draw();
  }

  /** Add the names that are still in the field, and say whether every change has gone through. */
  async finish() {
    const typed = this.#new.value;
    this.#new.value = "";
    const names = namesIn(typed);
    const isAdded = !names.length || (await this.#attempt(() => classes.add(names)));
    if (!isAdded) this.#new.value ||= typed;
    await this.#changes;
    return isAdded;
  }

  /** Changes go one at a time, in the order that they were made. */
  #attempt(change) {
    const report = (problem) => !fill(this.#problem, problem).textContent;
    // The goal may name the class that has changed.
    const changed = this.#changes.then(change).then(() => project.refresh());
    this.#changes = changed.then(
      () => report(null),
      (error) => report(error.message),
    );
    return this.#changes;
  }

  async #rename(key, field) {
    const [name, old] = [field.value, classes.get(key).name];
    const other = classes.named(name);
    await this.#attempt(async () => {
      if (!other || other.key === key) return classes.change("classes/rename", { key, name });
      const text = `${await labelsOf(old)} of “${old}” will count as “${other.name}”. This cannot be undone.`;
      const isSure = await ask(`Merge “${old}” into “${other.name}”?`, text, "Cancel", "Merge");
      if (isSure) await classes.change("classes/merge", { key, into: other.key });
    });
    field.value = classes.get(key)?.name ?? "";
  }

  #delete(key) {
    const { name } = classes.get(key);
    this.#attempt(async () => {
      const goal = project.goal?.find === name ? " The goal to find it ends too." : "";
      const text = `${await labelsOf(name)} of it will no longer count, though the history keeps them.${goal} This cannot be undone.`;
      const isSure = await ask(`Delete “${name}”?`, text, "Cancel", "Delete");
      if (isSure) await classes.change("classes/delete", { key });
    });
  }

  #row(key) {
    const name = el("input.name", { onchange: () => this.#rename(key, name) });
    const describe = () => classes.change("classes/describe", { key, description: about.value });
    const about = el("input.description", {
      placeholder: "What belongs here (optional)",
      onchange: () => this.#attempt(describe),
    });
    const remove = el("button.quiet", { title: "Delete", onclick: () => this.#delete(key) }, "×");
    const hotkey = el("kbd");
    const element = el("li.dotted", { "--hue": hue(key) }, name, hotkey, remove, about);
    return { element, name, about, hotkey, remove };
  }

  // Rows are kept and only added or removed, so that typing in one outlasts a change to another.
  #draw() {
    for (const [key, { element }] of this.#rows) if (!classes.get(key)) element.remove();
    for (const { key, name, description } of classes.all) {
      if (!this.#rows.has(key))
        this.#list.append(this.#rows.set(key, this.#row(key)).get(key).element);
      const row = this.#rows.get(key);
      if (row.name !== document.activeElement) row.name.value = name;
      if (row.about !== document.activeElement) row.about.value = description ?? "";
      row.name.ariaLabel = `Rename ${name}`;
      row.about.ariaLabel = `Describe ${name}`;
      row.remove.ariaLabel = `Delete ${name}`;
      fill(row.hotkey, classes.hotkey(key)).hidden = !classes.hotkey(key);
    }
  }
}

async function labelsOf(name) {
  await outbox.flush();
  const status = await get("progress", { train: false });
  return `The ${count(status.classes[name]?.labelled ?? 0, "label")}`;
}
