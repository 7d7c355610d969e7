"""`add` and `relocate`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from farsighted.cli.options import ProjectFolder, Ray, open_project, text_option
from farsighted.cli.output import count, say

if TYPE_CHECKING:
    from farsighted.project import AddReport, Project

_SKIPPED_SHOWN = 20


def add(
    folder: ProjectFolder,
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE",
            help="A folder of images, videos, text or .npy files; a table; or a .npy file.",
        ),
    ],
    labels_from_folders: Annotated[
        bool,
        typer.Option("--labels-from-folders", help="Take each file's top folder as its label."),
    ] = False,
    multilabel: Annotated[
        bool, typer.Option("--multilabel", help="In a new project, allow several labels an item.")
    ] = False,
    clip: Annotated[
        str | None, text_option("TIME", "Make each stretch of a video an item, as in 10s.")
    ] = None,
    model: Annotated[
        str | None, text_option("NAME", "A Hugging Face model, or a folder that holds one.")
    ] = None,
    kind: Annotated[
        str | None, text_option("KIND", "Take only image, video or text files.", "--kind")
    ] = None,
    cost_unit: Annotated[
        str | None, text_option("UNIT", "In a new project, seconds (the default) or money.")
    ] = None,
    keep_labels: Annotated[
        bool,
        typer.Option("--keep-labels", help="Keep an id's label however much its content changed."),
    ] = False,
    id_column: Annotated[str | None, text_option("NAME", "A table's column of ids.")] = None,
    path_column: Annotated[str | None, text_option("NAME", "Its column of files.")] = None,
    text_column: Annotated[str | None, text_option("NAME", "Its column of texts.")] = None,
    vector_column: Annotated[str | None, text_option("NAME", "Its column of vectors.")] = None,
    cost_column: Annotated[str | None, text_option("NAME", "Its column of costs.")] = None,
    label_column: Annotated[str | None, text_option("NAME", "Its column of labels.")] = None,
    ray: Ray = None,
) -> None:
    """Add items to a project, making it if new.

    Run it again to take in new, changed and renamed files, or to resume. Other commands work
    meanwhile on what is ready.

    \b
    farsighted add otters /media/camera-trap
    """
    with open_project(folder, ray) as project:
        for source in sources:
            report = project.add(
                source,
                model=model,
                kind=kind,
                clip=clip,
                labels_from_folders=labels_from_folders,
                multilabel=multilabel or None,
                cost_unit=cost_unit,
                keep_labels=keep_labels,
                id_column=id_column,
                path_column=path_column,
                text_column=text_column,
                vector_column=vector_column,
                cost_column=cost_column,
                label_column=label_column,
            )
            _show(project, report)


def relocate(
    folder: ProjectFolder,
    source: Annotated[str, typer.Argument(metavar="NEW_PLACE", help="Where the source is now.")],
    old: Annotated[
        str | None, text_option("OLD_PLACE", "Where it was, if several could be meant.", "--from")
    ] = None,
) -> None:
    """Point a project at a source's new place.

    Labels and embeddings are kept.

    \b
    farsighted relocate otters /Volumes/camera-trap
    """
    with open_project(folder) as project:
        _show(project, project.relocate(source, old=old))


def _show(project: Project, report: AddReport) -> None:
    for id, reason in report.skipped[:_SKIPPED_SHOWN]:
        say(f"Skipped {id}: {reason}")
    if len(report.skipped) > _SKIPPED_SHOWN:
        say("'farsighted status --json' lists all the skipped files.")
    tallies = vars(report) | {"skipped": len(report.skipped)}
    changes = ", ".join(f"{number:,} {what}" for what, number in tallies.items() if number)
    items = project.status()["items"]
    say(f"{changes or 'Nothing new'}. The project has {count(items, 'item')}.")
    if not items:
        raise typer.Exit(1)
