"""`demo`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from farsighted.budget import format_duration
from farsighted.cli.options import text_option
from farsighted.cli.output import progress_bars, say

if TYPE_CHECKING:
    from farsighted.cli.demo_project import Demo


def demo(
    label: Annotated[
        bool, typer.Option("--label", help="Label the digits yourself, on the labelling page.")
    ] = False,
    out: Annotated[
        Path | None,
        text_option("FOLDER", "A new folder; by default a temporary one.", "--out", "-o"),
    ] = None,
) -> None:
    """Run the whole loop on handwritten digits, offline.

    Shows what a budget buys beside random selection, goes on until 95% of the labels are proven
    right, and writes a report.

    \b
    farsighted demo
    """
    from farsighted.cli.demo_project import Demo

    digits = Demo(out)
    say(f"{len(digits.truth):,} handwritten digits, with simulated costs, are in {digits.folder}")
    if label:
        from farsighted.web import serve

        with digits.project("project") as project:
            serve(project)
    else:
        _show_rounds(digits)
        _show_goal(digits)
        _show_comparison(digits)


def _show_rounds(digits: Demo) -> None:
    from farsighted.cli.demo_project import ROUND_SECONDS, ROUNDS

    say(f"Labelling {ROUNDS} rounds of {ROUND_SECONDS}s. The first run also compiles some loops.")
    ours, random = digits.label("farsighted"), digits.label("random")
    print(f"\n{'':8}{'farsighted':>19}{'random':>22}")
    print("  budget   labels  accuracy      labels  accuracy")
    for number, both in enumerate(zip(ours, random, strict=True), start=1):
        columns = "".join(f"{each.labelled:9}{each.accuracy:10.1%}   " for each in both)
        print(f"{format_duration(number * ROUND_SECONDS):>8}{columns}".rstrip())
    print(
        f"\n{format_duration(ROUNDS * ROUND_SECONDS)} of labelling bought {ours[-1].accuracy:.1%} "
        f"accuracy on the other digits; random selection bought {random[-1].accuracy:.1%}.",
        flush=True,
    )


def _show_goal(digits: Demo) -> None:
    from farsighted.cli.demo_project import GOAL

    print(f"\nOn to a goal: {GOAL:.0%} of all the labels right, and proven.\n")
    print("   spent   labels    proven   likely left   stage")
    for status in digits.finish():
        goal, spent = status["goal"], format_duration(round(status["spent"]))
        left = "" if goal["cost_left"] is None else format_duration(round(goal["cost_left"]))
        figures = f"{status['labelled']:9}{int(1000 * goal['bound']) / 10:9}%{left:>14}"
        print(f"{spent:>8}{figures}   {goal['stage']}", flush=True)
    print(
        f"\nThe goal took {spent}, where labelling every digit takes "
        f"{format_duration(digits.cost_of_all)}. In truth {digits.share_right():.1%} are right."
    )


def _show_comparison(digits: Demo) -> None:
    with progress_bars() as progress:
        results, report = digits.compare(progress)
    print("\nLabelling time to reach 95% of full accuracy, over three runs:")
    for name in results.runs:
        cost = results.cost_to_reach(name, 0.95)
        shown = format_duration(results.curve(name).spent[-1] if cost is None else cost)
        print(f"  {name:12}{'over ' * (cost is None) + shown:>12}")
    print(f"\nReport: {report}\nTo label the digits yourself, run: farsighted demo --label")
