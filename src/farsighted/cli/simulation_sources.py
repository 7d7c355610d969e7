"""What `farsighted simulate` reads: class folders, a labelled table, an .npz or a project."""

import logging
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from farsighted import media
from farsighted.budget import is_bare_number, parse_budget
from farsighted.cluster import Cluster
from farsighted.errors import BudgetError, InputError, UnreadableError
from farsighted.pool.views import check_views
from farsighted.project.project import Project
from farsighted.project.records import Progress
from farsighted.project.store import FILE_NAME
from farsighted.simulation import Dataset, Results, write_report

_log = logging.getLogger(__name__)

_THUMBNAIL_SIZE = 160
_SNIPPET_LETTERS = 200
_SYMBOLS = {"seconds": "s", "items": "items", "money": ""}


@dataclass(frozen=True)
class Subject:
    """Labelled data, with what its report shows of it. Costs are seconds, money or items."""

    name: str
    data: Dataset
    unit: str
    note: str = ""
    ids: list[str] | None = None
    contents: list[media.Media | None] | None = None

    def amount(self, budget: str) -> float:
        """A budget in the unit of the costs. ``25items`` means 25 items of mean cost."""
        if is_bare_number(budget):
            return float(budget)
        amount, unit = parse_budget(budget)
        if unit == "items":
            return amount * self.data.mean_cost
        if unit != self.unit:
            raise BudgetError(
                f"these costs are in {self.unit}, not {unit}: "
                "give the budget in their unit, or as in 25items"
            )
        return amount

    def write(self, results: Results, report: Path) -> None:
        """Write the report, and the runs beside it."""
        report.parent.mkdir(parents=True, exist_ok=True)
        results.write_csv(runs_file(report))
        write_report(
            results,
            report,
            title=self.name,
            note=self.note,
            unit=_SYMBOLS[self.unit],
            describe=self._describe if self.ids else None,
            thumbnail=self._thumbnail,
        )

    def _describe(self, row: int) -> str:
        assert self.ids and self.contents
        content = self.contents[row]
        return content.text[:_SNIPPET_LETTERS] if content and content.text else self.ids[row]

    def _thumbnail(self, row: int) -> bytes | None:
        try:
            content = self.contents[row] if self.contents else None
            return media.thumbnail(content, _THUMBNAIL_SIZE) if content else None
        except UnreadableError:  # A text, or a file on a drive that is away.
            return None


def runs_file(report: Path) -> Path:
    return report.with_name(f"{report.stem}-runs.csv")


def report_file(source: str, out: Path) -> Path:
    """Where the report goes: ``out``, or a file in it unless it names a page."""
    report = out if out.suffix.lower() in (".html", ".htm") else out / "simulation.html"
    if _is_project(source):
        with Project(source) as project:
            sources = project.status()["sources"]
    else:
        sources = [source]
    for place in sources:
        if runs_file(report).resolve().is_relative_to(Path(place).expanduser().resolve()):
            raise InputError(f"{place} is a source, and sources are only read: give another --out")
    if report.is_dir() or any(folder.is_file() for folder in report.parents):
        raise InputError(f"a report cannot be written at {report}: give another --out")
    return report


def load_subject(
    source: str, progress: Progress | None = None, cluster: Cluster | None = None, **reading: Any
) -> Subject:
    """Read any source of labelled items. ``reading`` holds options for `Project.add`."""
    path = Path(source).expanduser()
    if path.suffix.lower() == ".npz" and not path.is_dir():
        return _from_arrays(path)
    if _is_project(source):
        with Project(path, progress=progress, cluster=cluster) as project:
            note = "Only the project's labelled items take part, and they may not be typical."
            return from_project(project, project.path.name, note)
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        Project(Path(folder, "project"), progress=progress, cluster=cluster) as project,
    ):
        is_folder = path.is_dir() or source.startswith("s3://")
        added = project.add(source, labels_from_folders=is_folder, **reading)
        for id, reason in added.skipped:
            _log.warning("Skipped %s: %s", id, reason)
        note = "Where the source gives no costs, they are estimates."
        return from_project(project, path.resolve().name, note)


def from_project(project: Project, name: str, note: str) -> Subject:
    """A project's labelled items."""
    if not project.status()["labelled"]:
        raise InputError(
            f"{name} has no labels: a simulation needs class folders, a label column, "
            "or a project with answers"
        )
    found = project.labelled_data()
    data = Dataset(found.views, found.labels, found.costs, multilabel=project.multilabel)
    return Subject(name, data, project.cost_unit, note, found.ids, found.media)


def _is_project(source: str) -> bool:
    return Path(source, FILE_NAME).expanduser().exists()


def _from_arrays(path: Path) -> Subject:
    with path.open("rb") as file:
        try:
            with np.load(file, allow_pickle=False) as archive:
                wanted = {"X", "y", "cost", "costs", "classes", "in_pool"} & set(archive)
                wanted |= {name for name in archive if name.startswith("X_")}
                arrays = {name: archive[name] for name in archive if name in wanted}
        except Exception as error:  # Damage fails in zipfile, zlib or NumPy, in many ways.
            raise InputError(
                f"cannot read {path.name} ({error}): save plain arrays with numpy.savez"
            ) from error
    views = {name.removeprefix("X_"): X for name, X in arrays.items() if name.startswith("X")}
    if not views or "y" not in arrays or any(X.ndim != 2 for X in views.values()):
        raise InputError(
            f"{path.name} must hold X, of shape (items, features), or X_NAME for each view, "
            "and labels y"
        )
    X = check_views(views["X"] if views.keys() == {"X"} else views)
    costs, in_pool = arrays.get("cost", arrays.get("costs")), arrays.get("in_pool")
    if in_pool is not None and in_pool.shape != (len(X),):
        raise InputError(f"in_pool must have shape ({len(X)},), not {in_pool.shape}")
    labels, multilabel = _labels(arrays["y"], arrays.get("classes"))
    test = None if in_pool is None or in_pool.all() else in_pool == 0
    data = Dataset(X, labels, costs, test=test, multilabel=multilabel)
    return Subject(path.name, data, "items" if costs is None else "seconds")


def _labels(y: np.ndarray, classes: np.ndarray | None) -> tuple[list[Any], bool]:
    """Class names from a list of labels, or from a matrix with a column of 0 and 1 a class."""
    names = {} if classes is None else dict(enumerate(classes.astype(str).ravel().tolist()))
    if y.ndim == 2 and y.shape[1] > 1 and np.isin(y, (0, 1)).all():
        sets = [{names.get(c, str(c)) for c in np.flatnonzero(row).tolist()} for row in y]
        if any(len(each) != 1 for each in sets):
            return sets, True
        return [name for (name,) in sets], False
    if y.ndim == 0 or y.size != len(y):
        raise InputError(f"y must be one label an item or a matrix of 0 and 1, not {y.shape}")
    values = (y.astype(str) if y.dtype.kind == "S" else y).ravel().tolist()
    if not set(values) <= names.keys():
        names = {}
    return [None if value != value else names.get(value, str(value)) for value in values], False
