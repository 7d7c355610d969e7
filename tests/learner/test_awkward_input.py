"""Input that is easily misread gives the same result as its clean form."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_iris

from farsighted import ActiveLearner
from farsighted.errors import InputError
from farsighted.pool.scaling import EmbeddingScaling, TableScaling, fit_scaling, sparse_products

rng = np.random.default_rng(0)
y = np.arange(300) % 3
X = rng.normal(size=(3, 50))[y] + 2 * rng.normal(size=(300, 50))


def accuracy(items, labels=y):
    rows = np.arange(0, len(labels), 5)
    learner = ActiveLearner(items, random_state=0).teach(rows, labels[rows])
    return (learner.predict_rows()[0] == labels).mean()


@pytest.mark.parametrize("kind", [bool, int, np.uint8])
def test_a_mask_may_be_of_zeros_and_ones(kind):
    assert set(y[ActiveLearner(X).select(300, exclude=(y > 0).astype(kind)).indices]) == {0}


@pytest.mark.parametrize("strategy", ["farsighted", "random", "herding", "cheapest"])
@pytest.mark.parametrize(
    ("budget", "cost", "count"), [(0.3, 0.1, 3), (2.1, 0.7, 3), (7, 0.07, 100)]
)
def test_decimal_costs_add_up(strategy, budget, cost, count):
    batch = ActiveLearner(X, cost, strategy=strategy).select(budget)
    assert len(batch) == count
    assert batch.cost <= budget


@pytest.mark.parametrize("factor", [1e30, 1e-30, 1e200])
@pytest.mark.parametrize("width", [8, 50])
def test_the_scale_of_vectors_does_not_matter(factor, width):
    assert accuracy(X[:, :width] * factor) == pytest.approx(accuracy(X[:, :width]), abs=0.01)


@pytest.mark.parametrize("where", [np.s_[7], np.s_[7::20, 2]], ids=["row", "cells"])
def test_a_code_for_missing_values_does_not_flatten_a_table(where):
    clean, species = load_iris(return_X_y=True)
    coded = clean.copy()
    coded[where] = -9999
    assert accuracy(coded, species) > accuracy(clean, species) - 0.05


@pytest.mark.parametrize("width", [40, 41, 50])
@pytest.mark.parametrize("units", [np.logspace(-2, 4, 50), np.tile([1, 1, 1, 300, 500], 10)])
def test_mixed_units_are_scaled_whatever_the_width(width, units):
    table = ((X + 10) * rng.permutation(units))[:, :width]
    assert accuracy(table) > accuracy(X[:, :width]) - 0.03


def test_embeddings_pixels_and_counts_are_not_taken_for_tables():
    spectrum = rng.normal(size=(500, 384)) * np.arange(1, 385) ** -0.4
    counts = rng.poisson(20 / np.arange(5, 305), size=(500, 300))
    spoiled = np.vstack([np.full(50, -9999), X])
    for rows in (X, spectrum, counts, spoiled, load_digits().data):
        assert isinstance(fit_scaling(rows), EmbeddingScaling)
    assert isinstance(fit_scaling(X + np.eye(50)[0] * 1e9 * (1 + y[:, None])), TableScaling)


def test_sparse_products_match_dense_ones():
    A, B = (rng.poisson(5 / np.arange(1, 200), size=(rows, 199)).astype(float) for rows in (9, 60))
    np.testing.assert_allclose(sparse_products(sparse.csr_array(A), sparse.csr_array(B)), A @ B.T)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ActiveLearner(pd.DataFrame({"a": [1, pd.NA], "b": 2}, dtype="Int64")), "row 1"),
        (lambda: ActiveLearner(X[:2], [1, pd.NA]), "row 1 costs nan"),
        (lambda: ActiveLearner(X).teach([0, 1], pd.array(["a", pd.NA])), "row 1 is missing"),
    ],
)
def test_missing_values_from_pandas_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_missing_time_or_annotator_from_pandas_is_unknown():
    learner = ActiveLearner(X, 3, learn_costs=True)
    learner.teach([0, 1], [0, 1], seconds=[pd.NA, 9], annotator=["ann", pd.NA])
    assert 3 < learner.estimated_costs()[0] < 9
