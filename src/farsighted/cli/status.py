"""`status`."""

import json
import math
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from farsighted.budget import format_duration
from farsighted.cli.options import ProjectFolder, open_project
from farsighted.cli.output import count, show

_SKIPPED_SHOWN = 10
_OUTLOOKS = {
    "pays": "more labelling probably pays: doubling the labels should add a point or more",
    "flat": "levelling off: doubling the labels should add under a point",
    "unknown": "too few audits yet to tell whether more labelling pays",
}


def status(
    folder: ProjectFolder,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")] = False,
) -> None:
    """Show counts, spend, audited accuracy and the goal.

    \b
    farsighted status otters
    """
    with open_project(folder) as project:
        figures = project.status()
    for line in json.dumps(figures, indent=2).splitlines() if as_json else _lines(figures):
        show(line)


def claim(goal: dict[str, Any]) -> str:
    """What is proven so far. It is rounded down, so that it stays true."""
    share = f"{math.floor(1000 * goal['bound'] + 1e-9) / 10:g}%"
    if goal["kind"] == "recall" and goal["met"] and not goal["found"]:
        return f"every item is labelled, and none as {goal['find']!r}"
    what = f"{goal['find']!r} is found" if goal["kind"] == "recall" else "the labels are right"
    return f"at least {share} of {what}, at {goal['confidence']:.0%} confidence"


def goal_lines(goal: dict[str, Any], cost_unit: str) -> Iterator[str]:
    what = f"recall of {goal['find']!r}" if goal["kind"] == "recall" else "accuracy"
    state = "met" if goal["met"] else f"not met yet ({goal['stage']})"
    yield f"Goal       {100 * goal['target']:g}% {what}: {state}"
    yield f"Proven     {claim(goal) if goal['bound'] or goal['met'] else 'nothing yet'}"
    if goal["kind"] == "recall":
        left = goal["left"]
        likely = f"at most {left['high']:,} left"
        if left["value"] is not None:
            likely = f"likely {left['value']:,} left ({left['low']:,} to {left['high']:,})"
        yield f"Found      {goal['found']:,} in {count(goal['read'], 'item')} read; {likely}"
        yield f"Rule       {goal['rule']}"
    if goal["met"]:
        return
    if goal["blocked"]:
        yield f"To finish  {waits_for(goal)}"
        return
    yield f"To finish  {_work_left(goal, cost_unit) or 'cannot tell yet'}"
    if goal["skipped"] or goal["tied"]:
        yield f"           {_stuck(goal)} may count against the goal until labelled"


def verdict(goal: dict[str, Any], cost_unit: str) -> str:
    """Whether to stop, in one line."""
    if goal["met"]:
        return f"The goal is met, so you can stop: {claim(goal)}."
    if goal["blocked"]:
        return f"Whatever else is labelled, {waits_for(goal)}."
    left = _work_left(goal, cost_unit)
    return f"The goal is not met yet: {left}." if left else "The goal is not met yet."


def _work_left(goal: dict[str, Any], cost_unit: str) -> str | None:
    if goal["cost_left"] is None:
        return None
    cost, items = _amount(goal["cost_left"], cost_unit), count(goal["items_left"], "item")
    return f"likely {cost} more ({items})"


def waits_for(goal: dict[str, Any]) -> str:
    return f"the goal waits for {_stuck(goal)} to be labelled, in Review or by 'import --review'"


def _stuck(goal: dict[str, Any]) -> str:
    kinds = (count(goal[kind], f"{kind} item") for kind in ("skipped", "tied") if goal[kind])
    return " and ".join(kinds)


def _amount(cost: float, unit: str) -> str:
    return format_duration(cost) if unit == "seconds" else f"{cost:.2f}"


def _lines(figures: dict[str, Any]) -> Iterator[str]:
    is_lone = figures["model"] and len(figures["views"]) < 2
    model = f", embedded with {figures['model']['name']}" if is_lone else ""
    yield f"Items      {figures['items']:,} ({figures['kind']}{model})"
    yield f"Labelled   {figures['labelled']:,}"
    for name, note in [
        ("pending", "not embedded yet; if 'add' has stopped, run it again"),
        ("reserved", "out for labelling"),
        ("disputed", "tied, and waiting for review"),
        ("unsure", "waiting for review"),
        ("missing", "no longer in their source; their labels are kept"),
        ("skipped", "could not be read"),
    ]:
        if figures[name]:
            yield f"{name.title():10} {figures[name]:,} ({note})"
    for file in figures["skipped_files"][:_SKIPPED_SHOWN]:
        yield f"           {file['id']}: {file['reason']}"
    yield f"Spent      {_amount(figures['spent'], figures['cost_unit'])}"
    yield from _view_lines(figures)
    if goal := figures["goal"]:
        yield from goal_lines(goal, figures["cost_unit"])
    else:
        yield from _accuracy_lines(figures["accuracy"])
    yield from _class_lines(figures["classes"], _can_tell(figures["accuracy"]))


def _view_lines(figures: dict[str, Any]) -> Iterator[str]:
    views, weights = figures["views"], figures["view_weights"] or {}
    for place, view in enumerate(views if len(views) > 1 else ()):
        facts = [f"{weights[view['name']]:.0%} of the weight"] if view["name"] in weights else []
        if view["embedded"] < figures["items"]:
            facts.append(f"on {count(view['embedded'], 'item')}")
        about = f": {', '.join(facts)}" if facts else ""
        yield f"{'' if place else 'Views':10} {view['name']}{about}"
    if "sequence" in weights:
        yield f"{'':10} the rest of each sequence: {weights['sequence']:.0%} of the weight"


def _can_tell(accuracy: dict[str, Any] | None) -> bool:
    """Not with over a tenth of the audits unanswered, since those may be the hard ones."""
    return accuracy is not None and accuracy["unanswered"] <= accuracy["audits"] / 9


def _accuracy_lines(accuracy: dict[str, Any] | None) -> Iterator[str]:
    if accuracy is None:
        yield "Accuracy   cannot tell yet: it takes recent audit items, from 'select' or the page"
        return
    interval = f"95% interval {accuracy['low']:.0%} to {accuracy['high']:.0%}"
    basis = f"from {count(accuracy['audits'], 'audit item')}"
    if unanswered := accuracy["unanswered"]:
        basis += f" and {unanswered:,} skipped or unanswered"
    value = f"{accuracy['value']:.0%}" if _can_tell(accuracy) else "cannot tell yet"
    yield f"Accuracy   {value} ({interval}, {basis})"
    yield f"Outlook    {_OUTLOOKS[accuracy['more_labelling']]}"


def _class_lines(classes: dict[str, dict[str, Any]], can_tell: bool) -> Iterator[str]:
    if not classes:
        return
    width = max(len(name) for name in ["Class", *classes])
    yield ""
    has_recall = can_tell and any(one["audits"] for one in classes.values())
    yield f"{'Class':{width}}  Labelled{'  Recall' if has_recall else ''}"
    for name, one in sorted(classes.items()):
        recall = "-" if has_recall else ""
        if one["audits"] and can_tell:
            low, high = one["recall_interval"]
            recall = f"{one['recall']:.0%} ({low:.0%} to {high:.0%}, of {one['audits']})"
        yield f"{name:{width}}  {one['labelled']:8,}  {recall}".rstrip()
