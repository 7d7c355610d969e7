// Keeps the view in step with the address.

import { startHeader } from "./header.js";
import { listenForKeys } from "./keyboard.js";
import { sitting } from "./sitting.js";
import { currentView, present } from "./stage.js";
import { GridView } from "./views/grid.js";
import { ProgressView } from "./views/progress.js";
import { ReviewView } from "./views/review.js";
import { SingleView } from "./views/single.js";
import { StartView } from "./views/start.js";

const tabs = [...document.querySelectorAll("nav a")];
const start = new StartView(() => go(location.hash in views ? location.hash : "#single"));
const views = {
  "#single": new SingleView(),
  "#grid": new GridView(),
  "#review": new ReviewView(),
  "#progress": new ProgressView(),
};

function route() {
  const { hash } = location;
  const isOpen = { "#progress": true, "#review": sitting.annotator }[hash] ?? sitting.started;
  const view = (isOpen && views[hash]) || start;
  for (const tab of tabs) tab.ariaCurrent = views[tab.hash] === view ? "page" : null;
  present(view);
}

// At once, so that the very next key goes to the new view.
function go(hash) {
  if (hash !== location.hash) history.pushState(null, "", hash);
  route();
}

function stepView(step) {
  const at = tabs.findIndex((tab) => tab.hash === location.hash);
  go(tabs.at((at + step) % tabs.length).hash);
}

for (const tab of tabs) {
  tab.onclick = (event) => {
    event.preventDefault();
    go(tab.hash);
  };
}
addEventListener("hashchange", route);
startHeader();
listenForKeys(currentView, stepView);
route();
