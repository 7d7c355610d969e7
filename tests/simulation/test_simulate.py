import csv
import re

import numpy as np
import pytest
from sklearn import metrics

from farsighted import ActiveLearner
from farsighted.cluster import ThisMachine
from farsighted.errors import InputError
from farsighted.quality.goal import AccuracyGoal
from farsighted.selection import BBAL
from farsighted.simulation import Curve, Dataset, experiment, simulate, write_report
from farsighted.simulation.scores import Evaluator

rng = np.random.default_rng(0)
y = rng.choice(3, 160, p=[0.6, 0.3, 0.1])
X = rng.normal(size=(160, 40)) + 2.5 * np.eye(40)[y]
COSTS = rng.uniform(1, 5, 160)
DATA = Dataset(X, y, COSTS)


def run(data=DATA, strategies=("random", "myopic"), **options):
    return simulate(data, strategies, **{"rounds": 4, "seeds": 2, "jobs": 1} | options)


def test_a_run_is_the_ordinary_loop():
    recorded = run(budget=20).runs["myopic"][1]
    learner = ActiveLearner(X[DATA.pool], COSTS[DATA.pool], strategy="myopic", random_state=1)
    spent = 0
    for number in range(4):
        batch = learner.select(20)
        learner.teach(batch.indices, y[DATA.pool[batch.indices]])
        spent += batch.cost
        assert recorded.spent[number] == pytest.approx(spent)
        assert recorded.scores[number] == (learner.predict(X[DATA.test]) == y[DATA.test]).mean()


def test_processes_and_clusters_give_the_same_runs():
    steps = []
    here = run(progress=lambda *step: steps.append(step))
    assert steps == [(done, 4) for done in range(5)]
    for elsewhere in (run(jobs=2), run(cluster=ThisMachine())):
        for name in here.runs:
            np.testing.assert_allclose(elsewhere.curve(name), here.curve(name))


def test_an_exhausted_pool_reaches_the_full_score():
    results = run(rounds=100, budget=100)
    curve = results.curve("random")
    assert curve.spent[-1] == pytest.approx(COSTS[DATA.pool].sum())
    assert curve.scores[-1] == pytest.approx(results.full_score)


def test_growing_rounds_end_at_enough_labels(monkeypatch):
    monkeypatch.setattr(experiment, "_ENOUGH_LABELS", 40)
    labelled = run(Dataset(X, y), rounds=30).runs["random"][0].labelled
    assert labelled.tolist() == [5, 10, 15, 20, 25, 30, 36, 43]


def test_the_cost_to_finish_is_that_of_the_ordinary_goal(tmp_path):
    results = run(strategies=["myopic"], seeds=[3], rounds=1, goal="80%")
    learner = ActiveLearner(X[DATA.pool], COSTS[DATA.pool], strategy="myopic", random_state=3)
    rounds = AccuracyGoal(learner, 0.8, [3, 1]).run(y[DATA.pool].__getitem__)
    assert results.cost_to_finish("myopic") == pytest.approx(rounds[-1].spent)
    assert results.finish("myopic").right >= results.finish("myopic").bound >= 0.8
    write_report(results, tmp_path / "r.html")
    assert "Cost to prove 80%" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_run_that_gives_up_has_no_cost_to_finish(monkeypatch):
    monkeypatch.setattr(experiment, "_ENOUGH_LABELS", 20)
    assert run(strategies=["random"], seeds=1, rounds=1, goal=0.99).cost_to_finish("random") is None


def test_a_budget_below_every_item_buys_one_a_round():
    assert run(budget=0.1).runs["random"][0].labelled.tolist() == [1, 2, 3, 4]


def test_starting_labels_are_free_and_shared():
    runs = run(start_per_class=2).runs
    assert (runs["random"][0].spent[0], runs["random"][0].labelled[0]) == (0, 6)
    assert runs["random"][1].scores[0] == runs["myopic"][1].scores[0]


def test_strategies_may_be_objects_or_have_their_own_models():
    strategies = {"soft": BBAL(Cu=1), "margin": {"strategy": "myopic", "model": "svm"}}
    assert list(run(strategies=strategies, seeds=[7], rounds=2).runs) == ["soft", "margin"]


def test_the_cost_to_reach_a_score_is_interpolated_at_the_first_crossing():
    curve = Curve(np.array([10, 20, 30, 40]), None, np.array([0.4, 0.8, 0.6, 0.9]), None)
    assert [curve.cost_to_reach(score) for score in (0.1, 0.7, 0.95)] == [10, 17.5, None]


def test_each_class_is_both_learnt_and_tested():
    data = Dataset(X[:11], [*"aaaaaaaabbc"])
    assert sorted(data.labels(data.test)) == ["a", "a", "b"]


def test_held_out_items_need_no_cost():
    test = np.arange(160) >= 100
    assert Dataset(X, y, np.where(test, np.nan, 2), test=test).mean_cost == 2


@pytest.mark.parametrize("multilabel", [False, True])
def test_metrics_match_scikit_learn(multilabel):
    truth = X[:, :3] > 0.5 if multilabel else y[:, None] == np.arange(3)
    labels = [set(np.flatnonzero(row)) for row in truth] if multilabel else y
    data = Dataset(X, labels, multilabel=multilabel)
    learner = ActiveLearner(X, strategy="random", multilabel=multilabel)
    learner.teach(data.pool[:40], data.labels(data.pool[:40]))
    truth, values = truth[data.test], learner.decision_function(X[data.test])
    predicted = learner.predict(X[data.test])
    said = np.array([[c in p if multilabel else c == p for c in range(3)] for p in predicted])
    expected = {
        "accuracy": metrics.accuracy_score(truth, said),
        "balanced-accuracy": np.mean(list(map(metrics.balanced_accuracy_score, truth.T, said.T)))
        if multilabel
        else metrics.balanced_accuracy_score(y[data.test], predicted),
        "ap": metrics.average_precision_score(truth, values),
        "auroc": metrics.roc_auc_score(truth, values),
    }
    assert {name: Evaluator(data, name)(learner) for name in expected} == pytest.approx(expected)
    assert Evaluator(data, "ap", positive=1)(learner) == pytest.approx(
        metrics.average_precision_score(truth[:, 1], values[:, 1])
    )


def test_the_csv_has_a_row_for_each_round(tmp_path):
    results = run()
    results.write_csv(tmp_path / "runs.csv")
    rows = list(csv.DictReader((tmp_path / "runs.csv").read_text().splitlines()))
    assert len(rows) == 2 * 2 * 4
    assert (rows[-1]["strategy"], rows[-1]["seed"], rows[-1]["round"]) == ("myopic", "1", "4")
    assert float(rows[-1]["accuracy"]) == pytest.approx(results.runs["myopic"][1].scores[-1])


def test_the_report_is_self_contained_and_keeps_text_as_text(tmp_path):
    results = run(Dataset(X, [f"<b>{label}" for label in y], COSTS), {"$<i>$": "random"})
    shown = {"describe": lambda row: f'"><script>{row}', "thumbnail": lambda row: b"jpeg"}
    write_report(results, tmp_path / "r.html", title="<u>", **shown)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert not re.search("<(b|i|u|script)>", page)
    sources = re.findall(r'(?:src|href)="([^;"]*)', page)
    shown = len(results.runs["$<i>$"][0].first_batch)
    assert sources == ["data:image/svg+xml", *["data:image/jpeg"] * shown]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Dataset(X, np.zeros(160)), "two classes"),
        (lambda: Dataset(X[:2], ["a", "b"]), "several items of each class"),
        (lambda: Dataset(X, y, -COSTS), f"row {DATA.pool[0]} costs"),
        (lambda: run(strategies=["randon"]), "one of"),
        (lambda: run(strategies=[BBAL(), BBAL(C=1)]), "share a name"),
        (lambda: run(metric="f1"), "one of accuracy"),
        (lambda: run(positive=9), "in and out of 9"),
        (lambda: run(seeds=0), "one seed"),
        (lambda: run(budget=0), "above zero"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
