"""`Project`'s methods for what it knows and predicts."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from farsighted.budget import seconds_in
from farsighted.errors import FarsightedError, InputError
from farsighted.project.base import ProjectBase
from farsighted.project.labels.classes import ClassNames, agreed_labels
from farsighted.project.records import Item
from farsighted.project.results import tables
from farsighted.project.results.destinations import check_destination
from farsighted.project.results.mistakes import Opinion, form_opinions
from farsighted.project.results.status import read_status
from farsighted.project.results.table import Table, check_format
from farsighted.project.where import Where, conditions

if TYPE_CHECKING:
    import numpy as np

    from farsighted.classifier import Classifier
    from farsighted.media import Media
    from farsighted.project.results.predicting import Predictions
    from farsighted.project.training import Trainer

_log = logging.getLogger(__name__)


class LabelledData(NamedTuple):
    """A project's labelled items as arrays. A label is a name, or a frozen set of names.

    ``X`` is the first view, and ``views`` holds every view that all of these items have.
    """

    ids: list[str]
    X: np.ndarray
    labels: list[Any]
    costs: np.ndarray
    media: list[Media | None]
    views: dict[str, Any]


class ResultMethods(ProjectBase):
    _ranked: tuple[tuple, Predictions] | None = None

    def items(self, ids: Iterable[str]) -> list[Item]:
        """Look items up by id or key.

        Returns
        -------
        list of Item
            In the order given.
        """
        return tables.describe_items(self._store, ids)

    def export(self, *, where: Where = None) -> Table:
        """The labels that people gave, for the items that meet ``where``.

        Returns
        -------
        Table
            ``id``, ``label``, ``annotator``, ``seconds``, ``votes``, metadata, ``key``, ``check``.
        """
        return tables.labels_table(self._store, where)

    def check_output(self, destination: Path | None, format: str | None) -> None:
        """Refuse a destination or format now, before a long job, if writing would refuse it."""
        check_format(destination, format)
        if destination is not None:
            check_destination(self._store, destination)

    def predict(
        self,
        source: Any = None,
        *,
        ids: Iterable[str] | None = None,
        where: Where = None,
        by: Literal["item", "sequence"] | None = None,
        probabilities: bool = False,
        **reading: Any,
    ) -> Table:
        """Label the project's items, or new ones without adding them.

        Parameters
        ----------
        source : path, data frame, or list of texts or paths, optional
            New items, read as the project's own were.
        ids : list of str, optional
        where : str, list of str or dict, optional
            Conditions on the project's metadata, such as ``"site=river"``.
        by : {"item", "sequence"}, optional
        probabilities : bool
            Add a column ``p_<class>`` for each class.
        **reading
            Options for reading ``source``, as for `add`.

        Returns
        -------
        Table
            ``id``, ``label``, ``confidence``, ``labelled_by``, metadata, ``key`` and ``check``.
            A labelled item keeps its label, with a confidence of 1.
        """
        from farsighted.project.results import predicting
        from farsighted.project.results.by_sequence import wants_sequences

        if source is not None and (ids is not None or conditions(where)):
            raise InputError("ids and where choose among the project's items: leave out the source")
        if source is None and reading:
            raise InputError(f"{next(iter(reading))} is an option for reading a source: give one")
        store = self._store
        if source is not None:
            from farsighted.project.results.classifying import classify

            classifier = self.classifier()
            classifier.loaded["embedder"] = self._models.embedder
            return classify(
                classifier,
                source,
                by=by,
                probabilities=probabilities,
                reading=reading,
                progress=self._progress,
                cluster=self._cluster,
                check_destination=partial(check_destination, store),
            )
        trainer = self._frozen_trainer()
        if ids is None and (pending := store.items.counts()["pending"]):
            _log.warning("%d item(s) are not embedded yet, and are left out.", pending)
        by_sequence = wants_sequences(by, probabilities, trainer.snapshot.schema)
        found = predicting.predict_items(store, trainer, ids, where, self._progress)
        if by_sequence:
            return predicting.sequences_table(store, trainer, found)
        return predicting.predictions_table(store, trainer, found, probabilities)

    def ranked_predictions(self, name: str | None = None, where: Where = None) -> Sequence[str]:
        """The unlabelled items, or those predicted to be of one class.

        Returns
        -------
        sequence of str
            Their ids, the least confident first; none if the model knows nothing yet.
        """
        from farsighted.project.results import predicting

        state = self.revision, conditions(where)
        if (known := self._ranked) is None or known[0] != state:
            if not (trainer := self._frozen_trainer()).has_learned:
                return []
            found = predicting.predict_items(self._store, trainer, None, where, self._progress)
            known = self._ranked = state, found
        return predicting.least_confident(self._store, known[1], name)

    def classifier(self) -> Classifier:
        """The model as it stands, to save and use without the project.

        Returns
        -------
        Classifier
        """
        from farsighted.project.results.classifying import make_classifier

        schema = self._ingest().schema_for_reading()
        return make_classifier(self._store, self._frozen_trainer(), schema)

    def similar(
        self,
        query: str | Path,
        k: int = 10,
        *,
        within: str | float | None = None,
        learned: bool = False,
        where: Where = None,
    ) -> Table:
        """Find the items most like an item (by id or key), a file or a phrase.

        Parameters
        ----------
        query : str or path
        k : int
        within : time, optional
            Search for this long at most.
        learned : bool
            Use a metric learned from the labels.
        where : str, list of str or dict, optional

        Returns
        -------
        Table
            ``id``, ``distance``, metadata and ``key``, nearest first.
        """
        if not (self._store.item_of(str(query)) or self._store.items.keys_of([str(query)])):
            self._ingest().schema_for_reading()
        weights = None
        if learned:
            weights = dict.fromkeys(self._models.snapshot().views, 1.0)
            if len(weights) > 1 and (trainer := self._frozen_trainer()).has_learned:
                weights = trainer.learner.view_weights_
        with self._models.searching() as neighbours:
            return neighbours.similar(str(query), k, seconds_in(within), where, weights)

    def search(self, phrase: str, k: int = 10, *, where: Where = None) -> Table:
        """Find items by words. Unlike `similar`, it never takes them for an id or a file.

        Returns
        -------
        Table
            As `similar` does.
        """
        self._ingest().schema_for_reading()
        with self._models.searching() as neighbours:
            return neighbours.similar(phrase, k, None, where, is_phrase=True)

    @property
    def can_search_by_words(self) -> bool:
        """Whether `similar` takes a phrase, and a class's name counts as evidence."""
        from farsighted.project.results.neighbours import phrase_view
        from farsighted.project.schema import Schema

        try:
            return bool((schema := Schema.of(self._store)) and phrase_view(schema))
        except FarsightedError:  # Its model is not at hand.
            return False

    def held_out(self) -> tuple[list[str], list[str], np.ndarray]:
        """Each labelled item's probabilities had it not been taught.

        Returns
        -------
        ids, class names, array of shape (items, classes)
        """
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
            ``id``, ``label``, ``suggestion`` and its confidence, the likeliest mistake first.
        """
        doubted = {id: one for id, one in self.held_out_opinions().items() if one.doubt > 0}
        return tables.mistakes_table(self._store, doubted)

    def labelled_data(self) -> LabelledData:
        """The labelled items as arrays, for simulations or for a model of your own.

        Returns
        -------
        LabelledData
        """
        from farsighted.pool.views import present, vectors_of

        store, snapshot = self._store, self._models.snapshot()
        labelled = [key for key, a in store.answers.consensus().items() if a.classes is not None]
        rows = snapshot.rows_among(sorted(labelled))
        items = self.items(map(store.key_of, snapshot.keys[rows].tolist()))
        as_label: Any = frozenset if store.multilabel else lambda labels: labels[0]
        views = {name: view[rows] for name, view in snapshot.views.items()}
        return LabelledData(
            [item.id for item in items],
            snapshot.X[rows],
            [as_label(item.labels) for item in items],
            snapshot.costs[rows],
            [item.media for item in items],
            {name: vectors_of(view) for name, view in views.items() if present(view).all()},
        )

    def status(self) -> dict[str, Any]:
        """Read the stored figures, without training.

        Returns
        -------
        dict
            What ``farsighted status --json`` prints.
        """
        return read_status(self._store)

    def _frozen_trainer(self) -> Trainer:
        with self._models.learning() as trainer:
            return trainer.frozen()
