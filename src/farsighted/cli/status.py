"""`status`."""

import json
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from farsighted.budget import format_duration
from farsighted.cli.options import ProjectFolder, open_project
from farsighted.cli.output import count, printable

_SKIPPED_SHOWN = 10
_OUTLOOKS = {
    "pays": "more labelling still pays: doubling the labels should add a point or more",
    "flat": "levelling off: doubling the labels should add under a point",
    "unknown": "too few audits yet to tell whether more labelling pays",
}


def status(
    folder: ProjectFolder,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")] = False,
) -> None:
    """Show counts, spend and audited accuracy.

    \b
    farsighted status otters
    """
    with open_project(folder) as project:
        figures = project.status()
    lines = map(printable, _lines(figures))
    typer.echo(json.dumps(figures, indent=2) if as_json else "\n".join(lines))


def _lines(figures: dict[str, Any]) -> Iterator[str]:
    model = f", embedded with {figures['model']['name']}" if figures["model"] else ""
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
    in_seconds = figures["cost_unit"] == "seconds"
    spent = format_duration(figures["spent"]) if in_seconds else f"{figures['spent']:.2f}"
    yield f"Spent      {spent}"
    yield from _accuracy_lines(figures["accuracy"])
    yield from _class_lines(figures["classes"])


def _accuracy_lines(accuracy: dict[str, Any] | None) -> Iterator[str]:
    if accuracy is None:
        yield "Accuracy   unknown until random audit items from 'select' or the page are labelled"
        return
    yield (
        f"Accuracy   {accuracy['value']:.0%} (95% interval {accuracy['low']:.0%} to "
        f"{accuracy['high']:.0%}, from {count(accuracy['audits'], 'audit item')})"
    )
    yield f"Outlook    {_OUTLOOKS[accuracy['more_labelling']]}"


def _class_lines(classes: dict[str, dict[str, Any]]) -> Iterator[str]:
    if not classes:
        return
    width = max(len(name) for name in ["Class", *classes])
    yield ""
    yield f"{'Class':{width}}  Labelled  Recall"
    for name, one in sorted(classes.items()):
        recall = "-"
        if one["audits"]:
            low, high = one["recall_interval"]
            recall = f"{one['recall']:.0%} ({low:.0%} to {high:.0%}, of {one['audits']})"
        yield f"{name:{width}}  {one['labelled']:8,}  {recall}"
