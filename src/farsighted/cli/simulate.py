"""`simulate`."""

from __future__ import annotations

import csv
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from farsighted.cli.options import Kernel, Ray, text_option
from farsighted.cli.output import progress_bars, say
from farsighted.quality.bounds import check_share
from farsighted.selection import STRATEGY_NAMES

if TYPE_CHECKING:
    from farsighted.simulation import Results


def simulate(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="Class folders, a labelled table, a project, or an .npz with X, y and cost.",
        ),
    ],
    strategy: Annotated[
        list[str] | None,
        text_option("NAME", f"Repeat it, or use commas, to compare: {', '.join(STRATEGY_NAMES)}."),
    ] = None,
    budget: Annotated[
        str | None,
        text_option("AMOUNT", "For each round, as in 5min or 25items. By default it grows."),
    ] = None,
    rounds: Annotated[int, typer.Option(metavar="N", min=1, help="Rounds in each run.")] = 30,
    seeds: Annotated[int, typer.Option(metavar="N", min=1, help="Runs of each strategy.")] = 3,
    goal: Annotated[
        str, typer.Option(metavar="SHARE", help="The accuracy to prove of the pool, or 'none'.")
    ] = "95%",
    metric: Annotated[
        str | None, text_option("NAME", "accuracy (the default), balanced-accuracy, ap or auroc.")
    ] = None,
    positive: Annotated[
        str | None, text_option("CLASS", "Score this class alone, by ap or auroc.")
    ] = None,
    start: Annotated[
        int, typer.Option(metavar="N", min=0, help="Free labels of each class to start from.")
    ] = 0,
    classifier: Annotated[
        str | None, text_option("NAME", "One classifier for all strategies, such as ridge or svm.")
    ] = None,
    kernel: Kernel = None,
    model: Annotated[str | None, text_option("NAME", "The embedding model, as for add.")] = None,
    multilabel: Annotated[
        bool, typer.Option("--multilabel", help="A table's items may have several labels.")
    ] = False,
    label_column: Annotated[str | None, text_option("NAME", "A table's column of labels.")] = None,
    cost_column: Annotated[str | None, text_option("NAME", "Its column of costs.")] = None,
    jobs: Annotated[
        int | None, text_option("N", "Processes to run; by default one a core.")
    ] = None,
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="PATH", help="The report, or a folder for it.")
    ] = Path("simulation.html"),
    ray: Ray = None,
) -> None:
    """Compare what strategies would cost on labelled data.

    Prints as CSV the cost to reach 90% and 95% of full accuracy, and the cost to finish: to prove
    the goal. Writes an HTML report, with a CSV of every run beside it.

    \b
    farsighted simulate class-folders --strategy farsighted,bbal,random
    """
    from farsighted import simulation
    from farsighted.cli.simulation_sources import load_subject, report_file, runs_file
    from farsighted.cluster import connect
    from farsighted.selection import make_strategy

    names = [name.strip() for given in strategy or () for name in given.split(",")]
    for name in names:  # A slip should not wait for the embedding.
        make_strategy(name)
    accuracy = None if goal.lower() == "none" else check_share(goal, "the goal")
    report = report_file(source, out)
    with connect(ray) as cluster, progress_bars() as progress:
        subject = load_subject(
            source,
            progress,
            cluster,
            model=model,
            multilabel=multilabel or None,
            label_column=label_column,
            cost_column=cost_column,
        )
        results = simulation.simulate(
            subject.data,
            names or simulation.DEFAULT_STRATEGIES,
            budget=None if budget is None else subject.amount(budget),
            rounds=rounds,
            seeds=seeds,
            goal=accuracy,
            metric=metric,
            positive=positive,
            start_per_class=start,
            jobs=jobs,
            cluster=None if ray is None else cluster,
            progress=partial(progress, "Simulating"),
            model=classifier,
            kernel=kernel,
        )
    subject.write(results, report)
    _print_summary(results)
    say(f"Wrote {report} and {runs_file(report)}.")


def _print_summary(results: Results) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    costs = ["cost_to_90", "cost_to_95", "spent"]
    writer.writerow(["strategy", *costs, results.metric, "full", "cost_to_finish"])
    for name in results.runs:
        curve = results.curve(name)
        reached = (results.cost_to_reach(name, share) for share in (0.9, 0.95))
        scores = curve.scores[-1], results.full_score
        values = *reached, curve.spent[-1], *scores, results.cost_to_finish(name)
        writer.writerow([name, *(None if value is None else round(value, 4) for value in values)])
