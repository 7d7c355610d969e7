"""What audits and goals come to today, worked out from the store without NumPy or writing."""

from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

from farsighted.project.store import Store
from farsighted.project.store.goals import Goal, Goals
from farsighted.quality.accuracy import Accuracy, Audit, Share, estimate_accuracy
from farsighted.quality.bounds import CONFIDENCE, errors_allowed, most_errors, risk_of, weigh

_OUTLOOKS = {True: "pays", False: "flat", None: "unknown"}
_TEACHING_RULE = (
    "Until audits begin, the bound is the share of the items that people have labelled."
)
_ACCURACY_RULE = (
    "The model's labels were frozen and audited at random, with weights. The bound is a betting "
    "confidence sequence (Waudby-Smith and Ramdas 2024), valid however often it is read."
)


class Claim(NamedTuple):
    """At most ``errors`` of the ``items`` are wrong. ``untouched`` ones came after the freeze.

    ``stuck`` ones are skipped or tied, and count as errors whatever else is labelled.
    """

    items: int
    unlabelled: int
    errors: int
    stuck: int
    audits: int | None = None
    untouched: int = 0

    def meets(self, accuracy: float) -> bool:
        is_proven = self.errors <= errors_allowed(accuracy, self.items)
        return is_proven and self.items > 0 and not self.untouched


def read_figures(store: Store) -> dict[str, Any]:
    """The ``accuracy``, the ``goal``, the ``view_weights``, and the ``recall`` by class key."""
    with store.transaction(write=False):
        goal, items = Goals(store).get(), store.items.counts()["items"]
        unlabelled = items - Goals(store).labelled()
        audits = [audit for _, audit in uniform_audits(store, unlabelled)]
        accuracy = estimate_accuracy(audits, store.answers.counts()["labelled"], unlabelled)
        recalls = accuracy.recall if accuracy else {}
        figures: dict[str, Any] = {
            "accuracy": accuracy and _accuracy_figures(accuracy),
            "goal": read_goal(store),
            "view_weights": _view_weights(store),
            "recall": {key: _recall_figures(recalls.get(key)) for key in store.classes.names()},
        }
        if goal and goal.find is None and (frozen := _frozen_accuracy(store, figures["goal"])):
            figures["accuracy"] = frozen
        return figures


def read_goal(store: Store) -> dict[str, Any] | None:
    with store.transaction(write=False):
        if (goal := Goals(store).get()) is None:
            return None
        figures = _accuracy_goal(store, goal) if goal.find is None else _recall_goal(store, goal)
        passed = store.answers.passed_over()
        figures |= {"skipped": len(passed), "unsure": sum(passed.values())}
        figures["tied"] = len(Goals(store).tied())
    if figures["met"]:
        figures |= {"stage": "met", "cost_left": 0.0, "items_left": 0}
    return {"target": goal.target, "confidence": CONFIDENCE, **figures}


def read_claim(store: Store) -> Claim:
    """The bound on the errors among all that `predict` prints, by today's labels and items."""
    goals = Goals(store)
    with store.transaction(write=False):
        items, proof = store.items.counts()["items"], goals.proof()
        unlabelled = items - goals.labelled()
        absent = set(goals.absent())
        stuck = {*store.answers.passed_over(), *goals.tied()} - absent
        if proof is None or proof.labels is None:
            return Claim(items, unlabelled, unlabelled, len(stuck))
        draws, exits, given = goals.draws(), goals.exits(), goals.removed_labels()
        since = store.answers.consensus(proof.labels_version)
    given |= {key: one.classes for key, one in since.items() if one.classes is not None}
    wrong = {key for key, classes in given.items() if proof.label_of(key) not in (None, classes)}
    unknown = {key for key in exits if key not in given and key not in absent}
    history = weigh(draws, exits, wrong, unknown, risk_of(proof.attempt), absent - given.keys())
    # Unlabelled items with no frozen label were never open to audit, so each counts as wrong.
    left_the_pool = sum(proof.label_of(key) is not None for key in absent | given.keys())
    uncovered = unlabelled - (proof.covered - left_the_pool)
    errors = most_errors(history, unlabelled - uncovered) + uncovered
    unfrozen = {key for key in stuck if proof.label_of(key) is None}
    audits, counted = sum(draw.item in given for draw in draws), unfrozen | (stuck & unknown)
    return Claim(items, unlabelled, errors, len(counted), audits, uncovered - len(unfrozen))


def uniform_audits(
    store: Store, unlabelled: int, or_untouched: bool = False
) -> Iterator[tuple[int, Audit]]:
    """Each audit item, oldest first. The latest batches count only once one of them is begun."""
    stored = store.audits.all()
    begun = max((audit.batch for audit in stored if audit.seen), default=-1)
    came_after = cache(store.audits.unlabelled_after)
    for number, group in groupby(stored, key=lambda audit: audit.batch):
        batch = list(group)
        scored = [audit for audit in batch if audit.spent is not None]
        # A batch grows stale as one, or those that were put off would count for longer.
        labelled = min(audit.labelled for audit in scored or batch)
        for audit in batch if number <= begun or or_untouched else ():
            if audit.truth is not None and audit.predicted is None:
                continue  # It waits to be scored, or there was no model to score.
            unseen = (came_after(audit.newest) + audit.unseen) / max(1, unlabelled)
            said, spent = audit.predicted or (), audit.spent or 0.0
            yield audit.item, Audit(said, audit.truth, labelled, spent, unseen)


def _view_weights(store: Store) -> dict[str, float] | None:
    """Those of the last training, unless a view has been added or dropped since."""
    weights, views = store.setting("view_weights", {}), set(store.views.names())
    return weights if weights.keys() - {"sequence"} == views != set() else None


def _accuracy_goal(store: Store, goal: Goal) -> dict[str, Any]:
    claim, outlook = read_claim(store), Goals(store).noted(goal)
    bound = 1 - claim.errors / claim.items if claim.items else 0.0
    cost, items, errors = outlook.get("cost"), outlook.get("items"), outlook.get("errors")
    is_blocked = claim.stuck > errors_allowed(goal.target, claim.items)
    if cost is not None and items is not None:
        # Less what has been labelled since. If that was more than the plan, the plan was wrong.
        items = max(1, items)
        left = round(items - (outlook["unlabelled"] - claim.unlabelled))
        cost, items = (left * cost / items, left) if left > 0 else (None, None)
    if is_blocked:
        cost = items = errors = None
    return {
        "kind": "accuracy",
        "met": claim.meets(goal.target),
        "bound": bound,
        "estimate": None if errors is None else max(bound, 1 - errors / claim.items),
        "cost_left": cost,
        "items_left": items,
        "stage": "teaching" if claim.audits is None else "auditing",
        "audits": claim.audits or 0,
        "blocked": is_blocked,
        "rule": _TEACHING_RULE if claim.audits is None else _ACCURACY_RULE,
    }


def _recall_goal(store: Store, goal: Goal) -> dict[str, Any]:
    assert goal.find is not None
    figures = Goals(store).noted(goal)
    if figures.get("labels_version") != store.answers.version():
        # Only labels that no command has taken in yet lead here.
        from farsighted.project.batches.hunting import Hunt
        from farsighted.project.snapshot import Snapshot

        figures = Hunt(store, goal, Snapshot(store)).figures()
    del figures["labels_version"]
    return {"kind": "recall", "find": store.classes.names()[goal.find], **figures}


def _frozen_accuracy(store: Store, goal: dict[str, Any]) -> dict[str, Any] | None:
    """The goal's own figures, as a share of the unlabelled items."""
    items = store.items.counts()["items"]
    unlabelled = items - Goals(store).labelled()
    if not goal["audits"] or goal["estimate"] is None or not unlabelled:
        return None
    value, low = (1 - (1 - goal[name]) * items / unlabelled for name in ("estimate", "bound"))
    share = Share(value, max(0.0, low), 1.0, goal["audits"])
    curve = [(store.answers.spent(), share)]
    return _accuracy_figures(Accuracy(share, 0, {}, curve, None, None))


def _accuracy_figures(accuracy: Accuracy) -> dict[str, Any]:
    return accuracy.overall._asdict() | {
        "unanswered": accuracy.unanswered,
        "more_labelling": _OUTLOOKS[accuracy.pays],
        "gain_from_doubling": accuracy.gain,
        "curve": [{"spent": spent, **share._asdict()} for spent, share in accuracy.curve],
    }


def _recall_figures(share: Share | None) -> dict[str, Any]:
    return {
        "recall": share and share.value,
        "recall_interval": share and [share.low, share.high],
        "audits": share.audits if share else 0,
    }
