import numpy as np
import pytest
from scipy.stats import binomtest

from farsighted.quality.accuracy import Audit, draw_audits, estimate_accuracy


def audits_along(accuracy_at, labelled, rng):
    """One audit in every ten labels, from a model whose accuracy is known."""
    return [
        Audit(["a" if rng.random() < accuracy_at(n) else "b"], ["a"], n, 2.0 * n)
        for n in range(10, labelled + 1, 10)
    ]


@pytest.mark.parametrize("hits", [0, 1, 17, 20])
def test_the_interval_is_wilsons(hits):
    audits = [Audit(["a"], ["a" if n < hits else "b"], 100, 1.0) for n in range(20)]
    overall = estimate_accuracy(audits, 100).overall
    reference = binomtest(hits, 20).proportion_ci(method="wilsoncc")
    assert overall == pytest.approx((hits / 20, reference.low, reference.high, 20), abs=1e-4)


@pytest.mark.parametrize("labelled", [100, 500, 3000])
def test_the_interval_covers_a_model_that_keeps_improving(labelled):
    def accuracy_at(n):
        return 0.92 - 1.5 / n**0.5

    rng = np.random.default_rng(0)
    shares = [
        estimate_accuracy(audits_along(accuracy_at, labelled, rng), labelled).overall
        for _ in range(150)
    ]
    assert np.mean([s.low <= accuracy_at(labelled) <= s.high for s in shares]) >= 0.9


def test_stale_audits_give_no_estimate():
    assert estimate_accuracy([], 10) is None
    assert estimate_accuracy([Audit(["a"], ["a"], 10, 1.0)], 1000) is None


def test_recall_shows_a_rare_class_that_accuracy_hides():
    audits = [Audit(["empty"], ["otter" if n < 2 else "empty"], 50, n) for n in range(40)]
    accuracy = estimate_accuracy(audits, 50)
    assert accuracy.overall.value == 0.95
    assert {name: s.value for name, s in accuracy.recall.items()} == {"otter": 0, "empty": 1}
    assert accuracy.curve[-1] == (39, accuracy.overall)


def test_a_set_of_labels_is_right_only_when_whole():
    audits = [Audit("ab", "ba", 9, 1), Audit("a", "ab", 9, 2), Audit("", "", 9, 3)]
    accuracy = estimate_accuracy(audits, 9)
    assert accuracy.overall.value == pytest.approx(2 / 3)
    assert (accuracy.recall["a"].value, accuracy.recall["b"].value) == (1, 0.5)


@pytest.mark.parametrize(
    ("accuracy_at", "pays"), [(lambda n: 0.95 - 2.2 / n**0.35, True), (lambda n: 0.9, False)]
)
def test_whether_more_labelling_pays(accuracy_at, pays):
    rng = np.random.default_rng(0)
    said = [estimate_accuracy(audits_along(accuracy_at, 1500, rng), 1500).pays for _ in range(20)]
    assert said.count(pays) >= 10
    assert said.count(not pays) <= 1


@pytest.mark.parametrize("budget", [12, 300])
def test_audits_take_their_share_and_treat_dear_items_alike(budget):
    rng = np.random.default_rng(0)
    costs = np.tile([1.0, 10.0], 50)
    draws = [costs[draw_audits(np.arange(100), costs, budget, rng)] for _ in range(4000)]
    assert max(draw.sum() for draw in draws) <= budget
    assert np.mean([draw.sum() for draw in draws]) == pytest.approx(0.1 * budget, rel=0.1)
    assert np.mean(np.concatenate(draws) == 10) == pytest.approx(0.5, abs=0.05)
