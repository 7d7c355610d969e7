// What Single and Grid share: the hunt menu, and what to say when there are no items.

import { connection, project } from "../api.js";
import { ClassMenu } from "../classes.js";
import { $, busy, el, notice } from "../dom.js";
import { atLeast, count, duration, number, sentence } from "../format.js";
import { queue } from "../queue.js";
import { session } from "../session.js";

const MORE = { seconds: [300, "Add 5 minutes"], items: [25, "Add 25 items"] };
export const FILTERED =
  "The goal is about every item, so it cannot be proven on a page served with --where.";

function hunt(find) {
  if (find === session.find) return;
  session.update({ find });
  queue.restart();
}

/** The menu, or under a goal to find a class, how that is going. */
export function huntMenu() {
  const menu = new ClassMenu("Look for", hunt);
  const [choice, tally] = [el("label.hunt", {}, "Look for", menu.element), el("span.tally")];
  const draw = () => {
    if (menu.value !== session.find) menu.value = session.find;
    choice.classList.toggle("on", session.find !== null);
    const { goal } = project;
    choice.hidden = Boolean(goal?.find) && session.find === null;
    tally.hidden = !choice.hidden;
    if (goal?.find) tally.textContent = `${number(goal.found)} found in ${number(goal.read)} read`;
  };
  session.watch(draw);
  project.watch(draw);
  draw();
  return [choice, tally];
}

function extend(amount) {
  session.extend(amount);
  queue.restart();
  $("main").focus();
}

/** Why there is nothing to label: a `key` that changes with it, and a way to `draw` it. */
export function interlude() {
  const state = queue.isGoalMet ? "met" : session.left ? queue.state : "spent";
  const facts = [state, session.left > 0, queue.shortage, connection.problem, project.pending];
  facts.push(stuckItems(project.goal), project.goal?.blocked);
  return { key: JSON.stringify(facts), draw: () => message(state) };
}

function message(state) {
  const done = `You labelled ${count(session.labelled, "item")} in ${duration(session.seconds)}.`;
  const progress = el("a.button.primary", { href: "#progress" }, "See progress");
  if (state === "spent") {
    const [amount, text] = MORE[session.unit];
    const rest = session.left ? " Every other item would take longer than you have left." : "";
    const more = el("button", { onclick: () => extend(amount) }, text);
    if (!session.left) queue.leave();
    return notice("Your budget is spent", done + rest, progress, more);
  }
  if (connection.problem) return busy("Waiting for the server");
  if (state === "met") {
    queue.leave();
    const goal = project.goal ? `The goal of ${atLeast(project.goal.target)}` : "The goal";
    return notice(`${goal} is met`, `${done} You can stop here.`, progress);
  }
  const pending = queue.shortage?.pending || project.pending;
  if (pending && ["exhausted", "failed"].includes(state)) {
    const text = `Still to be embedded: ${count(pending, "item")}. They come here as 'farsighted add' gets to them; if it has stopped, run it again.`;
    return notice("Waiting for more items", text);
  }
  if (state === "exhausted") return exhausted(queue.shortage, done, progress);
  if (state === "failed") {
    const stop =
      session.find && el("button", { onclick: () => hunt(null) }, "Look for all classes");
    return notice("No items could be chosen", sentence(queue.shortage.problem), stop);
  }
  return busy("Choosing the items most worth your time");
}

/** The items with no label that may hold a goal back, or "" if there are none. */
export function stuckItems(goal) {
  const kinds = ["skipped", "tied"].filter((kind) => goal?.[kind]);
  return kinds.map((kind) => count(goal[kind], `${kind} item`)).join(" and ");
}

export const stuckList = ({ tied, unsure }) => (tied || unsure ? "#review" : "#review/skipped");

function exhausted({ reserved, missing }, done, progress) {
  const stuck = stuckItems(project.goal);
  if (stuck && (project.goal.blocked || !(reserved || project.where.length))) {
    const review = el("a.button.primary", { href: stuckList(project.goal) }, "Review them");
    return notice(`The goal waits for ${stuck}`, `${done} It is not met yet.`, review);
  }
  const among = project.where.length ? ` where ${project.where.join(" and ")}` : "";
  const needed = project.goal ? " that the goal needs" : "";
  const rest = reserved
    ? `Out with other people: ${count(reserved, "item")}. Any that they give back come here.`
    : `Every item${among}${needed} is labelled or set aside.`;
  const lost = missing ? ` Left out because their files are missing: ${number(missing)}.` : "";
  const title = reserved ? "The rest is with other people" : "Nothing is left to label";
  const filtered = project.goal && among ? ` ${FILTERED}` : "";
  return notice(title, `${done} ${rest}${lost}${filtered}`, progress);
}
