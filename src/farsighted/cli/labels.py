"""`import` and `classes`."""

from pathlib import Path
from typing import Annotated

import typer

from farsighted.cli.options import ProjectFolder, open_project, text_option
from farsighted.cli.output import count, printable, say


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
    id_column: Annotated[str | None, text_option("NAME", "The column of ids.")] = None,
    label_column: Annotated[str | None, text_option("NAME", "The column of labels.")] = None,
    seconds_column: Annotated[str | None, text_option("NAME", "The column of times.")] = None,
    annotator_column: Annotated[str | None, text_option("NAME", "The column of names.")] = None,
    where: Annotated[
        list[str] | None, text_option("COLUMN=VALUE", "Take only these rows. May be repeated.")
    ] = None,
) -> None:
    """Record the labels in a file: all of them, or none.

    Importing the same file again changes nothing.

    \b
    farsighted import otters batch.csv
    """
    if any("=" not in condition for condition in where or ()):
        raise typer.BadParameter("write it as COLUMN=VALUE", param_hint="--where")
    with open_project(folder) as project:
        report = project.import_labels(
            file,
            annotator=annotator,
            review=review,
            skip_unknown=skip_unknown,
            id_column=id_column,
            label_column=label_column,
            seconds_column=seconds_column,
            annotator_column=annotator_column,
            accept_predictions=False,
            where=dict(condition.split("=", 1) for condition in where or ()) or None,
        )
    say(f"Recorded {count(report.recorded, 'answer')}.")
    if report.unchanged:
        say(f"{count(report.unchanged, 'row')} changed nothing.")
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
    rename: Annotated[
        tuple[str, str] | None, text_option("OLD NEW", "Rename a class, keeping its labels.")
    ] = None,
) -> None:
    """List, make or rename classes.

    A label makes its class by itself; make classes ahead to offer them to annotators.

    \b
    farsighted classes otters otter mink empty
    """
    with open_project(folder) as project:
        if rename:
            project.rename_class(*rename)
        for name in names or ():
            project.add_class(name)
        for name in project.classes:
            typer.echo(printable(name))
