"""A trained classifier that needs neither its pool nor its project, and saves to one file."""

import io
import json
import zipfile
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np
import xxhash

from farsighted.errors import DamagedError, InputError
from farsighted.exchange import replace_file
from farsighted.models.labels import class_array
from farsighted.models.predictor import Predictor, in_chunks, name_choices
from farsighted.models.storing import flatten, restore
from farsighted.pool.layout import Layout
from farsighted.pool.views import Views
from farsighted.vectors import is_sparse

FORMAT = 1

_MAGIC = b"farsighted classifier\n"
_EMBED = "farsighted.project.results.classifying:embed_items"


class Classifier:
    """The model of a learner or a project, as it stood when ``classifier()`` was called.

    It gives the same predictions, and follows scikit-learn's conventions for predicting. Every
    ``X`` is in the form that the learner took: a matrix, or a dict of views. A project's
    classifier also takes items as the project did, such as a list of texts or paths.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        In the order of `predict_proba`'s columns.
    multilabel : bool
    embedding : dict or None
        How a project's classifier turns items into vectors.
    """

    def __init__(self, predictor: Predictor, layout: Layout, classes: np.ndarray) -> None:
        self._predictor, self._layout, self.classes_ = predictor, layout, classes
        self.multilabel = predictor.calibration.shift is not None
        self.embedding: Any = None
        self.arrays: dict[str, np.ndarray] = {}
        self.loaded: dict[Any, Any] = {}  # Embedding models, kept from one call to the next.

    def __repr__(self) -> str:
        return f"<Classifier of {len(self.classes_):,} classes, on {', '.join(self.views)}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"loaded": {}}

    @property
    def views(self) -> dict[str, int | None]:
        """Each view's number of features."""
        return dict(self._layout.widths)

    @property
    def n_features_in_(self) -> int:
        """The number of features, over all views."""
        return sum(width or 0 for width in self.views.values())

    def predict(self, X: Any) -> np.ndarray:
        """Classify items.

        Returns
        -------
        array of shape (items,)
            The likeliest class of each; with ``multilabel``, a frozen set of classes.
        """
        return self.predict_with_confidence(X)[0]

    def predict_with_confidence(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Classify items, and say how sure each label is.

        Returns
        -------
        labels, confidence : arrays of shape (items,)
            As `predict`, and the chance that each is right.
        """
        records = self._apply(self._predictor.predictions, X)
        return name_choices(records["choice"], self.classes_), records["confidence"]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give each class's calibrated probability.

        Returns
        -------
        array of shape (items, classes)
        """
        return self._apply(self._predictor.probabilities, X)

    def decision_function(self, X: Any) -> np.ndarray:
        """Give uncalibrated scores.

        Returns
        -------
        array of shape (items, classes), or (items,) for two exclusive classes
            With two, as in scikit-learn, a score above zero means ``classes_[1]``.
        """
        scores = self._apply(self._predictor.scores, X)
        two = scores.shape[1] == 2 and not self.multilabel
        return (scores[:, 1] - scores[:, 0]) / 2 if two else scores

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compare predictions with the true labels ``y``.

        Returns
        -------
        float
            The share that are right; with ``multilabel``, of whole sets.
        """
        predicted, y = self.predict(X).tolist(), list(map(frozenset, y) if self.multilabel else y)
        if len(y) != len(predicted):
            raise InputError(f"{len(predicted)} items came with {len(y)} labels: give one for each")
        right = [guess == label for guess, label in zip(predicted, y, strict=True)]
        return float(np.average(right, weights=sample_weight))

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Refuse to train. scikit-learn's tools only accept an object that has this method."""
        raise InputError("a Classifier is already trained: teach a learner, and take a new one")

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

    def attach(
        self,
        *,
        classes: Sequence[Any] | None = None,
        embedding: Any = None,
        arrays: Mapping[str, np.ndarray] | None = None,
    ) -> Self:
        """A copy with other names for `classes_`, and with a project's way to embed items."""
        twin = copy(self)
        twin.embedding, twin.arrays = json.loads(json.dumps(embedding)), dict(arrays or {})
        if classes is not None:
            twin.classes_ = class_array(list(classes))
        return twin

    def save(self, path: str | PathLike) -> None:
        """Write one file, which replaces any at ``path`` only once it is whole."""
        arrays: dict[str, np.ndarray] = {}
        parts = {"predictor": self._predictor, "layout": self._layout, "arrays": self.arrays}
        try:
            flat = flatten(parts | {"classes": tuple(self.classes_.tolist())}, arrays)
        except TypeError as error:
            raise InputError(
                f"a {error} cannot be saved without pickle: use the default model and kernel, "
                "with classes that are texts, numbers or tuples of them"
            ) from error
        header = json.dumps({"model": flat, "embedding": self.embedding}).encode()
        body = io.BytesIO()
        np.savez(body, header=np.frombuffer(header, np.uint8), **arrays)  # type: ignore[arg-type]
        digest = xxhash.xxh3_128_hexdigest(body.getbuffer())
        with replace_file(path) as file:
            file.write(_MAGIC + f"{FORMAT} {digest}\n".encode())
            file.write(body.getbuffer())

    @classmethod
    def load(cls, path: str | PathLike) -> Self:
        """Read a file that `save` wrote, in this release or an earlier one.

        Returns
        -------
        Classifier
        """
        try:
            with Path(path).open("rb") as file:
                if file.read(len(_MAGIC)) != _MAGIC:
                    raise InputError(f"{path} is not a classifier: give a file that save() wrote")
                (version, _, digest), body = file.readline(99).partition(b" "), file.read()
        except OSError as error:
            raise InputError(f"cannot read {path} ({error.strerror}): check the path") from error
        if version.isdigit() and int(version) > FORMAT:
            raise InputError(f"{path} was saved by a later release: upgrade farsighted")
        try:
            if (version, digest) != (b"1", xxhash.xxh3_128_hexdigest(body).encode() + b"\n"):
                raise ValueError("it fails its checksum")
            with np.load(io.BytesIO(body), allow_pickle=False) as arrays:
                header = json.loads(arrays["header"].tobytes())
                parts = restore(header["model"], arrays)
            loaded = cls(parts["predictor"], parts["layout"], class_array(list(parts["classes"])))
        except (ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
            raise DamagedError(f"{path} is damaged ({error}): copy or save it again") from error
        return loaded.attach(embedding=header["embedding"], arrays=parts["arrays"])

    def _apply(self, function: Callable[[Any], np.ndarray], X: Any) -> np.ndarray:
        lacks_views = len(self.views) > 1 and not isinstance(X, Mapping | Views)
        if self.embedding is not None and (lacks_views or not _are_vectors(X)):
            X = resolve_name(_EMBED)(self, X)
        return in_chunks(function, self._layout, X)


def _are_vectors(X: Any) -> bool:
    if isinstance(X, Mapping):
        return all(len(getattr(view, "shape", ())) == 2 for view in X.values())
    if isinstance(X, list | tuple):
        return bool(X) and isinstance(X[0], list | tuple | np.ndarray)
    return isinstance(X, Views) or is_sparse(X) or (isinstance(X, np.ndarray) and X.ndim == 2)
