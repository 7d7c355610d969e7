"""Retrieval on a budget: the batch most worth labelling, or the most similar items."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from farsighted.classifier import Classifier
    from farsighted.errors import FarsightedError
    from farsighted.learner import ActiveLearner
    from farsighted.project import Project
    from farsighted.search import HyperplaneIndex, SimilarityIndex

__all__ = [
    "ActiveLearner",
    "Classifier",
    "FarsightedError",
    "HyperplaneIndex",
    "Project",
    "SimilarityIndex",
]

_HOMES = {
    "ActiveLearner": "learner",
    "Classifier": "classifier",
    "FarsightedError": "errors",
    "HyperplaneIndex": "search",
    "Project": "project",
    "SimilarityIndex": "search",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that commands start without NumPy or Numba.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
