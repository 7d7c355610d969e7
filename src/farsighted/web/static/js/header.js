// The bar along the top: the budget running down, and whether everything is saved.

import { connection, project } from "./api.js";
import { clock } from "./clock.js";
import { $, el, fill } from "./dom.js";
import { count, stopwatch } from "./format.js";
import { outbox } from "./outbox.js";
import { sitting } from "./sitting.js";

const [who, left] = [el("span.who"), el("strong")];

function showBudget() {
  const share = sitting.started ? sitting.left / sitting.budget : 0;
  $("#budget").style.setProperty("--share", share);
  $("#budget").ariaValueNow = Math.round(100 * share);
  $("#budget").classList.toggle("paused", !clock.ticking);
  const amount = sitting.unit === "items" ? count(sitting.left, "item") : stopwatch(sitting.left);
  const paused = clock.idle && sitting.left ? ", paused" : "";
  who.textContent = sitting.annotator;
  left.textContent = sitting.started ? `${amount} left${paused}` : "Start";
}

function showSaving() {
  const problem = outbox.problem ?? connection.problem;
  const unsaved = outbox.size && count(outbox.size, "answer");
  const saving = $("#saving");
  if (unsaved) saving.dataset.state = problem ? "stuck" : "saving";
  else if (saving.dataset.state) saving.dataset.state = "saved";
  saving.textContent = { stuck: "Not saved", saving: "Saving", saved: "Saved" }[
    saving.dataset.state
  ];
  const kept = unsaved ? `This browser is keeping ${unsaved} until saving works again.` : "";
  const text = problem ? `${problem} Trying again. ${kept}` : "";
  // Rewriting the same alert would make a screen reader repeat it.
  if ($("#trouble").textContent !== text) fill($("#trouble"), text).hidden = !text;
}

export function startHeader() {
  document.title = `${project.name} – farsighted`;
  fill($("#project-name"), project.name);
  fill($("#sitting"), who, left);
  $("#show-keys").onclick = () => $("#keys").showModal();
  $("#keys").onclose = () => $("main").focus();
  sitting.watch(showBudget);
  outbox.watch(showSaving);
  connection.watch(showSaving);
  setInterval(showBudget, 500);
  showBudget();
  showSaving();
}
