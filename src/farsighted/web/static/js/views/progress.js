// What the labelling has bought so far, and the results to take away.

import { get, persist, project, url } from "../api.js";
import { accuracyChart, findsChart } from "../chart.js";
import { classes, hue } from "../classes.js";
import { busy, el, fill, notice, sleep } from "../dom.js";
import { atLeast, between, count, duration, number, percent } from "../format.js";
import { outbox } from "../outbox.js";
import { FILTERED, stuckItems, stuckList } from "./queued.js";

const REFRESH_MS = 5000;
const ADVICE = {
  pays: "Accuracy is still rising, so more labelling pays.",
  flat: "Accuracy has levelled off, so more labelling will add little.",
  unknown: "It is too early to say whether more labelling pays.",
};
const SPOT_CHECKS = "items drawn at random, and shown with no suggestion";

export class ProgressView {
  #visit = 0;
  element = el("div.sheet");

  /** The stored figures come at once, and those that need training when they are ready. */
  async enter() {
    const visit = ++this.#visit;
    const isWanted = () => visit === this.#visit;
    fill(this.element, busy("Loading"));
    await outbox.flush();
    for (let train = false, drawn; isWanted(); train = true) {
      const began = performance.now();
      const status = await persist(() => get("progress", { train }), isWanted).catch((e) => e);
      if (!isWanted()) return;
      if (status instanceof Error) fill(this.element, notice("Not loaded", status.message));
      else if (JSON.stringify(status) !== drawn) fill(this.element, sheet(status));
      drawn = JSON.stringify(status);
      if (train) await sleep(Math.max(REFRESH_MS, 5 * (performance.now() - began)));
    }
  }

  leave() {
    this.#visit += 1;
  }
}

const card = (title, ...body) => el("section.card", {}, el("h2", {}, title), ...body);
const aside = (...text) => el("p.plain", {}, ...text);
const figure = (title, value, ...note) => card(title, el("strong", {}, value), aside(...note));

function sheet(status) {
  const spell = status.cost_unit === "seconds" ? duration : (money) => money.toFixed(2);
  const isHunt = status.goal?.kind === "recall";
  const curve = isHunt ? findsCurve(status.goal, spell) : accuracyCurve(status, spell);
  const first = isHunt ? huntFigures(status.goal) : accuracyFigure(status);
  return [
    status.goal && goalCard(status.goal, spell),
    el("div.figures", {}, first, workFigures(status, spell)),
    el(
      "div.columns",
      {},
      el("div", {}, curve, downloads(status), team(status, spell)),
      classTable(status),
    ),
  ];
}

function goalCard(goal, spell) {
  const { met, target, bound, cost_left, items_left, blocked } = goal;
  const what = (share) =>
    goal.kind === "recall"
      ? `${atLeast(share)} of “${goal.find}” found`
      : `${atLeast(share)} of all labels right`;
  const items = items_left == null ? "" : `, or ${count(Math.ceil(items_left), "item")}`;
  const left =
    cost_left == null
      ? "It is too early to say what is left to do."
      : `Likely left to do: about ${spell(cost_left)}${items}.`;
  const proven = bound
    ? `Proven with ${percent(goal.confidence)} confidence: at least ${what(bound)}.`
    : "Nothing is proven yet.";
  const stuck = !met && stuckItems(goal);
  const review = el("a", { href: stuckList(goal) }, stuck);
  return el(
    "section.card.goal-card",
    { "data-met": met },
    el("h2", {}, `${met ? "Goal met" : "Goal"}: ${what(target)}`),
    el("div.meter", { "--share": bound ?? 0, "--target": target }, el("div")),
    el("p", {}, `${proven} ${met ? "You can stop." : blocked ? "" : left}`),
    stuck && el("p", {}, blocked ? "It waits for " : "It may be held back by ", review, "."),
    !met && project.where.length > 0 && el("p", {}, FILTERED),
    aside(goal.audits > 0 && `${count(goal.audits, "spot check")} so far. `, goal.rule),
  );
}

function huntFigures({ found, read, left, most_left }) {
  const finds = figure("Found", number(found), `in ${number(read)} read`);
  if (left?.value == null) return [finds, figure("Likely left", "–", "Too early to say")];
  const range = `Between ${number(Math.floor(left.low))} and ${number(Math.ceil(left.high))}`;
  const proven = most_left > left.high && `; proven: at most ${number(most_left)}`;
  return [finds, figure("Likely left", `about ${number(Math.round(left.value))}`, range, proven)];
}

function accuracyFigure({ accuracy, goal }) {
  if (goal?.estimate != null) {
    const value = `about ${percent(Math.floor(100 * goal.estimate) / 100)}`;
    return figure("Likely right", value, "Of all labels. An estimate, which is not proven.");
  }
  if (!accuracy) return figure("Accuracy", "–", "Too few spot checks to say");
  const { value, low, high, audits, unanswered } = accuracy;
  const basis = `from ${count(audits, "spot check")}`;
  // The answered ones may be the easy ones, so their share alone would flatter.
  if (unanswered > audits / 9) {
    const note = `A 95% interval, ${basis} and ${number(unanswered)} that went unanswered`;
    return figure("Accuracy", between(low, high), note);
  }
  return figure("Accuracy", percent(value), `95% interval: ${between(low, high)}, ${basis}`);
}

function workFigures(status, spell) {
  const { labelled, items, pending, missing, disputed, unsure, spent, annotators } = status;
  const waiting = disputed + unsure;
  const people = Object.keys(annotators).length;
  return [
    figure(
      "Labelled",
      number(labelled),
      `of ${count(items, "item")}`,
      waiting > 0 && [", and ", el("a", { href: "#review" }, `${number(waiting)} to review`)],
      pending > 0 && `; ${number(pending)} not embedded yet`,
      missing > 0 && `; ${count(missing, "file")} missing`,
    ),
    figure("Spent", spell(spent), people > 0 && `by ${count(people, "person", "people")}`),
  ];
}

function accuracyCurve({ accuracy, goal }, spell) {
  if (goal) return null;
  const title = "The model's accuracy as you label";
  if (!accuracy?.curve.length) {
    return card(title, aside(`It is measured on spot checks: ${SPOT_CHECKS}.`));
  }
  const { audits, unanswered, more_labelling, curve } = accuracy;
  const basis = `It is about the items that nobody has labelled, and rests on ${count(audits, "spot check")}: ${SPOT_CHECKS}. The band is its 95% interval`;
  const widened = unanswered ? `, widened for ${number(unanswered)} that went unanswered.` : ".";
  const advice = el("p", {}, ADVICE[more_labelling]);
  return card(title, advice, accuracyChart(curve, spell), aside(basis + widened));
}

function findsCurve({ curve, stage }, spell) {
  const checking =
    stage === "auditing" &&
    aside(
      "A random sample is being read now, to prove how little was missed. It brings few finds.",
    );
  const chart = curve?.length ? findsChart(curve, spell) : aside("Nothing has been read yet.");
  return card("Finds against time", chart, checking);
}

function table(headings, rows) {
  const row = ([name, ...cells]) =>
    el(
      "tr",
      {},
      el("th", { scope: "row", dir: "auto" }, name),
      cells.map((cell) => el("td", {}, cell)),
    );
  const head = el(
    "tr",
    {},
    headings.map((heading) => el("th", { scope: "col" }, heading)),
  );
  return el("table", {}, el("thead", {}, head), el("tbody", {}, rows.map(row)));
}

/** Never a bare share: 0% of 1 says little, and its interval shows that. */
function recallCells({ recall, recall_interval, audits }) {
  if (recall == null) return ["–", ""];
  const right = `${percent(recall)} of ${number(audits)}`;
  return [right, el("span.plain", {}, between(...recall_interval))];
}

function classTable(status) {
  const counts = Object.entries(status.classes).sort(([, a], [, b]) => b.labelled - a.labelled);
  if (!counts.length) return card("Classes", aside("There are no classes yet."));
  const most = counts[0][1].labelled || 1;
  const keys = new Map(classes.all.map(({ name, key }) => [name, key]));
  const hasRecall = counts.some(([, { recall }]) => recall != null);
  const rows = counts.map(([name, figures]) => [
    name,
    el("div.bar", { "--share": figures.labelled / most, "--hue": hue(keys.get(name) ?? 0) }),
    number(figures.labelled),
    ...(hasRecall ? recallCells(figures) : []),
  ]);
  const headings = ["Class", "", "Labelled", ...(hasRecall ? ["Recall", "95% interval"] : [])];
  const meaning = "Recall is the share of a class's spot checks that the model got right.";
  return card("Classes", table(headings, rows), hasRecall && aside(meaning));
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

function downloads({ labelled, items, pending }) {
  const link = (name, text) =>
    el("a.button", { href: url(`download/${name}.csv`), download: true }, text);
  const which = pending ? `${number(items - pending)} of ${count(items, "item")}` : "every item";
  const links = [
    link("labels", "Labels (CSV)"),
    link("predictions", `Predictions for ${which} (CSV)`),
  ];
  const rest = pending > 0 && aside("The rest are not embedded yet: wait for 'farsighted add'.");
  return labelled > 0 && card("Download", el("div.row.downloads", {}, links), rest);
}
