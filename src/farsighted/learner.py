"""The loop: select, teach, predict."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from farsighted.budget import check_amount
from farsighted.cluster import Cluster, ThisMachine
from farsighted.costs.costs import Costs, check_costs
from farsighted.costs.pace import read_timings
from farsighted.errors import BudgetError, InputError
from farsighted.models import make_model
from farsighted.models.calibration import Calibration
from farsighted.models.interface import Classifier, Model
from farsighted.models.labels import Labels, read_labels
from farsighted.models.predictor import Predictor, Unanimous, name_choices
from farsighted.pool.pool import Pool, chunks
from farsighted.selection import make_strategy
from farsighted.selection.contract import Request, take_affordable
from farsighted.selection.find import Find
from farsighted.vectors import check_rows


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows to label, best first, with their total cost, each one's cost, and a strategy's notes."""

    indices: np.ndarray
    cost: float
    costs: np.ndarray
    details: Mapping[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        rows = np.array2string(self.indices, threshold=6, separator=", ")
        return f"<Batch of {len(self):,} items that cost {self.cost:g}: indices={rows}>"


class ActiveLearner:
    """Chooses what is most worth labelling within a budget, and learns from the answers.

    Parameters
    ----------
    X : array of shape (items, features)
        The pool. It is never changed or copied whole, so it may be memory-mapped. With a
        ``kernel`` it may be a list of anything that the kernel accepts.
    costs : array of shape (items,) or float, default 1
        What each item costs to label, in the unit of the budgets.
    strategy : str or Strategy
        One of ``farsighted.selection.STRATEGY_NAMES``, or a strategy object.
    model : str or scikit-learn classifier, optional
        One of ``farsighted.models.MODEL_NAMES``. By default, the one that the strategy prefers.
    kernel : str or callable, optional
        A kernel's name, or a function from two lists of items to their Gram matrix.
    multilabel : bool
        Whether each label is a set of classes, which may be empty.
    learn_costs : bool or mask of shape (items,)
        Whether (or where) ``costs`` are estimates, to be corrected by the seconds taught.
    random_state : int or NumPy generator, optional
        The same seed and labels give the same batch.
    cache : path, optional
        A folder in which to keep the one-off set-up between processes. Needs a fixed seed.
    cluster : Cluster, optional
        Where passes over the whole pool run. By default, in this process.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> learner = ActiveLearner(X, random_state=0)
    >>> batch = learner.select(budget=20)
    >>> learner = learner.teach(batch.indices, X[batch.indices, 0] > 0)
    >>> learner.predict([[2, 0], [-2, 0]]).tolist()
    [True, False]
    """

    def __init__(
        self,
        X: Any,
        costs: Any = None,
        *,
        strategy: Any = "farsighted",
        model: Any = None,
        kernel: Any = None,
        multilabel: bool = False,
        learn_costs: Any = False,
        random_state: Any = None,
        cache: str | Path | None = None,
        cluster: Cluster | None = None,
    ) -> None:
        self.strategy = make_strategy(strategy)
        self.multilabel = multilabel
        self._model = make_model(
            getattr(self.strategy, "model", "ridge") if model is None else model
        )
        folder = None if cache is None else Path(cache)
        self._pool = Pool(X, kernel, _seed(random_state), folder, cluster or ThisMachine())
        self._costs = Costs(self._pool, costs, learn_costs)
        self._taught: dict[int, frozenset] = {}
        self._knowledge = _Knowledge(self._pool, self._model, self._taught, multilabel)

    def __repr__(self) -> str:
        labelled = f"{len(self._taught):,} labelled in {len(self.classes_):,} classes"
        return f"<ActiveLearner of {len(self._pool):,} items, {labelled}>"

    @property
    def classes_(self) -> np.ndarray:
        """The classes taught so far, in the order of `predict_proba`'s columns."""
        return self._knowledge.labels.classes

    def select(
        self,
        budget: float,
        *,
        find: Hashable | None = None,
        pending: Any = (),
        exclude: Any = (),
        search_seconds: float | None = None,
        annotator: Hashable | None = None,
        costs: Any = None,
    ) -> Batch:
        """Choose a batch that costs at most ``budget``. Nothing is reserved or remembered.

        Parameters
        ----------
        budget : float
            In the unit of the costs.
        find : label, optional
            Spend the budget on finding members of this class, which needs one example.
        pending : row numbers or a mask
            Rows being labelled elsewhere: neither they nor their like are chosen.
        exclude : row numbers or a mask
            Rows to leave alone.
        search_seconds : float, optional
            Look at fewer items so as to end in this time, not counting set-up and training.
        annotator : name, optional
            Use this person's learned pace.
        costs : array of shape (items,) or float, optional
            Costs for this call alone; 1 makes the budget a number of items.
        """
        n_rows, labels = len(self._pool), self._knowledge.labels
        budget = check_amount(budget, "budget")
        strategy = self.strategy if find is None else Find(labels.column(find))
        costs = self.estimated_costs(annotator) if costs is None else check_costs(costs, n_rows)
        pending = check_rows(pending, n_rows, "pending")
        free = np.ones(n_rows, dtype=bool)
        for rows in (labels.rows, pending, check_rows(exclude, n_rows, "exclude")):
            free[rows] = False
        if not free.any():
            return Batch(np.empty(0, dtype=np.int64), 0.0, np.empty(0))
        available = free & (costs <= budget)
        if not available.any():
            raise BudgetError(
                f"a budget of {budget:g} buys nothing: "
                f"the cheapest item left costs {costs[free].min():g}, so allow at least that"
            )
        if search_seconds is not None:
            search_seconds = check_amount(search_seconds, "search_seconds")
        rng = np.random.default_rng([self._pool.seed, len(labels.rows), len(pending)])
        knowledge = self._knowledge
        picks = strategy.select(
            Request(
                self._pool, labels, costs, budget, available, pending, rng, search_seconds,
                lambda: knowledge.classifier,
            )
        )  # fmt: skip
        return _batch(check_rows(picks.rows, n_rows), available, costs, budget, picks.details)

    def teach(
        self, indices: Any, labels: Any, *, seconds: Any = None, annotator: Any = None
    ) -> Self:
        """Record labels, replacing any that these rows had. Training waits until it is needed.

        Parameters
        ----------
        indices : row numbers
        labels : one hashable label a row, or with ``multilabel`` one set a row
        seconds : one time a row, optional
            How long each took; NaN or None where unknown.
        annotator : one name, or one a row, optional
        """
        rows = check_rows(indices, len(self._pool))
        classes = read_labels(labels, rows, self.multilabel)
        self._costs.record(read_timings(seconds, annotator, rows))
        self._taught.update(zip(rows.tolist(), classes, strict=True))
        return self._changed()

    def forget(self, indices: Any) -> Self:
        """Remove these rows' labels, so that they can be chosen again."""
        rows = check_rows(indices, len(self._pool)).tolist()
        self._costs.forget(rows)
        for row in rows:
            self._taught.pop(row, None)
        return self._changed()

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest label of each item; with ``multilabel``, a frozen set of classes."""
        if self.multilabel:
            return self.predict_with_confidence(X)[0]
        # Calibration cannot change a single label, and can cost several more trainings.
        scores = self._knowledge.classifier.scores
        return self.classes_[self._in_chunks(lambda items: scores(items).argmax(axis=1), X)]

    def predict_with_confidence(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each item's likeliest label, and the chance that it is right."""
        verdicts = self._in_chunks(self._knowledge.predictor.verdicts, X)
        return name_choices(verdicts["choice"], self.classes_), verdicts["confidence"]

    def decision_function(self, X: Any) -> np.ndarray:
        """Uncalibrated scores of shape (items, classes), for ranking items within a class."""
        return self._in_chunks(self._knowledge.classifier.scores, X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities, of shape (items, classes)."""
        return self._in_chunks(self._knowledge.predictor.probabilities, X)

    def predict_rows(self, rows: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """The model's label for pool rows (all by default), and the chance that it is right."""
        predictor = self._knowledge.predictor
        if rows is not None and not (rows := check_rows(rows, len(self._pool), "rows")).size:
            return self.classes_[:0], np.empty(0)
        verdicts = self._pool.apply(predictor.verdicts, rows)
        return name_choices(verdicts["choice"], self.classes_), verdicts["confidence"]

    def held_out_proba(self) -> tuple[np.ndarray, np.ndarray]:
        """The labelled rows, and each one's probabilities had its own label not been taught."""
        knowledge = self._knowledge
        return knowledge.labels.rows.copy(), knowledge.predictor.calibration(knowledge.held_out)

    def estimated_costs(self, annotator: Hashable | None = None) -> np.ndarray:
        """What each item is expected to cost, for one person or for anyone. Read-only."""
        return self._costs.expected(annotator)

    def _changed(self) -> Self:
        self._knowledge = _Knowledge(self._pool, self._model, self._taught, self.multilabel)
        return self

    def _in_chunks(self, function: Any, X: Any) -> np.ndarray:
        items = self._pool.check_new(X)
        if len(items) == 0:
            return function(self._pool.items[:1])[:0]
        return np.concatenate([function(items[run]) for run in chunks(len(items))])


@dataclass
class _Knowledge:
    """All that follows from one state of the labels, each part worked out when first needed."""

    pool: Pool
    model: Model
    taught: Mapping[int, frozenset]
    multilabel: bool

    @cached_property
    def labels(self) -> Labels:
        return Labels.collect(self.taught, self.multilabel)

    @cached_property
    def classifier(self) -> Classifier:
        if not self.taught:
            raise InputError("nothing is labelled yet: teach some labels before predicting")
        if not self.labels.contrasting:
            return Unanimous(self.labels.members)
        return self.model.train(self.pool, self.labels)

    @cached_property
    def held_out(self) -> np.ndarray:
        return self.classifier.held_out_scores(np.arange(len(self.labels.rows)))

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.classifier.scores, Calibration.fit(self._held_out_at, self.labels))

    def _held_out_at(self, places: np.ndarray) -> np.ndarray:
        if len(places) == len(self.labels.rows):
            return self.held_out[places]
        return self.classifier.held_out_scores(places)


def _batch(
    rows: np.ndarray, available: np.ndarray, costs: np.ndarray, budget: float, details: Mapping
) -> Batch:
    """Keep the learner's promises whatever a strategy picked."""
    rows = rows[np.sort(np.unique(rows, return_index=True)[1])]
    rows = take_affordable(rows[available[rows]], costs, budget)
    # Summed in order, as they were when fitted to the budget: another order can round above it.
    return Batch(rows, float(np.cumsum(np.append(0, costs[rows]))[-1]), costs[rows], details)


def _seed(random_state: Any) -> int:
    try:
        return int(np.random.default_rng(random_state).integers(2**63))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"random_state must be a whole number from 0, a generator or None, not {random_state!r}"
        ) from error
