"""`select` and `release`."""

from pathlib import Path
from typing import Annotated

import typer

from farsighted.cli.options import (
    Kernel,
    Out,
    ProjectFolder,
    Ray,
    destination,
    open_project,
    text_option,
)
from farsighted.cli.output import count, say
from farsighted.selection import STRATEGY_NAMES


def select(
    folder: ProjectFolder,
    budget: Annotated[
        str,
        text_option(
            "AMOUNT",
            "What each annotator may spend: 90s, 10min, 1h30m, 50items or 20usd.",
            "--budget",
        ),
    ],
    find: Annotated[str | None, text_option("CLASS", "Spend it on finding this class.")] = None,
    rate: Annotated[
        float | None, text_option("PAY", "Money for an hour, to turn money into time.")
    ] = None,
    annotator: Annotated[
        list[str] | None,
        text_option("NAME", "Who will label, at their own pace. Repeat it for a team."),
    ] = None,
    annotators: Annotated[
        int | None, text_option("N", "Share the batch among this many, numbered from 1.")
    ] = None,
    overlap: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of each budget for second opinions.")
    ] = 0.0,
    audit: Annotated[
        bool, typer.Option(help="Spend a little on random items, to measure accuracy.")
    ] = True,
    hold: Annotated[
        str, typer.Option(metavar="TIME", help="How long to reserve the batch.")
    ] = "72h",
    strategy: Annotated[
        str, typer.Option(metavar="NAME", help=f"One of {', '.join(STRATEGY_NAMES)}.")
    ] = "farsighted",
    classifier: Annotated[
        str | None, text_option("NAME", "The model that guides the choice: graph, ridge or svm.")
    ] = None,
    kernel: Kernel = None,
    within: Annotated[str | None, text_option("TIME", "Cap the search time, as in 200ms.")] = None,
    format: Annotated[
        str | None, text_option("FORMAT", "csv, jsonl, parquet or label-studio.", "--format")
    ] = None,
    document_root: Annotated[
        Path | None, text_option("FOLDER", "The folder that Label Studio serves files from.")
    ] = None,
    out: Out = None,
    ray: Ray = None,
) -> None:
    """Choose and reserve the batch most worth labelling.

    Prints a sheet with a blank label column: fill it in, and import it.

    \b
    farsighted select otters --budget 10min > batch.csv
    """
    if annotator and annotators is not None:
        raise typer.BadParameter("give names with --annotator or a count with --annotators")
    with open_project(folder, ray) as project:
        picks = project.select(
            budget,
            annotators=annotator or annotators,
            overlap=overlap,
            find=find,
            strategy=strategy,
            model=classifier,
            kernel=kernel,
            rate=rate,
            audit=audit,
            hold=hold,
            within=within,
        )
        try:
            project.write_batch(picks, destination(out), format, document_root=document_root)
        except BaseException:
            for name in {pick.annotator for pick in picks}:  # Nobody has received them.
                project.release([pick.id for pick in picks if pick.annotator == name], name)
            raise
        if picks:
            say(f"Reserved {count(len(picks), 'item')} for {hold}.")
        else:
            say("Nothing is left to select: every item is labelled, reserved or skipped.")


def release(
    folder: ProjectFolder,
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID", help="By default, all.")] = None,
    annotator: Annotated[str | None, text_option("NAME", "Only this person's items.")] = None,
) -> None:
    """Return reserved items to the pool.

    \b
    farsighted release otters --annotator ana
    """
    with open_project(folder) as project:
        say(f"Released {count(project.release(ids or None, annotator), 'item')}.")
