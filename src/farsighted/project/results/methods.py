"""`Project`'s methods for what it knows and predicts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from farsighted.budget import seconds_in
from farsighted.project.base import ProjectBase
from farsighted.project.labels.classes import ClassNames, agreed_labels
from farsighted.project.records import Item
from farsighted.project.results import tables as results
from farsighted.project.results.mistakes import Opinion, form_opinions
from farsighted.project.results.status import read_status
from farsighted.project.results.table import Table, check_format

if TYPE_CHECKING:
    import numpy as np

    from farsighted.media import Media


class LabelledData(NamedTuple):
    """A project's labelled items as arrays. A label is a name, or a frozen set of names."""

    ids: list[str]
    X: np.ndarray
    labels: list[Any]
    costs: np.ndarray
    media: list[Media | None]


class ResultMethods(ProjectBase):
    def items(self, ids: Iterable[str]) -> list[Item]:
        """The items with these ids, in order."""
        return results.describe_items(self._store, ids)

    def export(self) -> Table:
        """One row for each labelled item: id, label, annotator, seconds and votes."""
        return results.labels_table(self._store)

    def check_output(self, destination: Path | None, format: str | None) -> None:
        """Refuse a destination or format now, before a long job, if writing would refuse it."""
        check_format(destination, format)
        if destination is not None:
            results.check_destination(self._store, destination)

    def predict(
        self, source: str | Path | None = None, *, ids: Iterable[str] | None = None
    ) -> Table:
        """Id, label and confidence for every item, for some ``ids``, or for a new ``source``."""
        from farsighted.project.results.predicting import predict_items, predict_source

        with self._models.learning() as trainer:
            trainer = trainer.frozen()
        if source is None:
            return predict_items(self._store, trainer, ids, self._progress)
        return predict_source(self._store, trainer, source, self._progress)

    def ranked_predictions(self, name: str | None = None, where: Any = None) -> Sequence[str]:
        """The ids of the unlabelled items, the least confident first; of one class, if named."""
        table = self.predict()
        rows = [row for row in table if row["labelled_by"] == "model"]
        rows.sort(key=lambda row: row["confidence"])
        return [r["id"] for r in rows if name is None or name == r["label"] or name in r["label"]]

    def similar(
        self,
        query: str | Path,
        k: int = 10,
        *,
        within: str | float | None = None,
        learned: bool = False,
    ) -> Table:
        """Id and distance of the items most like an id, a file or, among texts, a phrase."""
        with self._models.searching() as neighbours:
            return neighbours.similar(query, k, seconds_in(within), learned)

    def held_out(self) -> tuple[list[str], list[str], np.ndarray]:
        """Labelled ids, class names, and each item's probabilities had it not been taught."""
        import numpy as np

        with self._models.learning() as trainer:
            if not any(agreed.classes is not None for agreed in trainer.consensus.values()):
                return [], [], np.empty((0, 0))
            rows, probabilities = trainer.learner.held_out_proba()
            classes = ClassNames(self._store).decode(tuple(trainer.learner.classes_.tolist()))
        keys = trainer.snapshot.keys[rows].tolist()
        ids = self._store.items.ids_of(keys)
        return [ids[key] for key in keys], list(classes), probabilities

    def held_out_opinions(self) -> dict[str, Opinion]:
        """What the model would say of each labelled item had it not been taught it.

        Returns
        -------
        dict
            By id, the most doubted first.
        """
        held_out = self.held_out()
        return form_opinions(agreed_labels(self._store), *held_out, self.multilabel)

    def label_mistakes(self) -> Table:
        """The labels that the model doubts, as Review lists them. Reviewed ones are left out.

        Returns
        -------
        Table
            ``id``, ``label``, ``suggestion`` and its ``confidence``, the likeliest mistake first.
        """
        doubted = {id: one for id, one in self.held_out_opinions().items() if one.doubt > 0}
        return results.mistakes_table(self._store, doubted)

    def labelled_data(self) -> LabelledData:
        """The labelled items as arrays, for simulations or for a model of your own."""
        store, snapshot = self._store, self._models.snapshot()
        labelled = [key for key, a in store.answers.consensus().items() if a.classes is not None]
        rows = snapshot.rows_among(sorted(labelled))
        items = self.items(map(store.key_of, snapshot.keys[rows].tolist()))
        as_label: Any = frozenset if store.multilabel else lambda labels: labels[0]
        return LabelledData(
            [item.id for item in items],
            snapshot.X[rows],
            [as_label(item.labels) for item in items],
            snapshot.costs[rows],
            [item.media for item in items],
        )

    def status(self) -> dict[str, Any]:
        """The figures that ``farsighted status --json`` prints."""
        return read_status(self._store)
