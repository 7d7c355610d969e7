"""What a simulation found: its runs, their mean curves, and the cost to reach a score."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from farsighted.simulation.dataset import Dataset


class Finish(NamedTuple):
    """How a run to a goal ended: its cost with audits, and the pool's proven and true accuracy."""

    met: bool
    spent: float
    bound: float
    right: float


class Run(NamedTuple):
    """One strategy from one seed. The arrays hold running totals, one entry a round."""

    seed: int
    spent: np.ndarray
    labelled: np.ndarray
    scores: np.ndarray
    first_batch: np.ndarray
    finish: Finish | None = None


class Curve(NamedTuple):
    """A strategy's mean over seeds, by round. ``spread`` is the scores' standard deviation."""

    spent: np.ndarray
    labelled: np.ndarray
    scores: np.ndarray
    spread: np.ndarray

    def cost_to_reach(self, score: float) -> float | None:
        """The spend, interpolated, at which the curve first reaches ``score``, if it does."""
        reached = np.flatnonzero(self.scores >= score)
        if not reached.size:
            return None
        step = slice(max(0, reached[0] - 1), reached[0] + 1)
        return float(np.interp(score, self.scores[step], self.spent[step]))


@dataclass(frozen=True)
class Results:
    """Every run, by strategy. ``full_score`` is the score with ``full_labels`` items labelled."""

    data: Dataset
    metric: str
    full_score: float
    full_labels: int
    runs: dict[str, list[Run]]
    goal: float | None = None

    def curve(self, strategy: str) -> Curve:
        runs = self.runs[strategy]
        length = max(len(run.scores) for run in runs)
        # A run that exhausts the pool early stays where it ended.
        spent, labelled, scores = np.stack(
            [
                np.pad([run.spent, run.labelled, run.scores], [(0, 0), (0, gap)], mode="edge")
                for run in runs
                for gap in [length - len(run.scores)]
            ],
            axis=1,
        )
        return Curve(spent.mean(0), labelled.mean(0), scores.mean(0), scores.std(0))

    def cost_to_reach(self, strategy: str, share: float) -> float | None:
        """What ``strategy`` spent to reach this share of the full score; None if it never did."""
        return self.curve(strategy).cost_to_reach(share * self.full_score)

    def finish(self, strategy: str) -> Finish | None:
        """The mean of the runs to the goal, which is met only if all met it; None without one."""
        if not (ends := [run.finish for run in self.runs[strategy] if run.finish]):
            return None
        return Finish(all(end.met for end in ends), *np.mean(ends, axis=0)[1:].tolist())

    def cost_to_finish(self, strategy: str) -> float | None:
        """What ``strategy`` spent to prove the goal, audits included; None unless all runs did."""
        finish = self.finish(strategy)
        return finish.spent if finish and finish.met else None

    def write_csv(self, path: str | Path) -> None:
        """Write one row for each round of each run."""
        with Path(path).open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(["strategy", "seed", "round", "labelled", "cost", self.metric])
            for strategy, runs in self.runs.items():
                for run in runs:
                    rounds = zip(run.labelled, run.spent.round(6), run.scores.round(6), strict=True)
                    for number, values in enumerate(rounds, start=int(run.spent[0] > 0)):
                        writer.writerow([strategy, run.seed, number, *values])
