"""A simulation as one HTML file that needs nothing else."""

import io
from base64 import b64encode
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from farsighted.simulation.results import Results
from farsighted.simulation.scores import METRICS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHARES = (0.9, 0.95)
_MAX_SHOWN = 48


class Milestone(NamedTuple):
    """The cost to reach a share of the full score, and the part of random's cost that it saves."""

    cost: float | None
    saving: float | None


def milestones(results: Results) -> dict[str, list[Milestone]]:
    """For each strategy, a milestone at each of `SHARES`."""

    def milestone(strategy: str, share: float) -> Milestone:
        cost = results.cost_to_reach(strategy, share)
        compared = "random" in results.runs and strategy != "random"
        baseline = results.cost_to_reach("random", share) if compared else None
        return Milestone(cost, 1 - cost / baseline if baseline and cost is not None else None)

    return {name: [milestone(name, share) for share in SHARES] for name in results.runs}


def write_report(
    results: Results,
    path: str | Path,
    *,
    title: str = "Simulation",
    note: str = "",
    unit: str = "",
    describe: Callable[[int], str] | None = None,
    thumbnail: Callable[[int], bytes | None] | None = None,
) -> None:
    """Write the curves, the costs to finish and to reach 90% and 95%, and the first batches.

    ``unit`` follows each cost, as in "s". ``describe(row)`` names an item of the data, and
    ``thumbnail(row)`` gives one as a JPEG, or None.
    """
    from jinja2 import Environment

    data = results.data

    def tile(row: int) -> dict[str, Any]:
        picture = thumbnail(row) if thumbnail else None
        labels = data.y[row] if data.multilabel else [data.y[row]]
        return {
            "id": describe(row) if describe else f"row {row}",
            "label": ", ".join(sorted(map(str, labels))),
            "cost": data.costs[row],
            "jpeg": picture and b64encode(picture).decode(),
        }

    first = {name: runs[0].first_batch for name, runs in results.runs.items()}
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["cost"] = lambda cost: format_cost(cost, unit)
    template = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    page = environment.from_string(template).render(
        title=title,
        note=note,
        results=results,
        metric=METRICS[results.metric],
        shares=SHARES,
        milestones=milestones(results),
        plot=b64encode(_plot(results, unit)).decode(),
        batches=[
            (name, len(rows), data.costs[rows].sum(), list(map(tile, rows[:_MAX_SHOWN].tolist())))
            for name, rows in first.items()
        ],
    )
    Path(path).write_text(page, encoding="utf-8", errors="replace")


def format_cost(cost: float, unit: str = "") -> str:
    """Three significant figures, or every whole digit."""
    number = f"{cost:,.0f}" if cost >= 99.95 else f"{cost:.3g}"
    return f"{number} {unit}".strip()


def draw_curves(axes: "Axes", results: Results) -> None:
    """Each strategy's mean score against cost, in a band of one standard deviation."""
    for name in results.runs:
        curve = results.curve(name)
        (line,) = axes.plot(curve.spent, curve.scores, label=name, marker=".", markersize=4)
        low, high = curve.scores - curve.spread, (curve.scores + curve.spread).clip(max=1)
        axes.fill_between(curve.spent, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    for share in (*SHARES, 1):
        level = share * results.full_score
        axes.axhline(level, color="grey", linewidth=0.7, linestyle=":")
        axes.text(1.005, level, f"{share:.0%}", transform=axes.get_yaxis_transform(), va="center")
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_ylabel(METRICS[results.metric])
    axes.legend(loc="lower right", frameon=False)


def _plot(results: Results, unit: str) -> bytes:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter

    with rc_context({"text.parse_math": False}):
        figure = Figure(figsize=(9, 4.8), layout="constrained")
        axes = figure.subplots()
        draw_curves(axes, results)
        spent = results.curve(next(iter(results.runs))).spent
        if 0 < 20 * spent[0] < spent[-1]:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.xaxis.set_minor_formatter(NullFormatter())
        axes.xaxis.set_major_formatter(lambda cost, _: format_cost(cost))
        axes.set_xlabel(f"Cost of labelling ({unit})" if unit else "Cost of labelling")
        drawing = io.BytesIO()
        figure.savefig(drawing, format="svg", metadata={"Date": None})
    return drawing.getvalue()
