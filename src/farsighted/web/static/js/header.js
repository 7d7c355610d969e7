// The bar along the top: the budget running down, and whether everything is saved.

import { connection, project } from "./api.js";
import { clock } from "./clock.js";
import { $, el, fill } from "./dom.js";
import { drafts } from "./drafts.js";
import { count, number, stopwatch } from "./format.js";
import { outbox } from "./outbox.js";
import { session } from "./session.js";

const [who, left] = [el("span.who"), el("strong")];
let hasAnswered = false;

function showBudget() {
  const share = session.started ? session.left / session.budget : 0;
  $("#budget").style.setProperty("--share", share);
  $("#budget").ariaValueNow = Math.round(100 * share);
  $("#budget").classList.toggle("paused", !clock.ticking);
  const amount = session.unit === "items" ? count(session.left, "item") : stopwatch(session.left);
  const paused = clock.idle && session.left ? ", paused" : "";
  who.textContent = session.annotator;
  left.textContent = session.started ? `${amount} left${paused}` : "Start";
}

// Rewriting the same alert would make a screen reader repeat it.
function say(element, text) {
  if (element.textContent !== text) fill(element, text);
  element.hidden = !text;
}

function showSaving() {
  const problem = outbox.problem ?? connection.problem;
  const unsaved = outbox.waiting.length;
  hasAnswered ||= unsaved > 0;
  const state = unsaved ? (problem ? "stuck" : "saving") : "saved";
  const isShown = unsaved || (hasAnswered && !drafts.size && !outbox.wasRefused);
  $("#saving").dataset.state = state;
  say($("#saving"), isShown ? { stuck: "Not saved", saving: "Saving", saved: "Saved" }[state] : "");
  say($("#unconfirmed"), drafts.size ? `${number(drafts.size)} unconfirmed` : "");
  const kept = `This browser is keeping ${count(unsaved, "answer")} until saving works again.`;
  say($("#trouble"), problem ? `${problem} Trying again. ${unsaved ? kept : ""}` : "");
  const late = drafts.keys((draft) => draft.overtaken).length;
  const text = `Someone else got to ${count(late, "item")} before your answer. Look again`;
  say($("#overtaken"), late ? text : "");
}

function showProject() {
  const where = project.where.length ? ` (${project.where.join(", ")})` : "";
  document.title = `${project.name} – farsighted`;
  fill($("#project-name"), project.name + where).title = project.name + where;
}

export function startHeader() {
  showProject();
  fill($("#session"), who, left);
  $("#show-keys").onclick = () => $("#keys").showModal();
  $("#keys").onclose = () => $("main").focus();
  session.watch(showBudget);
  for (const source of [outbox, connection, drafts]) source.watch(showSaving);
  setInterval(showBudget, 500);
  showBudget();
  showSaving();
}
