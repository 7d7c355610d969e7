import numpy as np
import pytest
from scipy.stats import binomtest

from farsighted.quality.accuracy import Audit, estimate_accuracy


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
        for _ in range(50)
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


def outlooks(accuracy_at, labelled):
    rng = np.random.default_rng(0)
    runs = (audits_along(accuracy_at, labelled, rng) for _ in range(20))
    return [estimate_accuracy(audits, labelled).pays for audits in runs]


def test_whether_more_labelling_pays():
    rising, level = outlooks(lambda n: 1 - 3.5 / n**0.3, 3000), outlooks(lambda n: 0.999, 6000)
    assert rising.count(True) >= 10 and False not in rising
    assert level.count(False) >= 10 and True not in level


@pytest.mark.parametrize("count", [10, 20, 40])
def test_a_few_right_audits_do_not_show_that_it_has_levelled_off(count):
    assert set(outlooks(lambda n: 1, 10 * count)) == {None}


def test_an_unanswered_audit_may_be_right_or_wrong():
    audits = [Audit(["a"], ["a"] if n < 30 else None, 100, 1.0) for n in range(40)]
    accuracy = estimate_accuracy(audits, 100)
    low = binomtest(30, 40).proportion_ci(method="wilsoncc").low
    assert accuracy.overall[1:] == pytest.approx((low, 1, 30), abs=1e-4)
    assert accuracy.recall["a"].low == pytest.approx(low, abs=1e-4)


@pytest.mark.parametrize("taken", ["right", "wrong"])
def test_the_interval_allows_for_what_labels_took_from_the_pool(taken):
    """Of 2,000 unlabelled items 400 were wrong, and 400 have been labelled since."""
    audits = [Audit(["a"], ["ab"[n % 5 == 0]], 1000, 1.0) for n in range(2000)]
    overall = estimate_accuracy(audits, 1400, 1600).overall
    assert overall.low <= {"right": 0.75, "wrong": 1}[taken] <= overall.high
