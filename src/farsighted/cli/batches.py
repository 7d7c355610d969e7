"""`goal`, `select` and `release`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from farsighted.cli.options import (
    Kernel,
    Out,
    ProjectFolder,
    Ray,
    Where,
    destination,
    open_project,
    text_option,
)
from farsighted.cli.output import count, say, show
from farsighted.cli.status import claim, goal_lines, verdict, waits_for
from farsighted.selection import STRATEGY_NAMES


def goal(
    folder: ProjectFolder,
    accuracy: Annotated[
        str | None, text_option("SHARE", "How much of what 'predict' prints must be right: 95%.")
    ] = None,
    find: Annotated[str | None, text_option("CLASS", "A class to find nearly all of.")] = None,
    recall: Annotated[
        str | None, text_option("SHARE", "How much of that class to find; 95% by default.")
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Go back to having no goal.")] = False,
) -> None:
    """Say how good the result must be.

    The page and 'select' then spend towards that goal, and stop once it is proven at 95%
    confidence. With no option, this shows where the goal stands.

    \b
    farsighted goal otters --accuracy 95%
    farsighted goal papers --find relevant --recall 95%
    """
    asked = {"accuracy": accuracy, "find": find, "recall": recall}
    is_given = any(value is not None for value in asked.values())
    if clear and is_given:
        raise typer.BadParameter("give either --clear or a new goal")
    with open_project(folder) as project:
        if clear or is_given:
            before = project.status()
            project.set_goal(**asked)
            for name in sorted(project.status()["classes"].keys() - before["classes"]):
                say(f"Made the class {name!r}.")
                if name == find and before["labelled"]:
                    say(f"Items labelled so far count as read, and as not {name!r}.")
        if (figures := project.goal()) is None:
            say("The project has no goal.")
        for line in goal_lines(figures, project.cost_unit) if figures else ():
            show(line)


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
    where: Where = None,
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
    farsighted select otters --budget 10min -o batch.csv
    """
    from farsighted.project.batches.pricing import allowances

    if annotator and annotators is not None:
        raise typer.BadParameter("give names with --annotator or a count with --annotators")
    with open_project(folder, ray) as project:
        project.check_output(out, "csv" if format == "label-studio" else format)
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
            where=where,
        )
        try:
            project.write_batch(picks, destination(out), format, document_root=document_root)
        except BaseException:
            for name in {pick.annotator for pick in picks}:  # Nobody has received them.
                project.release([pick.id for pick in picks if pick.annotator == name], name)
            raise
        figures = project.goal()
        if figures and find not in (None, figures.get("find")):
            figures = None
        if not picks:
            say(_why_nothing(figures, bool(where), project.status()))
            return
        say(f"Reserved {count(len(picks), 'item')} for {hold}.")
        if figures and figures["blocked"]:
            say(verdict(figures, project.cost_unit))
        elif figures and (where or not audit):
            say("Only batches with audits, and without --where, add to the goal's proof.")
        elif figures:
            budgets = allowances(budget, annotator or annotators or 1, project.cost_unit, rate)
            if 2 * sum(pick.cost for pick in picks) < sum(own.amount for own in budgets.values()):
                say("That is under budget, as a goal goes in steps: import it, and select again.")


def _why_nothing(goal: dict[str, Any] | None, is_filtered: bool, counts: dict[str, Any]) -> str:
    if goal and goal["met"]:
        return (
            f"The goal is met, so nothing was selected: {claim(goal)}. "
            "To label more, raise it or clear it with 'farsighted goal'."
        )
    if is_filtered:
        return "Nothing is left to select among the items that pass --where."
    if counts["pending"]:
        pending = count(counts["pending"], "item")
        return f"Nothing can be selected until 'add' has embedded {pending} more."
    if goal and counts["reserved"]:
        return "All that the goal needs for now is reserved: import those labels, or release them."
    if goal and (goal["skipped"] or goal["tied"]):
        return f"Nothing was selected, since {waits_for(goal)}."
    return "Nothing is left to select: every item is labelled, reserved, skipped or tied."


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
