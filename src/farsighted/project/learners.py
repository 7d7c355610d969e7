"""Setting up an `ActiveLearner` on a project's views. Its classes are the store's class keys."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_64_hexdigest

from farsighted import media
from farsighted.array_store import cached_arrays, checksum, load_arrays, save_arrays
from farsighted.cluster import Cluster
from farsighted.errors import DamagedError, FarsightedError
from farsighted.learner import ActiveLearner
from farsighted.pool.views import CheckedViews, PartialView
from farsighted.project.labels.classes import negated
from farsighted.project.snapshot import Snapshot
from farsighted.project.store import Store
from farsighted.vectors import is_sparse, row_chunks

_log = logging.getLogger(__name__)

SEQUENCE = "sequence"
"""The view that gives each item the mean vector of its sequence."""
_SEQUENCE_PRIOR = 0.1


def make_learner(
    store: Store, snapshot: Snapshot, cluster: Cluster | None, **method: Any
) -> ActiveLearner:
    """``method`` holds any of ``strategy``, ``model`` and ``kernel`` that is not the default."""
    views, priors = CheckedViews(snapshot.views, snapshot.fingerprints), {}
    if (sequences := snapshot.sequences) is not None and not is_sparse(snapshot.X):
        stamp = [snapshot.version, snapshot.file]
        means = cached_arrays(
            store.cache / "sequences", stamp, lambda: sequence_means(snapshot.X, sequences)
        )
        views[SEQUENCE], priors[SEQUENCE] = PartialView(**means), _SEQUENCE_PRIOR
        views.fingerprints[SEQUENCE] = next(iter(views.fingerprints.values())) + checksum(sequences)
    has_kernel = bool(method.get("kernel"))  # A kernel takes one matrix.
    return ActiveLearner(
        snapshot.X if has_kernel else views,
        snapshot.costs,
        multilabel=store.multilabel,
        learn_costs=~snapshot.cost_given,
        view_priors=None if has_kernel else priors or None,
        random_state=0,
        cache=None if has_kernel else store.cache / "learner",
        cluster=cluster,
        **method,
    )


def sequence_means(X: np.ndarray, sequences: np.ndarray) -> dict[str, np.ndarray]:
    """The ``vectors`` and ``row_of`` of a view that holds the mean of each row's sequence."""
    from scipy.sparse import csr_array

    _, row_of, sizes = np.unique(sequences, return_inverse=True, return_counts=True)
    means = np.zeros((len(sizes), X.shape[1]), dtype=np.float32)
    for rows in row_chunks(X):
        present, places = np.unique(row_of[rows], return_inverse=True)
        shares = (1 / sizes[row_of[rows]]).astype(np.float32)
        means[present] += csr_array((shares, (places, np.arange(len(places))))) @ X[rows].astype(
            np.float32, copy=False
        )
    return {"vectors": means, "row_of": row_of}


class ClassVectors:
    """The embeddings of the classes' names, kept on disk since making one loads a model."""

    def __init__(self, store: Store, embedder: media.Embedder) -> None:
        self._store, self._embedder = store, embedder
        self._told: dict[bool, tuple] = {}
        self._failed: set[str] = set()

    def describe(self, learner: ActiveLearner, snapshot: Snapshot, is_default: bool) -> None:
        """Give the learner each class's vector, in every view that can embed words."""
        classes = self._store.classes.all()
        if self._told.get(is_default) == (learner, classes):
            return
        # "not otter" would embed beside "otter".
        negations = {negated(one.name) for one in classes}
        named = [one for one in classes if one.description or one.name not in negations]
        phrases = {one.name: one.description for one in named}
        for view in snapshot.schema.views:
            if view.model is None or view.name not in snapshot.views:
                continue
            if view.is_words and phrases and snapshot.idf is not None:
                counts = self._embedder.embed_classes(phrases, view.model)
                vectors = media.apply_idf(counts, snapshot.idf)
                rows = [vectors[[row]] for row in range(len(named))]
            else:
                rows = self._vectors(view.name, view.model, snapshot.schema.kind, phrases)
            known = zip(named, rows, strict=True)
            learner.describe({one.key: row for one, row in known if row is not None}, view.name)
        self._told[is_default] = learner, classes

    def _vectors(
        self, view: str, model: media.ModelSpec, kind: media.Kind, phrases: dict[str, str | None]
    ) -> list[np.ndarray | None]:
        folder = self._store.cache / "names" / xxh3_64_hexdigest(ascii(model).encode())
        marks = {
            name: xxh3_64_hexdigest(ascii((name, text)).encode()) for name, text in phrases.items()
        }
        known = _load(folder)
        new = {name: text for name, text in phrases.items() if marks[name] not in known}
        if new and view not in self._failed:
            try:
                if not media.can_embed_phrases(model, kind):
                    return [None] * len(phrases)
                vectors = self._embedder.embed_classes(new, model)
            except FarsightedError as error:  # Labelling must go on where the model is not at hand.
                self._failed.add(view)
                _log.warning("Class names are not used with %s for now: %s", view, error)
            else:
                known = {mark: known[mark] for mark in marks.values() if mark in known}
                known.update(zip(map(marks.get, new), vectors, strict=True))  # type: ignore[arg-type]
                with suppress(OSError):
                    save_arrays(
                        folder, {"vectors": np.stack(list(known.values()))}, {"of": [*known]}
                    )
        return [known.get(mark) for mark in marks.values()]


def _load(folder: Path) -> dict[str, np.ndarray]:
    try:
        arrays, facts = load_arrays(folder)
    except DamagedError:
        return {}
    return dict(zip(facts["of"], arrays["vectors"], strict=True))
