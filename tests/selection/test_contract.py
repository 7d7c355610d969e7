"""What every strategy promises."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse import csr_array

from farsighted import ActiveLearner
from farsighted.errors import BudgetError
from farsighted.pool.views import PartialView
from farsighted.selection import STRATEGY_NAMES

every_strategy = pytest.mark.parametrize("strategy", STRATEGY_NAMES)

rng = np.random.default_rng(0)
y = np.arange(90) % 3
X = (2 * rng.normal(size=(3, 40))[y] + rng.normal(size=(90, 40))).astype(np.float32)
COSTS = rng.uniform(0.5, 3, size=90)
X.flags.writeable = COSTS.flags.writeable = False


def taught(strategy, rows=range(9), items=X, **options):
    learner = ActiveLearner(items, COSTS, strategy=strategy, random_state=0, **options)
    return learner.teach(list(rows), y[list(rows)])


class Unchecked:
    """Notes a strategy's own picks, before the learner can trim them."""

    def __init__(self, name):
        self.inner = ActiveLearner(X, strategy=name).strategy
        self.model = getattr(self.inner, "model", "ridge")

    def select(self, request):
        self.picks = self.inner.select(request)
        return self.picks


@every_strategy
@pytest.mark.parametrize("rows", [[], [0], [0, 3, 6], [0, 1], range(9)], ids=str)
def test_picks_are_new_distinct_and_within_budget(strategy, rows):
    spy = Unchecked(strategy)
    batch = taught(spy, rows).select(12, pending=[10, 11], exclude=range(20, 50))
    assert batch.indices.tolist() == list(spy.picks.rows)
    assert len(set(batch.indices)) == len(batch) > 0
    assert not set(batch.indices) & {*rows, 10, 11, *range(20, 50)}
    assert batch.cost == pytest.approx(COSTS[batch.indices].sum())
    assert batch.cost <= 12
    np.testing.assert_array_equal(batch.costs, COSTS[batch.indices])


@every_strategy
def test_same_seed_gives_the_same_batch_and_select_changes_nothing(strategy):
    learner = taught(strategy)
    first = learner.select(12).indices
    learner.select(30, pending=first)
    np.testing.assert_array_equal(learner.select(12).indices, first)
    np.testing.assert_array_equal(taught(strategy, range(8, -1, -1)).select(12).indices, first)


@every_strategy
def test_half_floats_mapped_from_a_read_only_file(strategy, tmp_path):
    np.save(tmp_path / "X.npy", X.astype(np.float16))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    learner = taught(strategy, items=mapped)
    assert len(learner.select(12)) > 0
    assert (learner.predict(mapped) == y).mean() > 0.9


@every_strategy
@pytest.mark.parametrize("distinct", [1, 3])
def test_duplicate_rows(strategy, distinct):
    batch = taught(strategy, items=X[np.arange(90) % distinct]).select(12)
    assert len(set(batch.indices)) == len(batch) > 0


@every_strategy
def test_a_large_budget_exhausts_the_pool(strategy):
    learner = taught(strategy)
    batch = learner.select(1e6)
    assert sorted(batch.indices) == list(range(9, 90))
    empty = learner.teach(batch.indices, y[batch.indices]).select(5)
    assert (len(empty), empty.cost) == (0, 0)


@every_strategy
def test_a_budget_below_every_item_names_the_cheapest(strategy):
    with pytest.raises(BudgetError, match=f"{COSTS[9:].min():g}"):
        taught(strategy).select(0.1)


@every_strategy
def test_sets_of_labels(strategy):
    learner = ActiveLearner(X, COSTS, strategy=strategy, multilabel=True, random_state=0)
    learner.teach(range(9), [[set(), {"a"}, {"a", "b"}][label] for label in y[:9]])
    assert 0 < learner.select(12).cost <= 12


WORDS = csr_array(np.where(X > 1, X, 0))
VIEWS = {
    "sparse": WORDS,
    "mixed": {"dense": X, "words": WORDS, "slow": PartialView(X[:60], np.arange(-30, 60).clip(-1))},
}


@every_strategy
@pytest.mark.parametrize("views", VIEWS)
@pytest.mark.parametrize("rows", [[], range(25, 34)], ids=str)
def test_several_views(strategy, views, rows):
    spy = Unchecked(strategy)
    learner = taught(spy, rows, items=VIEWS[views])
    batch = learner.select(15, pending=[10, 50])
    assert batch.indices.tolist() == list(spy.picks.rows)
    assert batch.cost > 7
    learner.teach([0, 1, 2, *batch.indices], y[[0, 1, 2, *batch.indices]])
    assert (learner.predict_rows()[0] == y).mean() > 0.9


@pytest.mark.parametrize("strategy", sorted({*STRATEGY_NAMES} - {"random", "cheapest", "herding"}))
def test_with_names_alone_the_first_batch_goes_where_they_are_least_sure(strategy):
    means = np.array([X[y == code].mean(axis=0) for code in range(3)])
    between = (means[y] + means[(y + 1) % 3]) / 2 + X - means[y]
    items = np.vstack([X, between[:12]])
    learner = ActiveLearner(items, strategy=strategy, random_state=0)
    learner.describe(dict(enumerate(means)))
    rows, confidence = learner.select(4).indices, learner.predict_rows()[1]
    assert rows[0] >= 90
    assert confidence[rows].mean() < np.quantile(confidence, 0.25)


@every_strategy
def test_a_search_time_too_short_still_gives_a_batch(strategy):
    assert 0 < taught(strategy).select(12, search_seconds=1e-6).cost <= 12


def test_names_are_known_without_numpy():
    code = "import sys, farsighted.selection as s; s.STRATEGY_NAMES; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
