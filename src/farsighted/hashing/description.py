"""Hashes and lookups as JSON. Their functions are drawn again from the seed, so are not saved."""

from typing import Any

import numpy as np

from farsighted import hashing


class _IsCode(Exception):
    """A setting that JSON cannot hold."""


def describe(method: Any) -> dict[str, Any] | None:
    """The class and settings of one of our hashes or lookups, or None if it holds other code."""
    try:
        return _describe(method)
    except _IsCode:
        return None


def restore(description: Any) -> Any:
    """The unfitted object that `describe` described."""
    if not isinstance(description, dict):
        return description
    if "matrix" in description:
        return np.array(description["matrix"])
    settings = {name: restore(value) for name, value in description["settings"].items()}
    return _classes()[description["class"]](**settings)


def _describe(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(matrix := getattr(value, "components_", value), np.ndarray):
        return {"matrix": matrix.tolist()}
    if type(value) not in _classes().values():
        raise _IsCode
    settings = {name: _describe(setting) for name, setting in value.get_params(deep=False).items()}
    return {"class": type(value).__name__, "settings": settings}


def _classes() -> dict[str, Any]:
    return {name: getattr(hashing, name) for name in hashing.__all__}
