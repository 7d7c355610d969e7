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
const start = new StartView();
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

function stepView(step) {
  const at = tabs.findIndex((tab) => tab.hash === location.hash);
  location.hash = tabs.at((at + step) % tabs.length).hash;
}

// Choosing the tab that is already open leads back from "More like this".
for (const tab of tabs) tab.onclick = () => void (tab.hash === location.hash && route());
addEventListener("hashchange", route);
startHeader();
listenForKeys(currentView, stepView);
route();
