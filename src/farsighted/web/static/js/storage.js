// Work in progress is kept in the browser, so that it outlives views, reloads and the server.

import { project } from "./api.js";
import { toast } from "./dom.js";

const SAVE_EVERY_MS = 2000;

function write(storage, name, value) {
  try {
    storage.setItem(name, JSON.stringify(value));
  } catch {
    toast("The browser's storage is full. Keep this tab open until everything is saved.");
  }
}

/** Values that all tabs share, and that outlive them. Each has its own entry, so none is overwritten. */
export class SharedMap {
  constructor(name) {
    this.prefix = `farsighted:${project.uid}:${name}:`;
  }

  get(key) {
    return JSON.parse(localStorage.getItem(this.prefix + key));
  }

  set(key, value) {
    write(localStorage, this.prefix + key, value);
  }

  delete(key) {
    localStorage.removeItem(this.prefix + key);
  }

  entries() {
    return Object.keys(localStorage)
      .filter((name) => name.startsWith(this.prefix))
      .map((name) => name.slice(this.prefix.length))
      .map((key) => [key, this.get(key)])
      .filter(([, value]) => value !== null);
  }

  /** Call `watcher` when another tab makes a change. */
  watch(watcher) {
    addEventListener("storage", ({ key }) => key?.startsWith(this.prefix) && watcher());
  }
}

const savers = [];
const saveAll = () => savers.forEach((save) => save());
addEventListener("pagehide", saveAll);
addEventListener("visibilitychange", saveAll);
setInterval(saveAll, SAVE_EVERY_MS);

/** Keep what `read` gives for this tab's next page load, and return what the last one kept. */
export function keptInTab(name, read) {
  const entry = `farsighted:${project.uid}:tab:${name}`;
  savers.push(() => write(sessionStorage, entry, read()));
  return JSON.parse(sessionStorage.getItem(entry));
}
