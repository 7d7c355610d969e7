"""The models that a learner can train. Importing this loads none of them."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from farsighted.errors import InputError

if TYPE_CHECKING:
    from farsighted.models.interface import Model

_MODELS = {
    "graph": "graph:GraphRidge",
    "ridge": "ridge:KernelRidge",
    "svm": "svm:SVM",
    "deformed-svm": "svm:DeformedSVM",
}
MODEL_NAMES = tuple(_MODELS)


def make_model(model: Any) -> "Model":
    """Resolve a model's name, a `Model`, or a scikit-learn classifier."""
    if isinstance(model, str) and model in _MODELS:
        return resolve_name(f"{__name__}.{_MODELS[model]}")()
    if hasattr(model, "train"):
        return model
    if hasattr(model, "fit") and hasattr(model, "get_params"):
        from farsighted.models.estimator import Estimator

        return Estimator(model)
    raise InputError(
        f"model must be one of {', '.join(MODEL_NAMES)} or a scikit-learn classifier, not {model!r}"
    )
