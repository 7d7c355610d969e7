"""What each item costs to label."""

from typing import Any

import numpy as np

from farsighted.errors import InputError


def check_costs(costs: Any, n_rows: int) -> np.ndarray:
    """Return one positive cost a row, read-only, from an array, one number, or None for 1."""
    try:
        costs = np.array(1.0 if costs is None else costs, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"costs must be numbers: {error}") from error
    if costs.shape not in ((), (n_rows,)):
        raise InputError(f"costs must have shape ({n_rows},), one an item, not {costs.shape}")
    usable = np.atleast_1d((costs > 0) & (costs < np.inf))
    if not usable.all():
        row = int(np.argmin(usable))
        raise InputError(f"row {row} costs {costs.flat[row]}: costs must be finite and above zero")
    return np.broadcast_to(costs, n_rows)
