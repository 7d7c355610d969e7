"""scikit-learn's checks on an estimator's input, failing with our own error."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import validate_data

from farsighted.errors import InputError
from farsighted.similarity.sparse import SparseRows


def validated(estimator: Any, X: Any, *, reset: bool, sparse: bool) -> Any:
    """``X`` as an array of floats, or as `SparseRows`."""
    floats = [np.float64, np.float32, np.float16]
    try:
        X = validate_data(estimator, X, reset=reset, accept_sparse=sparse and "csr", dtype=floats)
    except ValueError as error:
        raise InputError(" ".join(str(error).split())) from error
    return SparseRows(X, dtype=np.float64) if issparse(X) else X
