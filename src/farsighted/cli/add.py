"""`add`, `relocate` and `remove`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from farsighted.cli.options import (
    ProjectFolder,
    Ray,
    Where,
    open_project,
    text_option,
    with_options,
)
from farsighted.cli.output import count, say
from farsighted.exchange.reading import ItemReading

if TYPE_CHECKING:
    from farsighted.project import AddReport, Project

_SKIPPED_SHOWN = 20
_FROM_FOLDERS = "--labels-from-folders"


class AddCommand(TyperCommand):
    """Lets the level be left out after --labels-from-folders, which Typer alone does not."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        def has_level(following: str) -> bool:
            return len(following) == 1 and following.isdecimal() and not Path(following).exists()

        pairs = zip(args, [*args[1:], ""], strict=False)
        args = [f"{a}=1" if a == _FROM_FOLDERS and not has_level(b) else a for a, b in pairs]
        return super().parse_args(ctx, args)


@with_options(ItemReading)
def add(
    folder: ProjectFolder,
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE",
            help="A folder of images, videos, text or .npy files; a table; or a .npy file.",
            show_default=False,
        ),
    ] = None,
    labels_from_folders: Annotated[
        int,
        text_option(
            "[LEVEL]", "Take each file's top folder as its label, or the one at this level."
        ),
    ] = 0,
    multilabel: Annotated[
        bool, typer.Option("--multilabel", help="In a new project, allow several labels an item.")
    ] = False,
    model: Annotated[
        list[str] | None,
        text_option(
            "NAME", "A Hugging Face model, a folder that holds one, or 'words'. Repeat for several."
        ),
    ] = None,
    drop_model: Annotated[
        list[str] | None, text_option("NAME", "Delete this model's view. Labels stay.")
    ] = None,
    embed_all: Annotated[
        bool,
        typer.Option("--embed-all", help="Run the slow models on every item of a large pool too."),
    ] = False,
    sequence_gap: Annotated[
        str | None,
        text_option("TIME", "Join a folder's pictures taken within this time, as in 60s."),
    ] = None,
    clip: Annotated[
        str | None, text_option("TIME", "Make each stretch of a video an item, as in 10s; or none.")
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
    ray: Ray = None,
    **reading: Any,
) -> None:
    """Add items to a project, making it if new.

    Run it again to take in new, changed and renamed files, or to resume. Other commands work
    meanwhile on what is ready. A table of ids and other columns adds those columns to the items.
    Without a source, the options apply to the items that the project has.

    \b
    farsighted add otters /media/camera-trap --sequence-gap 60s
    """
    with open_project(folder, ray) as project:
        # A view that is being replaced goes last, as a project always keeps one.
        dropping = list(drop_model or ())
        while dropping and not model:
            project.drop_view(dropping.pop(0))
        for source in sources or [None]:  # type: ignore[list-item]
            report = project.add(
                source,
                model=model,
                kind=kind,
                clip=clip,
                labels_from_folders=labels_from_folders,
                multilabel=multilabel or None,
                cost_unit=cost_unit,
                keep_labels=keep_labels,
                sequence_gap=sequence_gap,
                embed_all=embed_all,
                **reading,
            )
            _show(project, report)
        for name in dropping:
            project.drop_view(name)
        views = project.views
        if model or drop_model or len(views) > 1:
            say("Views: " + ", ".join(f"{v['name']} ({v['embedded']:,})" for v in views) + ".")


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


def remove(
    folder: ProjectFolder,
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="ID", help="The items' ids or keys.", show_default=False),
    ] = None,
    where: Where = None,
    erase: Annotated[
        bool,
        typer.Option(
            "--erase", help="Leave nothing of their text, name or vectors in the project."
        ),
    ] = False,
) -> None:
    """Take items out of the project for good.

    They leave selection, training and exports, and stay out if their source is added again. Your
    own files are never touched.

    \b
    farsighted remove otters --where folder=car-park --erase
    """
    with open_project(folder) as project:
        removed = project.remove(ids or (), where=where, erase=erase)
        say(f"{'Erased' if erase else 'Removed'} {count(removed, 'item')}.")


def _show(project: Project, report: AddReport) -> None:
    for id, reason in report.skipped[:_SKIPPED_SHOWN]:
        say(f"Skipped {id}: {reason}")
    if len(report.skipped) > _SKIPPED_SHOWN:
        say("'farsighted status --json' lists all the skipped files.")
    tallies = vars(report) | {"skipped": len(report.skipped)}
    words = {"left_out": "left out as removed", "described": "given more columns"}
    changes = ", ".join(f"{n:,} {words.get(what, what)}" for what, n in tallies.items() if n)
    items = project.status()["items"]
    say(f"{changes or 'Nothing new'}. The project has {count(items, 'item')}.")
    if not items:
        raise typer.Exit(1)
