from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from farsighted.quality.recall import (
    RecallAudit,
    Screening,
    assess_recall,
    plan_reading,
    sampling_rates,
)


def screening(y, read):
    read = np.asarray(read, dtype=np.int64)
    return Screening(np.arange(len(y)) * 7, read, y[read], np.ones(len(y)))


def ranked_pool(rng, size=3000, members=200, hidden=0):
    """Scores that set most members apart, and put the ``hidden`` ones anywhere."""
    y = np.arange(size) < members + hidden
    return y, rng.normal(size=size) + 3.5 * (np.arange(size) < members)


def hunt(y, scores, rng, recall=0.95, batch=100):
    """Looks after every batch. Returns the rows read, the audit and each look's figures."""
    read, audit, looks = np.empty(0, dtype=np.int64), None, []
    while True:
        now = screening(y, read)
        rows, audit = plan_reading(now, recall, audit, scores.__getitem__, rng)
        if rows is None:
            rows = np.flatnonzero(now.unread)
            rows = rows[np.argsort(-scores[rows])]
        elif not rows.size:
            return read, audit, looks
        looks.append((now, audit))
        read = np.append(read, rows[:batch])


@pytest.mark.parametrize("misses", [0, 1, 17, 400])
def test_the_rates_pass_over_too_many_members_at_the_stated_risk(misses):
    rng, rates = np.random.default_rng(0), sampling_rates(misses, 0.05)
    passed = (rng.geometric(rates, (200_000, len(rates))) - 1).sum(axis=1)
    assert (passed > misses).mean() == pytest.approx(0.05, abs=0.002)


@pytest.mark.parametrize("hidden", [0, 12, 30])
def test_false_claims_are_rare_wherever_members_hide(hidden):
    false = 0
    for seed in range(150):
        rng = np.random.default_rng(seed)
        y, scores = ranked_pool(rng, hidden=hidden)
        false += y[hunt(y, scores, rng, batch=200)[0]].sum() < 0.95 * y.sum()
    assert false <= binom.ppf(0.95, 150, 0.05)


def test_a_good_ranking_stops_with_most_of_the_pool_unread():
    rng = np.random.default_rng(0)
    y, scores = ranked_pool(rng, size=10_000, members=600)
    read, audit, looks = hunt(y, scores, rng)
    end = assess_recall(screening(y, read), 0.95, audit)
    assert (end.met, end.stage, end.cost_left, end.read) == (True, "met", 0, len(read))
    assert len(read) < 3500
    assert 0.95 <= end.bound <= y[read].sum() / 600
    figures = [assess_recall(now, 0.95, audit) for now, audit in looks]
    assert [f.stage for f in figures] == sorted((f.stage for f in figures), reverse=True)
    assert all(f.most_left >= 600 - f.found and not f.met for f in figures)
    assert np.mean([f.left_low <= 600 - f.found <= f.left_high for f in figures]) > 0.8
    first = next(f for f in figures if f.stage == "checking")
    assert 0.4 < first.cost_left / (end.read - first.read) < 2.5


@pytest.fixture(scope="module")
def finished():
    rng = np.random.default_rng(1)
    y, scores = ranked_pool(rng)
    return y, scores, *hunt(y, scores, rng)[:2]


def test_the_order_of_answers_and_of_rows_does_not_change_the_bound(finished):
    y, _, read, audit = finished
    rng = np.random.default_rng(0)
    moved, late = rng.permutation(len(y)), rng.permutation(read)
    shuffled = Screening(moved * 7, np.argsort(moved)[late], y[late], np.ones(len(y)))
    stored = RecallAudit.from_bytes(audit.to_bytes())
    expected = assess_recall(screening(y, read), 0.95, audit)
    assert assess_recall(shuffled, 0.95, stored)[:6] == expected[:6]


def test_a_skipped_item_of_the_sample_holds_the_claim_back(finished):
    y, scores, read, audit = finished
    lowest = read[np.argsort(scores[read])[:2]]
    now = screening(y, read[~np.isin(read, lowest)])
    assert not assess_recall(now, 0.95, audit).met
    assert plan_reading(now, 0.95, audit, None, None).rows.tolist() == lowest.tolist()


def test_labels_corrected_low_in_the_sample_start_the_hunt_again(finished):
    y, scores, read, audit = finished
    y = y.copy()
    y[read[np.argsort(scores[read])[:2]]] = True
    assert not assess_recall(screening(y, read), 0.95, audit).met
    rows, resumed = plan_reading(screening(y, read), 0.95, audit, None, None)
    assert rows is None
    assert (resumed.hunting, resumed.drawn) == (True, audit.drawn)


@pytest.mark.parametrize("added", [20, 3000])
def test_added_items_are_read_if_few_and_hunted_if_many(finished, added):
    y, _, read, audit = finished
    now = screening(np.append(y, np.zeros(added, dtype=bool)), read)
    assert not assess_recall(now, 0.95, audit).met
    rows = plan_reading(now, 0.95, audit, None, None).rows
    assert rows is None if added > 20 else rows.tolist() == list(range(len(y), len(y) + added))


def test_a_raised_goal_needs_a_new_sample_and_a_lowered_one_does_not(finished):
    y, _, read, audit = finished
    assert assess_recall(screening(y, read), 0.9, audit).met
    assert plan_reading(screening(y, read), 0.999, audit, None, None).rows is None


def test_each_new_sample_is_larger_since_it_has_less_of_the_risk():
    rng = np.random.default_rng(0)
    y, scores = ranked_pool(rng)
    now, shares = screening(y, np.argsort(-scores)[:1000]), []
    for drawn in range(3):
        audit = replace(RecallAudit(), drawn=drawn)
        shares.append(len(plan_reading(now, 0.95, audit, scores.__getitem__, rng).rows))
    assert shares == sorted(set(shares))


def test_imported_labels_in_order_of_class_do_not_pass_for_a_hunt():
    y = np.arange(3000) < 300
    now = screening(y, np.append(np.arange(100), np.arange(1000, 2500)))
    assert plan_reading(now, 0.95, None, None, None).rows is None


@pytest.mark.parametrize(("size", "members", "recall"), [(1, 1, 0.95), (60, 0, 0.95), (60, 60, 1)])
def test_tiny_empty_and_total_classes_end(size, members, recall):
    rng, y = np.random.default_rng(0), np.arange(size) < members
    read, audit, _ = hunt(y, rng.random(size), rng, recall, batch=7)
    end = assess_recall(screening(y, read), recall, audit)
    assert (end.met, end.found, end.bound, end.left) == (True, members, 1, 0)
    assert not assess_recall(screening(y, []), recall, None).met
