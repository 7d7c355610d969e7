// What the labelling has bought so far, and the results to take away.

import { get, url } from "../api.js";
import { accuracyChart } from "../chart.js";
import { classes } from "../classes.js";
import { busy, el, fill, notice } from "../dom.js";
import { count, duration, number, percent } from "../format.js";
import { outbox } from "../outbox.js";

const ADVICE = {
  pays: "Accuracy is still rising, so more labelling pays.",
  flat: "Accuracy has levelled off, so more labelling will add little.",
  unknown: "It is too early to say whether more labelling pays.",
};

export class ProgressView {
  #request = 0;
  element = el("div.sheet");

  constructor() {
    outbox.watch(() => this.element.isConnected && !outbox.size && this.#load());
  }

  enter() {
    fill(this.element, busy("Loading"));
    this.#load();
  }

  async #load() {
    const request = ++this.#request;
    const parts = await get("progress").then(sheet, (error) => notice("Not loaded", error.message));
    if (request === this.#request) fill(this.element, parts);
  }
}

const card = (title, ...body) => el("section.card", {}, el("h2", {}, title), ...body);
const aside = (text) => el("p.plain", {}, text);

function sheet(status) {
  const spell = status.cost_unit === "seconds" ? duration : (money) => money.toFixed(2);
  const left = el("div", {}, curve(status, spell), downloads(status), team(status, spell));
  return [figures(status, spell), el("div.columns", {}, left, classTable(status))];
}

function figures({ accuracy, labelled, items, disputed, unsure, spent, annotators }, spell) {
  const figure = (title, value, ...note) =>
    card(title, el("strong", {}, value), el("p.plain", {}, ...note));
  const waiting = disputed + unsure;
  const people = Object.keys(annotators).length;
  return el(
    "div.figures",
    {},
    accuracy
      ? figure(
          "Accuracy",
          percent(accuracy.value),
          `95% interval: ${percent(accuracy.low)} to ${percent(accuracy.high)}`,
        )
      : figure("Accuracy", "–", "No spot checks yet"),
    figure(
      "Labelled",
      number(labelled),
      `of ${count(items, "item")}`,
      waiting > 0 && [", and ", el("a", { href: "#review" }, `${number(waiting)} to review`)],
    ),
    figure("Spent", spell(spent), people > 0 && `by ${count(people, "person", "people")}`),
  );
}

function curve({ accuracy }, spell) {
  const title = "Accuracy as you label";
  const how = "It is measured on spot checks: items drawn at random, and shown with no suggestion.";
  if (!accuracy) return card(title, aside(`${how} A few more minutes will bring the first.`));
  const basis = `It rests on ${count(accuracy.audits, "spot check")}: items drawn at random, and shown with no suggestion. The band is its 95% interval.`;
  const advice = el("p", {}, ADVICE[accuracy.more_labelling]);
  return card(title, advice, accuracyChart(accuracy.curve, spell), aside(basis));
}

function table(headings, rows) {
  const row = ([name, ...cells]) =>
    el(
      "tr",
      {},
      el("th", { scope: "row", title: name }, name),
      cells.map((cell) => el("td", {}, cell)),
    );
  const head = el(
    "tr",
    {},
    headings.map((heading) => el("th", { scope: "col" }, heading)),
  );
  return el("table", {}, el("thead", {}, head), el("tbody", {}, rows.map(row)));
}

function classTable(status) {
  const counts = Object.entries(status.classes).sort(([, a], [, b]) => b.labelled - a.labelled);
  if (!counts.length) return card("Classes", aside("There are no classes yet."));
  const most = counts[0][1].labelled || 1;
  const rows = counts.map(([name, { labelled, recall }]) => [
    name,
    el("div.bar", { "--share": labelled / most, "--hue": classes.hue(name) }),
    number(labelled),
    recall == null ? "–" : percent(recall),
  ]);
  const meaning = aside("Recall is the share of a class's spot checks that the model got right.");
  return card("Classes", table(["Class", "", "Labelled", "Recall"], rows), meaning);
}

function team({ annotators }, spell) {
  const people = Object.entries(annotators);
  const row = ([name, { labelled, spent }]) => [
    name || "(no name)",
    number(labelled),
    spell(spent),
  ];
  return people.length > 1 && card("People", table(["Name", "Labelled", "Spent"], people.map(row)));
}

function downloads({ labelled }) {
  const link = (name, text) =>
    el("a.button", { href: url(`download/${name}.csv`), download: true }, text);
  const links = [
    link("labels", "Labels (CSV)"),
    link("predictions", "Predictions for every item (CSV)"),
  ];
  return labelled > 0 && card("Download", el("div.row.downloads", {}, links));
}
