// Keeps the view in step with the address.

import { get } from "./api.js";
import { sleep } from "./dom.js";
import { startHeader } from "./header.js";
import { listenForKeys } from "./keyboard.js";
import { session } from "./session.js";
import { currentView, go, present } from "./stage.js";
import { GridView } from "./views/grid.js";
import { SearchView, SimilarView, UnconfirmedView } from "./views/lists.js";
import { ProgressView } from "./views/progress.js";
import { ReviewView } from "./views/review.js";
import { SingleView } from "./views/single.js";
import { StartView } from "./views/start.js";

const ASK_AGAIN_MS = 60_000;

const links = [...document.querySelectorAll("nav a")];
// Where Start, and the way back from a list, lead.
let lastTab = "single";
const goBack = () => go(lastTab);

const views = {
  start: new StartView(() => go(lastTab === "progress" ? "single" : lastTab)),
  single: new SingleView(),
  grid: new GridView(),
  search: new SearchView(),
  review: new ReviewView(),
  progress: new ProgressView(),
  similar: new SimilarView(goBack),
  unconfirmed: new UnconfirmedView(goBack),
};

const nameOf = (link) => link.hash.slice(1);

function route() {
  const [name, detail = ""] = location.hash.slice(1).split("/");
  const needs = { progress: true, single: session.started, grid: session.started };
  const isOpen = Object.hasOwn(views, name) && (needs[name] ?? session.annotator);
  if (links.some((link) => nameOf(link) === name)) lastTab = name;
  for (const link of links) link.ariaCurrent = isOpen && nameOf(link) === name ? "page" : null;
  present(isOpen ? views[name] : views.start, new URLSearchParams(`d=${detail}`).get("d"));
}

function stepView(step) {
  const tabs = links.filter((link) => !link.hidden).map(nameOf);
  go(tabs.at((tabs.indexOf(lastTab) + step) % tabs.length));
}

// A model that reads words may be added while the page is open.
async function offerSearch() {
  while (!(await get("searchable").catch(() => false))) await sleep(ASK_AGAIN_MS);
  links.find((link) => nameOf(link) === "search").hidden = false;
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  go(...nameOf(link).split("/"));
});
addEventListener("popstate", route);
offerSearch();
startHeader();
listenForKeys(currentView, stepView);
route();
