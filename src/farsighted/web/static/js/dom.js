// Building the page. Strings always become text nodes, so users' text is never markup.

export const $ = (selector) => document.querySelector(selector);

/** Make an element: el("button.primary", { onclick }, "Save"). */
export function el(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  return dress(document.createElement(tag), classes, attributes, children);
}

export function svg(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return dress(element, classes, attributes, children);
}

/** Replace an element's children, leaving out those that are false or missing. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).filter((child) => child || child === 0));
  return element;
}

function dress(element, classes, attributes, children) {
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element[key] = value;
    else if (key.startsWith("--")) element.style.setProperty(key, value);
    else if (value === true) element.setAttribute(key, "");
    else if (value !== false && value != null) element.setAttribute(key, value);
  }
  return fill(element, ...children);
}

/** A message that stands where items would. */
export function notice(title, text, ...actions) {
  const buttons = el("div.row", {}, ...actions);
  return el("div.notice", {}, el("h2", {}, title), text && el("p", {}, text), buttons);
}

export const busy = (text) => el("div.notice.busy", {}, el("div.spinner"), el("p", {}, text));

let toastTimer;

export function toast(text) {
  fill($("#toast"), text).hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").hidden = true), 6000);
}

/** Put a question, and resolve to the place of the choice made. The first is the safe one. */
export function ask(title, text, ...choices) {
  const buttons = choices.map((choice, value) => el("button", { value }, choice));
  const form = el("form.row", { method: "dialog" }, buttons);
  const dialog = el(
    "dialog",
    { "aria-label": title },
    el("h2", {}, title),
    el("p", {}, text),
    form,
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(Number(dialog.returnValue));
    };
  });
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Something whose changes others can follow. */
export class Watched {
  #watchers = [];

  watch(watcher) {
    this.#watchers.push(watcher);
  }

  changed(details) {
    for (const watcher of this.#watchers) watcher(details);
  }
}
