"""The loop: select, teach, predict."""

from collections.abc import Hashable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from farsighted.budget import affordable, check_amount
from farsighted.classifier import Classifier
from farsighted.cluster import Cluster, ThisMachine
from farsighted.costs.costs import Costs, check_costs
from farsighted.costs.pace import read_timings
from farsighted.errors import BudgetError, InputError
from farsighted.models import make_model
from farsighted.models.labels import Labels, read_descriptions, read_labels
from farsighted.models.predictor import in_chunks, name_choices
from farsighted.models.retrieval import Ranker
from farsighted.models.trained import TrainedModel
from farsighted.pool.pool import Pool
from farsighted.selection import make_strategy
from farsighted.selection.contract import Request, take_affordable
from farsighted.selection.find import Find
from farsighted.selection.risk import estimate_errors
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
    X : matrix of shape (items, features), or a dict of them by name
        The pool, as one or several views, each dense, sparse or a `PartialView`. It is never
        changed or copied whole, so it may be memory-mapped. With a ``kernel`` it may be a list of
        anything that the kernel accepts.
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
    view_priors : dict, optional
        Some views' weights before any label, where the others have 1.
    random_state : int or NumPy generator, optional
        The same seed, and the same labels in the same order, give the same batch.
    cache : path, optional
        A folder in which to keep the set-up and the model between processes. Needs a fixed seed.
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
        view_priors: Mapping[str, float] | None = None,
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
        seed = _seed(random_state)
        self._pool = Pool(X, kernel, seed, folder, cluster or ThisMachine(), view_priors)
        self._costs = Costs(self._pool, costs, learn_costs)
        self._taught: dict[int, frozenset] = {}
        self._described: dict[str, dict[Hashable, np.ndarray]] = {}
        self._hunted: Hashable | None = None

    def __copy__(self) -> Self:
        """A twin that shares the pool and the model so far, but not later lessons."""
        twin = object.__new__(type(self))
        own = {name: copy(vars(self)[name]) for name in ("_costs", "_taught", "_described")}
        vars(twin).update(vars(self), _trained=self._trained, **own)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_trained"}

    def __repr__(self) -> str:
        labelled = f"{len(self._taught):,} labelled in {len(self.classes_):,} classes"
        return f"<ActiveLearner of {len(self._pool):,} items, {labelled}>"

    @property
    def classes_(self) -> np.ndarray:
        """The classes taught or described so far, in the order of `predict_proba`'s columns."""
        return self._trained.labels.classes

    @property
    def hunted(self) -> Hashable | None:
        """The class that `select` last looked for. Of two classes, it is taken as the rare one."""
        return self._hunted

    @hunted.setter
    def hunted(self, name: Hashable | None) -> None:
        if name != self._hunted:
            self._hunted = name
            self._changed()

    @property
    def can_predict(self) -> bool:
        """Whether there is any label or description to predict from."""
        return bool(self._taught or self._described)

    @property
    def view_weights_(self) -> dict[str, float]:
        """Each view's share of the model, as learned from the labels. They sum to one."""
        return self._trained.view_weights

    @property
    def name_trust_(self) -> float | None:
        """How far the labels bear the descriptions out, from 0 to 1; None if there are none."""
        return self._trained.name_trust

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
        """Choose a batch that costs at most ``budget``. Nothing is reserved.

        Parameters
        ----------
        budget : float
            In the unit of the costs.
        find : label, optional
            Spend the budget on finding members of this class, which needs one example or a
            description. The model notes the class, since a hunt's labels are one-sided.
        pending : row numbers or a mask
            Rows being labelled elsewhere: neither they nor similar rows are chosen.
        exclude : row numbers or a mask
            Rows to leave alone.
        search_seconds : float, optional
            Look at fewer items so as to end in this time, not counting set-up and training.
        annotator : name, optional
            Use this person's learned pace.
        costs : array of shape (items,) or float, optional
            Costs for this call alone; 1 makes the budget a number of items.

        Returns
        -------
        Batch
            Its ``indices`` come best first. It is empty once no row is left.
        """
        if find is not None:
            self._trained.labels.column(find)
            self.hunted = find
        trained, budget = self._trained, check_amount(budget, "budget")
        n_rows, labels, limit = len(self._pool), trained.labels, affordable(budget)
        strategy = self.strategy if find is None else Find(labels.column(find))
        costs = self.estimated_costs(annotator) if costs is None else check_costs(costs, n_rows)
        pending = check_rows(pending, n_rows, "pending")
        free = np.ones(n_rows, dtype=bool)
        for rows in (labels.rows, pending, check_rows(exclude, n_rows, "exclude")):
            free[rows] = False
        if not free.any():
            return Batch(np.empty(0, dtype=np.int64), 0.0, np.empty(0))
        available = free & (costs <= limit)
        if not available.any():
            raise BudgetError(
                f"a budget of {budget:g} buys nothing: "
                f"the cheapest item left costs {costs[free].min():g}, so allow at least that"
            )
        if search_seconds is not None:
            search_seconds = check_amount(search_seconds, "search_seconds")
        rng = np.random.default_rng([self._pool.seed, len(labels.rows), len(pending)])
        picks = strategy.select(
            Request(
                self._pool, labels, costs, limit, available, pending, rng, search_seconds,
                lambda: trained if labels.informative else None,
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

        Returns
        -------
        ActiveLearner
            This learner.
        """
        rows = check_rows(indices, len(self._pool))
        classes = read_labels(labels, rows, self.multilabel)
        self._costs.record(read_timings(seconds, annotator, rows))
        for row, label in zip(rows.tolist(), classes, strict=True):
            self._taught.pop(row, None)  # Its turn is now.
            self._taught[row] = label
        return self._changed()

    def describe(self, vectors: Mapping[Hashable, Any], view: str | None = None) -> Self:
        """Say what classes look like, in place of any earlier descriptions in this view.

        They count as evidence for as long as the labels bear them out.

        Parameters
        ----------
        vectors : dict
            For each class, the embedding of its name or description by the view's own model.
        view : str, optional
            Needed if there are several.

        Returns
        -------
        ActiveLearner
            This learner.
        """
        view, new = read_descriptions(vectors, view, self._pool.layout.widths)
        old = self._described.get(view, {})
        if old.keys() == new.keys() and all(np.array_equal(old[k], new[k]) for k in new):
            return self
        self._described = {v: d for v, d in (self._described | {view: new}).items() if d}
        return self._changed()

    def forget(self, indices: Any) -> Self:
        """Remove these rows' labels, so that they can be chosen again.

        Returns
        -------
        ActiveLearner
            This learner.
        """
        rows = check_rows(indices, len(self._pool)).tolist()
        self._costs.forget(rows)
        for row in rows:
            self._taught.pop(row, None)
        return self._changed()

    def predict(self, X: Any) -> np.ndarray:
        """Classify items, given in the same form as the pool.

        Returns
        -------
        array of shape (items,)
            The likeliest class of each; with ``multilabel``, a frozen set of classes.
        """
        if self.multilabel or self._ready().is_screened:
            return self.predict_with_confidence(X)[0]
        # Calibration cannot change a single label, and can cost several more trainings.
        scores = self._ready().scores
        return self.classes_[in_chunks(lambda x: scores(x).argmax(axis=1), self._pool.layout, X)]

    def predict_with_confidence(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Classify items, and say how sure each label is.

        Returns
        -------
        labels, confidence : arrays of shape (items,)
            As `predict`, and the chance that each is right.
        """
        return self.classifier().predict_with_confidence(X)

    def decision_function(self, X: Any) -> np.ndarray:
        """Give uncalibrated scores, for ranking items within a class.

        Returns
        -------
        array of shape (items, classes)
        """
        trained = self._ready()
        scores = trained.predictor.scores if trained.is_screened else trained.scores
        return in_chunks(scores, self._pool.layout, X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give each class's calibrated probability.

        Returns
        -------
        array of shape (items, classes)
        """
        return self.classifier().predict_proba(X)

    def predict_rows(self, rows: Any = None, exact: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Classify rows of the pool; all of them by default.

        In a large pool, ``exact`` leaves out the screens. It is quicker only for a few rows.

        Returns
        -------
        labels, confidence : arrays of shape (rows,)
            The model's label, even for a labelled row, and the chance that it is right.
        """
        records = self._ready().predict_rows(self._rows(rows), exact)
        return name_choices(records["choice"], self.classes_), records["confidence"]

    def predict_proba_rows(self, rows: Any = None) -> np.ndarray:
        """`predict_proba` for rows of the pool; all of them by default.

        Returns
        -------
        array of shape (rows, classes)
        """
        return self._ready().predict_proba_rows(self._rows(rows))

    def error_chances(self, rows: Any = None) -> np.ndarray:
        """Estimate how likely the model is to be wrong about rows of the pool; all by default.

        Returns
        -------
        array of shape (rows,)
            Good for ranking rows and for weighting audits, but no proof.
        """
        return estimate_errors(self._ready(), self._rows(rows))

    def find_scores(self, name: Hashable, rows: Any = None) -> np.ndarray:
        """Score rows of the pool (all by default) as ``select(find=name)`` ranks them.

        Returns
        -------
        array of shape (rows,)
            Higher for a likelier member.
        """
        labels, rows = self._trained.labels, self._rows(rows)
        ranker = Ranker(self._pool, labels, labels.column(name))
        return ranker.score_rows(np.arange(len(self._pool)) if rows is None else rows)

    def held_out_proba(self) -> tuple[np.ndarray, np.ndarray]:
        """Predict each labelled row as if its own label had not been taught.

        Returns
        -------
        rows : array of shape (labelled,)
        probabilities : array of shape (labelled, classes)
        """
        trained = self._ready()
        return trained.labels.rows.copy(), trained.probabilities(trained.held_out)

    def classifier(self) -> Classifier:
        """Take the model as it stands, to save or to use without the pool.

        Returns
        -------
        Classifier
        """
        return Classifier(self._ready().predictor, self._pool.layout, self.classes_)

    def estimated_costs(self, annotator: Hashable | None = None) -> np.ndarray:
        """Say what each item is expected to cost, for one person or for anyone.

        Returns
        -------
        read-only array of shape (items,)
        """
        return self._costs.expected(annotator)

    @cached_property
    def _trained(self) -> TrainedModel:
        labels = Labels.collect(self._taught, self.multilabel, self._described)
        if len(labels.classes) == 2 and self._hunted in labels.classes.tolist():
            labels = replace(labels, hunted=labels.column(self._hunted))
        return TrainedModel(self._pool, self._model, labels)

    def _ready(self) -> TrainedModel:
        if not self.can_predict:
            raise InputError("nothing is labelled yet: teach some labels before predicting")
        return self._trained

    def _changed(self) -> Self:
        vars(self).pop("_trained", None)
        return self

    def _rows(self, rows: Any) -> np.ndarray | None:
        return None if rows is None else check_rows(rows, len(self._pool), "rows")


def _batch(
    rows: np.ndarray, available: np.ndarray, costs: np.ndarray, budget: float, details: Mapping
) -> Batch:
    """Keep the learner's promises whatever a strategy picked."""
    rows = rows[np.sort(np.unique(rows, return_index=True)[1])]
    rows = take_affordable(rows[available[rows]], costs, affordable(budget))
    return Batch(rows, min(float(costs[rows].sum()), budget), costs[rows], details)


def _seed(random_state: Any) -> int:
    try:
        return int(np.random.default_rng(random_state).integers(2**63))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"random_state must be a whole number from 0, a generator or None, not {random_state!r}"
        ) from error
