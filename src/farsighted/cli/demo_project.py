"""The demo: scikit-learn's handwritten digits as a project, with simulated labelling costs."""

import json
import logging
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

from farsighted.cli.simulation_sources import Subject
from farsighted.errors import InputError
from farsighted.media import Media
from farsighted.project.project import Project
from farsighted.project.records import Answer, Pick, Progress
from farsighted.simulation import Dataset, Results, simulate

ROUNDS = 6
ROUND_SECONDS = 30
GOAL = 0.95

_GOAL_ROUND_SECONDS = 120
_MEDIAN_SECONDS = 4.0
_COST_SPREAD = 0.6
_PICTURE_SIZE = 128
_NOTE = "The digits are Alpaydin and Kaynak's (1998), from scikit-learn. Costs are simulated."


class Bought(NamedTuple):
    """Running totals after a round. ``accuracy`` is on the digits not yet labelled."""

    spent: float
    labelled: int
    accuracy: float


class Demo:
    """Writes the digits under ``folder``, which is new or empty; by default a temporary one."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = Path(folder or tempfile.mkdtemp(prefix="farsighted-demo-")).resolve()
        if self.folder.exists() and any(self.folder.iterdir()):
            raise InputError(f"{self.folder} is not empty: give the demo a new folder")
        digits = load_digits()
        rng = np.random.default_rng(0)
        self._vectors = digits.data
        self._costs = rng.lognormal(np.log(_MEDIAN_SECONDS), _COST_SPREAD, len(digits.data)).round(
            1
        )
        self.truth = {f"{row:04}.png": str(digit) for row, digit in enumerate(digits.target)}
        self._table = self.folder / "digits" / "digits.jsonl"
        self._table.parent.mkdir(parents=True)
        with self._table.open("w") as table:
            for id, pixels, cost in zip(self.truth, digits.images, self._costs, strict=True):
                picture = Image.fromarray((255 - pixels * 255 / 16).astype(np.uint8))
                picture = picture.resize((_PICTURE_SIZE,) * 2, Image.Resampling.NEAREST)
                picture.save(self._table.with_name(id), compress_level=1)
                row = {"id": id, "path": id, "cost": cost, "vector": pixels.ravel().tolist()}
                print(json.dumps(row), file=table)

    def project(self, name: str) -> Project:
        """A new project of the digits, with its classes named and nothing labelled."""
        project = Project(self.folder / name)
        notes = logging.getLogger("farsighted.project")
        level = notes.level
        notes.setLevel(logging.WARNING)  # How the demo's own table was read concerns nobody.
        try:
            project.add(self._table)
        finally:
            notes.setLevel(level)
        for digit in sorted(set(self.truth.values())):
            project.add_class(digit)
        return project

    def label(self, strategy: str) -> list[Bought]:
        """Run the loop on a project of its own, answering from the known digits."""
        rounds, spent = [], 0.0
        with self.project(strategy) as project:
            for _ in range(ROUNDS):
                picks = project.select(ROUND_SECONDS, strategy=strategy, audit=False)
                self._answer(project, picks)
                spent += sum(pick.cost for pick in picks)
                known = project.labels()
                guesses = [row for row in project.predict() if row["id"] not in known]
                right = [row["label"] == self.truth[row["id"]] for row in guesses]
                rounds.append(Bought(spent, len(known), float(np.mean(right))))
        return rounds

    @property
    def cost_of_all(self) -> float:
        return float(self._costs.sum())

    def finish(self) -> Iterator[dict[str, Any]]:
        """Take the default strategy's project on to the goal, giving each round's status."""
        with Project(self.folder / "farsighted") as project:
            project.set_goal(accuracy=GOAL)
            while picks := project.select(_GOAL_ROUND_SECONDS):
                self._answer(project, picks)
                project.score_audits()
                yield project.status()

    def share_right(self) -> float:
        """Of all that the finished project predicts."""
        with Project(self.folder / "farsighted") as project:
            return float(np.mean([r["label"] == self.truth[r["id"]] for r in project.predict()]))

    def _answer(self, project: Project, picks: list[Pick]) -> None:
        project.record(Answer(pick.id, (self.truth[pick.id],)) for pick in picks)

    def compare(self, progress: Progress) -> tuple[Results, Path]:
        """Simulate the usual strategies, and write their report."""
        data = Dataset(self._vectors, self.truth.values(), self._costs)
        pictures = [Media("image", str(self._table.with_name(id))) for id in self.truth]
        # One process, which has already compiled its loops, beats starting several.
        results = simulate(data, rounds=22, jobs=1, progress=partial(progress, "Simulating"))
        report = self.folder / "report.html"
        subject = Subject("Handwritten digits", data, "seconds", _NOTE, [*self.truth], [*pictures])
        subject.write(results, report)
        return results, report
