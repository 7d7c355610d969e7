import itertools
import math

import numpy as np
import pytest

from farsighted import ActiveLearner
from farsighted.errors import BudgetError, InputError
from farsighted.quality.bounds import Draw, check_share, most_errors, risk_of, weigh
from farsighted.quality.goal import AccuracyGoal
from farsighted.quality.planning import draw_weighted


class Oblivious:
    """A learner that always says 0, with these chances of being wrong, and learns nothing."""

    multilabel, can_predict = False, True

    def __init__(self, chances, costs=1.0):
        self.chances, self.costs = chances, np.broadcast_to(costs, len(chances))
        self.free = np.ones(len(chances), dtype=bool)

    def estimated_costs(self):
        return self.costs

    def error_chances(self, rows):
        return self.chances[rows]

    def predict_rows(self, rows, exact=False):
        return np.zeros(len(rows), dtype=int), 1 - self.chances[rows]

    def teach(self, rows, labels):
        self.free[rows] = False

    def select(self, budget, exclude):
        rows = np.flatnonzero(self.free & ~exclude & (self.costs <= budget))
        rows = rows[np.argsort(-self.chances[rows], kind="stable")]
        return type("Batch", (), {"indices": rows[np.cumsum(self.costs[rows]) <= budget]})


@pytest.mark.parametrize(("chance", "most_rows"), [(0.1, 500), (0.04, 4000)])
def test_a_large_pool_is_planned_on_few_rows_only_while_the_goal_is_far(chance, most_rows):
    learner, asked = Oblivious(np.full(60_000, chance)), []
    learner.error_chances = lambda rows: asked.append(len(rows)) or learner.chances[rows]
    assert AccuracyGoal(learner, 0.95).cost_left > 0
    assert max(asked) == most_rows


def test_the_bet_is_fair_over_every_order_of_draws():
    """At the true number of errors left, the stake never grows on average."""
    weights, errors = np.array([1.1, 1.5, 4.0, 2.0, 1.2]), {0, 2, 3}
    means = np.zeros(4)
    for order in itertools.permutations(range(5), 3):
        steps = [1 / (weights.sum() - weights[list(order[:n])].sum()) for n in range(3)]
        draws = [Draw(item, weights[item], step) for item, step in zip(order, steps, strict=True)]
        exits = {item: place + 1 for place, item in enumerate(order)}
        history = weigh(draws, exits, errors & set(order), (), risk=1)
        left, chance = len(errors - set(order)), math.prod(d.weight * d.step for d in draws)
        means += [chance * math.exp(left * each.clock - each.debt) for each in history]
    assert means[0] == pytest.approx(1)
    assert (np.diff(means) <= 0).all()
    assert means[-1] > 0.7


def test_with_no_error_found_it_is_close_to_the_rule_of_three():
    rows, none = np.arange(100_000), np.zeros(100_000)
    draws = draw_weighted(rows, none, none + 1, 1, 300, np.random.default_rng(0))
    errors = most_errors(weigh(draws, {}, (), (), risk=0.05), len(rows))
    assert errors / len(rows) == pytest.approx(1 - 0.05 ** (1 / 300), rel=0.02)


def test_draws_are_as_likely_as_they_say():
    rng, chances, costs = np.random.default_rng(0), np.array([0.9, 0.1, 0]), np.array([1, 1, 9])
    firsts = [draw_weighted(np.arange(3), chances, costs, 20, 1, rng)[0] for _ in range(3000)]
    for item in range(3):
        same = [draw for draw in firsts if draw.item == item]
        assert len(same) / 3000 == pytest.approx(same[0].weight * same[0].step, abs=0.025)


def test_all_attempts_together_risk_five_percent():
    assert 0.0499 < sum(map(risk_of, range(1, 1000))) <= 0.05


@pytest.mark.parametrize("habit", ["answers all", "skips errors", "answers errors last"])
def test_no_look_shows_a_false_bound_though_the_model_is_sure_and_wrong(habit):
    """Errors are just too many for the goal, and lie where the model is surest."""
    chances, false = np.linspace(0.1, 0, 400) ** 2, 0
    y = (np.arange(400) >= 355).astype(int)
    for seed in range(25):
        goal, ever_false = AccuracyGoal(Oblivious(chances), 0.9, seed), False
        for _ in range(5):
            if not len(rows := goal.select(30)):
                break
            hard = rows[y[rows] == 1]
            if habit == "skips errors":
                goal.skip(hard)
            for some in [rows[y[rows] == 0], *([hard] if habit == "answers all" else [])]:
                goal.teach(some, y[some])
            ever_false |= goal.bound > np.mean(goal.predict() == y) + 1e-9
        false += ever_false
    assert false <= 3


def test_weights_make_the_proof_cheaper():
    def cost(chances, seed):
        y = (np.random.default_rng(seed).random(3000) < np.linspace(0, 1, 3000) ** 20).astype(int)
        return AccuracyGoal(Oblivious(chances), 0.95, seed).run(lambda rows: y[rows])[-1].spent

    knowing, blind = np.linspace(0, 1, 3000) ** 20, np.full(3000, 1 / 21)
    assert sum(cost(knowing, s) for s in range(4)) < 0.6 * sum(cost(blind, s) for s in range(4))


@pytest.mark.parametrize("multilabel", [False, True])
def test_a_learner_is_taken_to_the_goal_within_each_budget(multilabel):
    rng = np.random.default_rng(0)
    X, costs = rng.normal(size=(800, 3)), rng.uniform(1, 9, 800)
    y = [frozenset(np.flatnonzero(x[:2] > 0)) if multilabel else int(x[0] > 0) for x in X]
    goal = AccuracyGoal(ActiveLearner(X, costs, multilabel=multilabel, random_state=0), "90%", 0)
    assert (goal.bound, goal.cost_left) == (0, None)
    spent = 0
    while len(rows := goal.select(100)):
        assert costs[rows].sum() <= 100 + 1e-6
        goal.teach(rows, [y[row] for row in rows])
        spent += costs[rows].sum()
    assert (goal.met, goal.cost_left) == (True, 0)
    assert np.mean([a == b for a, b in zip(goal.predict(), y, strict=True)]) >= goal.bound >= 0.9
    assert spent < costs.sum() / 2


def test_a_dear_audit_is_waited_for_and_never_replaced():
    costs = np.tile([1.0, 50.0], 200)
    goal, labelled = AccuracyGoal(Oblivious(np.zeros(400), costs), 0.9, 0), []
    goal.teach(range(100), [0] * 100)
    with pytest.raises(BudgetError, match="at least 50"):
        while len(rows := goal.select(10)):
            goal.teach(rows, [0] * len(rows))
            labelled += rows.tolist()
    assert not goal.met
    assert len(labelled) < 80
    goal.run(lambda rows: [0] * len(rows), budget=10)
    assert goal.met


@pytest.mark.parametrize("share", [0, 1, 95, "95", "most", "-5%", math.nan, None, True])
def test_a_share_out_of_range_is_refused(share):
    with pytest.raises(InputError, match="95%"):
        check_share(share, "accuracy")


def test_a_class_that_only_the_audits_meet_is_learned_and_frozen_afresh():
    rng, y = np.random.default_rng(0), np.arange(3000) % 5
    X = 4 * np.eye(8)[y] + 0.5 * rng.normal(size=(3000, 8))
    goal = AccuracyGoal(ActiveLearner(X, random_state=0), 0.95, 0)
    known = np.flatnonzero(y < 4)[:200]
    goal.teach(known, y[known])
    goal.learner.error_chances = lambda rows: np.full(len(rows), 0.001)
    assert goal.run(y.__getitem__)[-1].labelled < 500
    assert goal.proof.attempt == 2
    assert np.mean(goal.predict() == y) >= goal.bound >= 0.95


def test_errors_that_no_model_can_learn_do_not_keep_restarting_the_proof():
    y = (np.random.default_rng(0).random(2000) < 0.07).astype(int)
    goal = AccuracyGoal(Oblivious(np.full(2000, 0.005)), 0.95, 0)
    assert goal.run(y.__getitem__)[-1].labelled < 1500
    assert goal.proof.attempt <= 3
