"""`import`, `classes` and `mistakes`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from farsighted.cli.options import (
    Out,
    ProjectFolder,
    destination,
    open_project,
    text_option,
    with_options,
)
from farsighted.cli.output import count, say, show
from farsighted.cli.status import verdict
from farsighted.exchange import LabelReading

if TYPE_CHECKING:
    from farsighted.project import ImportReport


@with_options(LabelReading)
def import_labels(
    folder: ProjectFolder,
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="A table of id,label[,seconds,annotator], or a tool's export."
        ),
    ],
    annotator: Annotated[
        str, text_option("NAME", "Who gave the labels, where the file does not say.")
    ] = "",
    review: Annotated[
        bool, typer.Option("--review", help="Let these labels overrule everyone's earlier ones.")
    ] = False,
    skip_unknown: Annotated[
        bool, typer.Option("--skip-unknown", help="Leave out rows whose id is not in the project.")
    ] = False,
    accept_predictions: Annotated[
        bool,
        typer.Option(
            "--accept-predictions", help="From predict's output, also take rows nobody changed."
        ),
    ] = False,
    ids: Annotated[
        str | None,
        text_option(
            "WHEN",
            "'now' or 'earlier': which items a file means, "
            "if it lacks this project's keys and its ids leave doubt.",
        ),
    ] = None,
    **reading: Any,
) -> None:
    """Record the labels in a file: all of them, or none.

    Importing the same file again changes nothing. With a goal, it says whether you can stop.

    \b
    farsighted import otters batch.csv
    """
    with open_project(folder) as project:
        report = project.import_labels(
            file,
            annotator=annotator,
            review=review,
            skip_unknown=skip_unknown,
            accept_predictions=accept_predictions,
            ids=ids,  # type: ignore[arg-type]
            **reading,
        )
        _show_import(report)
        if goal := project.goal():
            say(verdict(goal, project.cost_unit))


def _show_import(report: "ImportReport") -> None:
    say(f"Recorded {count(report.recorded, 'answer')}.")
    if report.new_classes:
        say(f"New classes: {', '.join(map(repr, report.new_classes))}.")
    if report.unchanged:
        say(f"{count(report.unchanged, 'row')} changed nothing.")
    if report.predictions:
        say(
            f"Left out {count(report.predictions, 'prediction')} that nobody changed: "
            "--accept-predictions records them as people's labels."
        )
    if report.outdated:
        say(
            f"Left out {count(report.outdated, 'row')} repeating a label that has since been "
            "changed or withdrawn: to go back to it, make its class again if that was deleted, "
            "and import a new file of its id and label with --review."
        )
    if report.overruled:
        say(
            f"{count(report.overruled, 'answer')} did not change the item's label, as a review, a "
            "majority or a later answer says otherwise: to overrule that, import the ids and "
            "labels with --review."
        )
    if report.unknown:
        say(f"Left out {count(report.unknown, 'row')} with unknown ids.")
    if report.disputed:
        say(
            f"Annotators are tied on {count(report.disputed, 'item')}: "
            "settle them under Review on the page, or import with --review."
        )


def classes(
    folder: ProjectFolder,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="NAME", help="Classes to make.")
    ] = None,
    describe: Annotated[
        list[tuple[str, str]] | None,
        text_option("NAME TEXT", "Say what belongs in a class, and make it if it is new."),
    ] = None,
    file: Annotated[
        Path | None,
        text_option(
            "FILE", "Make the classes in a list, or a table of name,description.", "--from"
        ),
    ] = None,
    encoding: Annotated[
        str | None, text_option("NAME", "That file's encoding, if it is not UTF-8.")
    ] = None,
    rename: Annotated[
        list[tuple[str, str]] | None, text_option("OLD NEW", "Rename a class, keeping its labels.")
    ] = None,
    merge: Annotated[
        list[tuple[str, str]] | None,
        text_option("OLD INTO", "Count one class's labels as another's."),
    ] = None,
    delete: Annotated[
        list[str] | None, text_option("NAME", "Delete a class. Its items become unlabelled.")
    ] = None,
) -> None:
    """List, make, describe, rename, merge or delete classes.

    A label makes its class by itself. A class made ahead is offered to annotators, and its name or
    description teaches the model before any label does. --describe, --rename, --merge and --delete
    may be repeated.

    \b
    farsighted classes otters otter mink empty
    farsighted classes otters --describe otter "a sleek brown animal, often swimming"
    """
    with open_project(folder) as project:
        for old, new in rename or ():
            project.rename_class(old, new)
        wanted: dict[str, str | None] = dict.fromkeys(names or ())
        if file:
            from farsighted.exchange import read_classes

            wanted |= read_classes(file, encoding=encoding or project.encoding)
        if wanted := wanted | dict(describe or ()):
            project.add_classes(wanted)
        for old, into in merge or ():
            project.merge_classes(old, into)
        for name in delete or ():
            before = project.status()
            project.delete_class(name)
            after = project.status()
            if before["goal"] and not after["goal"]:
                say("The goal to find it has ended.")
            if lost := before["labelled"] - after["labelled"]:
                say(f"{count(lost, 'item')} now without a label; the answers stay in the history.")
        for _, name, description in project.class_details:
            show(f"{name}: {description}" if description else name)


def mistakes(folder: ProjectFolder, out: Out = None) -> None:
    """List the labels that are likely to be wrong.

    These are the ones that Review shows on the page, the likeliest first. Correct the label column,
    and import the file with --review. To confirm a label as right, clear its check cell.

    \b
    farsighted mistakes otters --out check.csv
    """
    with open_project(folder) as project:
        project.check_output(out, None)
        table = project.label_mistakes()
        table.write(destination(out))
    say(f"{count(len(table), 'label')} may be wrong." if len(table) else "No label looks wrong.")
