// Giving answers and taking them back. Every view goes through here, so that each knows of the
// others' work. Undo takes back only what was done in the view where it is pressed.

import { randomToken } from "./api.js";
import { classes, inPresentClasses, spell } from "./classes.js";
import { clock } from "./clock.js";
import { Watched, toast } from "./dom.js";
import { drafts } from "./drafts.js";
import { count } from "./format.js";
import { outbox } from "./outbox.js";
import { session } from "./session.js";
import { keptInTab } from "./storage.js";

const ENTRIES_KEPT_ON_RELOAD = 300;
const QUEUED_VIEWS = ["single", "grid"];

const isLabelling = (action) => action === "label" || action === "review";

/** Watchers are given a list of { card, token, undone, queued }, with each card as it now is. */
class Answers extends Watched {
  // A step is a `view` with either the `entries` that it answered or the drafts that it `replaced`.
  #steps = keptInTab("steps", () => this.#latestSteps()) ?? [];
  #sessionToken = session.token;

  /** The entries that were answered in a view, newest first. */
  recent(view, most) {
    const steps = this.#steps.filter((step) => step.view === view && step.entries);
    return steps
      .slice(-most)
      .map((step) => step.entries)
      .reverse();
  }

  canUndo(view) {
    return this.#steps.some((step) => step.view === view);
  }

  /** Set drafts, as one step: pairs of a card and its { action, classes }. */
  draft(view, pairs) {
    if (!pairs.length) return;
    const queued = QUEUED_VIEWS.includes(view);
    const replaced = pairs.map(([{ key }]) => [key, drafts.get(key)]);
    this.#steps.push({ view, replaced });
    drafts.put(
      pairs.map(([{ key, second_opinion }, draft]) => [key, { ...draft, queued, second_opinion }]),
    );
  }

  /**
   * Record one step. Each entry has the `card` as it was on screen, an `action` and `classes`, and
   * is `chosen` unless it only accepts what was shown. A label over another is a review.
   */
  give(view, given) {
    const seconds = clock.take(given.map(({ card }) => card));
    const entries = given.map(({ card, action, classes = [], chosen = false, companion }, at) => ({
      card,
      action: action === "label" && (card.labels || card.tied) ? "review" : action,
      classes,
      chosen,
      queued: QUEUED_VIEWS.includes(view) && !companion,
      seconds: seconds[at],
      token: randomToken(),
    }));
    const keys = new Set(entries.map(({ card }) => card.key));
    this.#steps = this.#steps.flatMap((step) => {
      if (!step.replaced) return step;
      const replaced = step.replaced.filter(([key]) => !keys.has(key));
      return replaced.length ? { ...step, replaced } : [];
    });
    this.#steps.push({ view, entries });
    outbox.send(entries.map(asSent));
    session.update({
      labelled: session.labelled + labelsIn(entries),
      logged: seconds.reduce((sum, own) => sum + own, session.logged),
    });
    this.changed(entries.map((entry) => ({ ...entry, card: answered(entry) })));
    drafts.remove([...keys]);
  }

  /** Take back the view's last step, say what it was, and return the keys of its items. */
  undo(view) {
    const at = this.#steps.findLastIndex((step) => step.view === view);
    if (at < 0) {
      toast("There is nothing to undo in this view.");
      return [];
    }
    const [{ entries, replaced }] = this.#steps.splice(at, 1);
    if (replaced) {
      drafts.put(replaced);
      toast(`Took back your unconfirmed change to ${count(replaced.length, "item")}.`);
      return replaced.map(([key]) => key);
    }
    const later = this.#steps.slice(at).flatMap((step) => step.entries ?? []);
    const redone = new Set(later.map(({ card }) => card.key));
    const open = entries.filter(
      ({ card, token }) => !redone.has(card.key) && outbox.stateOf(token) !== "refused",
    );
    if (open.length) this.#withdraw(view, open);
    const kept = entries.length - open.length;
    const rest = kept ? ` Left ${count(kept, "item")} that had been answered again since.` : "";
    toast((open.length ? `Took back ${describe(open)}.` : "Took nothing back.") + rest);
    return open.map(({ card }) => card.key);
  }

  /** The next person at this tab must not undo the last one's answers. */
  followSession() {
    if (this.#sessionToken !== session.token) this.#steps = [];
    this.#sessionToken = session.token;
  }

  #withdraw(view, entries) {
    const undos = entries.map(({ card, token, queued }) => ({
      token: randomToken(),
      key: card.key,
      annotator: session.annotator,
      action: "undo",
      undoes: token,
      seconds: 0,
      queued,
    }));
    outbox.send(undos);
    session.update({ labelled: Math.max(0, session.labelled - labelsIn(entries)) });
    // A page comes back with its fixes, and an item with its ticks.
    const hasDrafts = view === "grid" || classes.ticking;
    const restored = entries
      .filter(({ chosen, queued }) => hasDrafts && queued && chosen)
      .map(({ card: { key, second_opinion }, action, classes }) => [
        key,
        { action, classes, queued: true, second_opinion },
      ]);
    this.changed(
      entries.map(({ card, queued }, at) => ({
        card: inPresentClasses(card),
        token: undos[at].token,
        undone: true,
        queued,
      })),
    );
    drafts.put(restored);
  }

  #latestSteps() {
    let room = ENTRIES_KEPT_ON_RELOAD;
    const full = this.#steps.findLastIndex((s) => (room -= (s.entries ?? s.replaced).length) < 0);
    return this.#steps.slice(full + 1);
  }
}

const labelsIn = (entries) => entries.filter(({ action }) => action === "label").length;

function asSent({ card, action, classes, chosen, queued, seconds, token }) {
  const { key, labels: seen, tied: seen_tie, second_opinion } = card;
  const answer = { token, key, annotator: session.annotator, action, classes, seconds, queued };
  return { ...answer, seen, seen_tie, second_opinion, chosen: chosen && isLabelling(action) };
}

function answered({ card, action, classes }) {
  if (!isLabelling(action)) return { ...card, aside: action };
  return { ...card, labels: classes, tied: false, votes: [], aside: null };
}

function describe(entries) {
  if (entries.length > 1) return `your answers on ${count(entries.length, "item")}`;
  const [{ card, action, classes }] = entries;
  return `“${isLabelling(action) ? spell(classes) : action}” on ${card.id}`;
}

export const answers = new Answers();
session.watch(() => answers.followSession());
