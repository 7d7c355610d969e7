// The first screen: a name, a budget, the project's goal, and its classes.

import { project } from "../api.js";
import { classes } from "../classes.js";
import { el, fill } from "../dom.js";
import { count, number } from "../format.js";
import { queue } from "../queue.js";
import { session } from "../session.js";
import { UsualViewer } from "../viewers/index.js";
import { ClassEditor } from "./class-editor.js";

const PRESET_MINUTES = [5, 15, 30, 60];

const option = (value, text) => el("option", { value }, text);
const labelled = (text, field) => el("label.field", {}, el("span", {}, text), field);

export class StartView {
  #name = el("input", { required: true, pattern: ".*\\S.*", maxlength: 100 });
  #amount = el("input", { id: "amount", type: "number", required: true, min: 1, max: 100000 });
  #unit = el(
    "select",
    { "aria-label": "Unit" },
    project.timed && option("seconds", "minutes"),
    option("items", "items"),
  );
  #offered = null;
  #pool = el("p.plain");
  #submit = el("button.primary.submit");
  #problem = el("p.problem", { role: "alert" });
  #goal = new GoalFields();
  #classes = new ClassEditor();

  constructor(onStart) {
    this.onStart = onStart;
    const preset = (minutes) => {
      const onclick = () => {
        [this.#amount.value, this.#unit.value, this.#offered] = [minutes, "seconds", null];
      };
      return el("button", { type: "button", onclick }, `${minutes} min`);
    };
    const form = el(
      "form.card",
      { onsubmit: (event) => this.#start(event) },
      el("h2", {}, "Start labelling"),
      this.#pool,
      labelled("Your name", this.#name),
      el("label.field", { for: "amount" }, el("span", {}, "I have")),
      el("div.row", {}, this.#amount, this.#unit),
      project.timed && el("div.row.presets", {}, PRESET_MINUTES.map(preset)),
      this.#goal.element,
      this.#submit,
      this.#problem,
    );
    this.element = el("div.sheet.start", {}, form, this.#classes.element);
    project.watch(() => this.#describePool());
    this.#describePool();
  }

  enter() {
    const { annotator, left, unit } = session;
    this.#name.value = annotator;
    this.#amount.value = left ? Math.ceil(unit === "items" ? left : left / 60) : 15;
    if (left) this.#unit.value = unit;
    this.#offered = left ? this.#budget() : null;
    fill(this.#submit, left ? "Carry on" : "Start");
    fill(this.#problem);
    this.#goal.read();
    (annotator ? this.#amount : this.#name).focus();
  }

  #describePool() {
    const pool = count(project.items, UsualViewer.noun);
    const where = project.where.length ? `, where ${project.where.join(" and ")},` : "";
    const pending = project.pending > 0 && ` ${number(project.pending)} are not embedded yet.`;
    fill(
      this.#pool,
      `farsighted picks which of the ${pool}${where} are most worth your time.`,
      pending,
    );
  }

  #budget() {
    return `${this.#amount.value} ${this.#unit.value}`;
  }

  async #start(event) {
    event.preventDefault();
    const [name, unit] = [this.#name.value.trim(), this.#unit.value];
    const budget = this.#amount.valueAsNumber * (unit === "seconds" ? 60 : 1);
    const isEdited = this.#budget() !== this.#offered;
    if (!(await this.#classes.finish())) return;
    let hasNewGoal;
    try {
      hasNewGoal = await this.#goal.save();
    } catch (error) {
      return void fill(this.#problem, error.message);
    }
    const isSomeoneElse = !session.isNamed(name);
    if (isSomeoneElse && session.started) queue.leave();
    if (isSomeoneElse || isEdited) session.start(name, budget, unit);
    if (isSomeoneElse || isEdited || hasNewGoal) queue.restart();
    this.onStart();
  }
}

/** The goal belongs to the project, so it is sent only if this person has changed it. */
class GoalFields {
  #kind = el(
    "select",
    { onchange: () => this.#draw() },
    option("", "No goal"),
    option("accuracy", "Label everything, accurately enough"),
    option("recall", "Find nearly all of one class"),
  );
  #share = el("input", { type: "number", min: 50, max: 99.9, step: "any", required: true });
  #shareText = el("span");
  #find = el("input", {
    list: "class-names",
    placeholder: "relevant",
    maxlength: 200,
    onchange: () => (this.#about.value ||= classes.named(this.#find.value)?.description ?? ""),
  });
  #names = el("datalist", { id: "class-names" });
  #about = el("input", { placeholder: "One sentence about what you are looking for" });
  #hunt = [labelled("Class to find", this.#find), labelled("What counts", this.#about)];
  #level = el("label.row.level", {}, this.#share, this.#shareText);
  #shown = null;
  #before = null;
  #described = "";
  element = el("div.goal", {}, labelled("Goal", this.#kind), this.#hunt, this.#level, this.#names);

  constructor() {
    project.watch(() => this.#follow());
  }

  /** Show a change made elsewhere, such as to the class's name, but keep what was typed here. */
  #follow() {
    const [was, now] = [this.#shown, project.goal];
    if (["kind", "target", "find"].every((part) => was?.[part] === now?.[part])) return;
    if (JSON.stringify(this.#goal()) === this.#before) return this.read();
    if (now?.find && this.#find.value === was?.find) this.#find.value = now.find;
    this.#shown = now;
  }

  read() {
    this.#shown = project.goal;
    const { kind = "", target = 0.95, find = "" } = project.goal ?? {};
    [this.#kind.value, this.#find.value] = [kind, find ?? ""];
    this.#share.value = Number((100 * target).toFixed(6));
    this.#about.value = this.#described = (find && classes.named(find)?.description) || "";
    this.#draw();
    this.#before = JSON.stringify(this.#goal());
  }

  /** Resolves to whether the goal has changed. */
  async save() {
    const goal = this.#goal();
    if (JSON.stringify(goal) === this.#before) return false;
    await classes.change("goal", goal);
    await project.refresh();
    return true;
  }

  #goal() {
    const share = Number((this.#share.valueAsNumber / 100).toFixed(8));
    const typed = this.#find.value.trim() || this.#find.placeholder;
    const find = classes.named(typed)?.name ?? typed;
    const description = this.#about.value === this.#described ? null : this.#about.value;
    const hunt = { find, recall: share, description };
    return { accuracy: { accuracy: share }, recall: hunt }[this.#kind.value] ?? { find: null };
  }

  #draw() {
    const kind = this.#kind.value;
    for (const field of this.#hunt) field.hidden = kind !== "recall";
    this.#level.hidden = this.#share.disabled = !kind;
    fill(this.#shareText, kind === "recall" ? "% of them found" : "% of all labels right");
    fill(
      this.#names,
      classes.all.map(({ name }) => option(name)),
    );
  }
}
