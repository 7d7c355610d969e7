import numpy as np
import pytest

from farsighted.errors import InputError
from farsighted.hashing import (
    HammingRanking,
    HashTables,
    HHash,
    RandomHyperplaneHash,
    SortedPermutations,
    table_sizes,
)
from farsighted.vectors import unit_rows

X = unit_rows(np.random.default_rng(0).standard_normal((1500, 24)))


def turned(rows, degrees):
    noise = np.random.default_rng(1).standard_normal(rows.shape)
    across = unit_rows(noise - (noise * rows).sum(axis=1, keepdims=True) * rows)
    return np.cos(np.radians(degrees)) * rows + np.sin(np.radians(degrees)) * across


def hamming(lookup, Q):
    return (lookup.hash_.transform(Q)[:, None] != lookup.hash_.transform(X)).sum(axis=2)


@pytest.mark.parametrize("count", [5, 700])
def test_hamming_ranking_matches_brute_force(count):
    lookup = HammingRanking(RandomHyperplaneHash(100)).fit(X)
    Q = turned(X[:8], 30)
    distances = hamming(lookup, Q)
    offered = np.take_along_axis(distances, lookup.query(Q, count), axis=1)
    assert (offered == np.sort(distances)[:, :count]).all()


def test_table_sizes_for_a_million_items():
    assert table_sizes(1_000_000, near=5 / 6, far=1 / 2) == (20, 114)


def test_tables_find_planted_neighbours_at_the_predicted_rate():
    found = []
    for seed in range(10):
        tables = HashTables(RandomHyperplaneHash(random_state=seed), 10, 6).fit(X)
        rows = np.arange(150 * seed, 150 * (seed + 1))
        found += list((tables.query(turned(X[rows], 30)) == rows[:, None]).any(axis=1))
    expected = 1 - (1 - (5 / 6) ** 10) ** 6
    assert np.mean(found) == pytest.approx(expected, abs=4 * np.sqrt(0.25 / len(found)))


def test_tables_offer_exactly_the_items_that_share_a_key():
    tables = HashTables(HHash(), key_bits=6, n_tables=3).fit(X)
    agree = tables.hash_.transform(X) == tables.hash_.transform_queries(X[:1])
    sharing = np.flatnonzero(agree.reshape(-1, 3, 6).all(axis=2).any(axis=1))
    assert sorted(tables.query(X[:1])[0]) == list(sharing)


@pytest.fixture(scope="module")
def permutations():
    return SortedPermutations(RandomHyperplaneHash(128), epsilon=1).fit(X)


def test_permutations_keep_the_epsilon_guarantee(permutations):
    assert permutations.n_permutations_ == np.ceil(2 * np.sqrt(len(X)))
    Q = turned(X[:100], 35)
    distances, offered = hamming(permutations, Q), permutations.query(Q)
    assert offered.shape[1] <= 2 * permutations.n_permutations_
    best = [line[rows[rows >= 0]].min() for line, rows in zip(distances, offered, strict=True)]
    assert np.mean(best <= 2 * distances.min(axis=1)) >= 0.98


def test_one_permutation_always_finds_a_stored_code():
    lookup = SortedPermutations(max_permutations=1).fit(X)
    assert (lookup.query(X) == np.arange(len(X))[:, None]).any(axis=1).all()


def test_the_widest_window_offers_everything(permutations):
    assert sorted(permutations.query(X[:1], len(X))[0]) == list(range(len(X)))


def test_too_many_permutations_are_refused_before_any_work():
    with pytest.raises(InputError, match="max_permutations"):
        SortedPermutations(epsilon=0.01).fit(np.zeros((100_000, 1)))
