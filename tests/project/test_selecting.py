import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from farsighted import Project
from farsighted.errors import BudgetError, InputError
from farsighted.project import Answer


def ids(picks):
    return {pick.id for pick in picks}


def test_rounds_stay_in_budget_and_teach_the_classes(project, truth):
    for _ in range(3):
        picks = project.select("40s")
        assert 37 <= sum(pick.cost for pick in picks) <= 40
        assert not ids(picks) & project.labels().keys()
        project.record(Answer(pick.id, (truth(pick.id),)) for pick in picks)
    assert project.status()["reserved"] == 0
    predictions = project.predict()
    assert predictions["id"] == [str(row) for row in range(300)]
    assert sum(row["label"] == truth(row["id"]) for row in predictions) >= 297


def test_a_second_batch_neither_repeats_nor_resembles_the_first(blank, tmp_path):
    rng = np.random.default_rng(0)
    bursts = np.repeat(rng.normal(size=(20, 32)), 15, axis=0) + 0.01 * rng.normal(size=(300, 32))
    np.save(tmp_path / "bursts.npy", bursts)
    blank.add(tmp_path / "bursts.npy")
    picks = blank.select("8items", audit=False) + blank.select("8items", audit=False)
    assert len({int(pick.id) // 15 for pick in picks}) == 16


def test_reservations_expire_and_can_be_released(project, monkeypatch):
    assert len(project.select("300items", hold="1h")) == 300
    assert project.select("1item") == []
    assert project.release(["7"]) == 1
    assert ids(project.select("5items", hold="3h")) == {"7"}
    later = time.time() + 7200
    monkeypatch.setattr(time, "time", lambda: later)
    assert ids(project.reserved()) == {"7"}
    assert len(project.select("300items")) == 299


def test_a_held_item_is_granted_to_nobody_else(project):
    assert project.reserve(["1", "2"], "ana") == ["1", "2"]
    assert project.reserve(["2", "3"], "ben") == ["3"]
    project.record([Answer("1", ("bee",), "ana"), Answer("1", (), "ana", action="undo")])
    assert ids(project.reserved("ana")) == {"1", "2"}


def test_commands_that_select_at_once_share_no_item(project):
    def select(name):
        with Project(project.path) as own:
            return own.select("20items", annotator=name)

    with ThreadPoolExecutor(4) as threads:
        picks = [pick for batch in threads.map(select, "abcd") for pick in batch]
    assert len(ids(picks)) == len(picks) == 80


def test_each_share_fits_its_own_budget_and_pace(project, truth):
    project.record(
        Answer(str(row), (truth(row),), *(("quick", 1) if row % 2 else ("slow", 8)))
        for row in range(120)
    )
    picks = project.select(annotators={"quick": "1min", "slow": "1min", "late": "0.1s"})
    shares = Counter(pick.annotator for pick in picks)
    assert len(ids(picks)) == len(picks)
    assert shares["quick"] > 3 * shares["slow"] > shares["late"] == 0
    for name in shares:
        assert sum(pick.cost for pick in picks if pick.annotator == name) <= 60 + 1e-9


def test_overlap_gives_some_items_to_two_people(project):
    picks = project.select("10items", annotators=3, overlap=0.2)
    assert Counter(pick.annotator for pick in picks) == dict.fromkeys("123", 10)
    assert Counter(Counter(pick.id for pick in picks).values()) == {1: 22, 2: 4}


def test_a_skipped_item_goes_to_someone_else(project):
    project.record([Answer("5", annotator="ana", action="skip")])
    assert "5" not in ids(project.select("1h", annotator="ana"))
    assert ids(project.select("1h", annotator="ben")) == {"5"}
    assert project.set_aside() == {"5": "skip"}


def test_a_budget_that_buys_nothing_names_the_cheapest_cost(project):
    with pytest.raises(BudgetError, match="costs 3s"):
        project.select("2s")


def test_money_becomes_time_through_a_rate(project):
    with pytest.raises(BudgetError, match="--rate"):
        project.select("$1")
    picks = project.select("1.01usd", rate=60)
    assert (len(picks), sum(pick.cost for pick in picks)) == (20, pytest.approx(1))


def test_costs_in_money_are_left_alone(blank, tmp_path):
    rows = [{"vector": [n, n % 3, 1], "cost": 0.25} for n in range(60)]
    (tmp_path / "items.jsonl").write_text("\n".join(map(json.dumps, rows)))
    blank.add(tmp_path / "items.jsonl", cost_unit="money")
    blank.record(Answer(str(n), ("ab"[n % 2],), seconds=30) for n in range(20))
    assert [pick.cost for pick in blank.select("$1")] == [0.25] * 4
    assert blank.status()["spent"] == 5


def test_a_break_does_not_count_as_spend(project):
    project.record([Answer("0", ("ant",), seconds=6 * 3600), Answer("1", ("bee",), seconds=2)])
    assert project.status()["spent"] == 62


def test_find_starts_from_one_example(project, truth):
    with pytest.raises(InputError, match="example"):
        project.select("10items", find="cat")
    project.add_class("cat")
    with pytest.raises(InputError, match="'cat'"):
        project.select("10items", find="cat")
    project.record([Answer("2", ("cat",))])
    assert sum(truth(pick.id) == "cat" for pick in project.select("10items", find="cat")) >= 8


def test_new_vectors_are_labelled_without_being_added(project, vectors, truth, tmp_path):
    project.record(Answer(str(row), (truth(row),)) for row in range(12))
    np.save(tmp_path / "new.npy", np.load(vectors)[30:60] + 0.1)
    assert project.predict(tmp_path / "new.npy")["label"] == [truth(row) for row in range(30)]
    assert project.status()["items"] == 300


def test_a_long_prediction_holds_up_no_selection(project, truth, monkeypatch):
    from farsighted.project.results import predicting

    project.record(Answer(str(n), (truth(n),)) for n in range(30))
    before, predict_items, picks = project.predict(), predicting.predict_items, []

    def with_work_meanwhile(*arguments):
        project.record(Answer(str(n), ("newcomer",)) for n in range(30, 90))
        picks.extend(project.select("5items"))
        return predict_items(*arguments)

    monkeypatch.setattr(predicting, "predict_items", with_work_meanwhile)
    assert project.predict() == before
    assert len(picks) == 5


@pytest.fixture
def bursts(blank, tmp_path):
    """40 sequences of five frames, at two sites."""
    X = np.random.default_rng(0).normal(size=(200, 8)).tolist()
    rows = [{"vector": x, "burst": n // 5, "site": "ab"[n >= 100]} for n, x in enumerate(X)]
    (tmp_path / "items.jsonl").write_text("\n".join(map(json.dumps, rows)))
    blank.add(tmp_path / "items.jsonl", sequence_column="burst")
    return blank


@pytest.mark.parametrize(("budget", "count"), [(30, 30), (100, 40)])
def test_a_batch_spends_on_a_sequence_once(bursts, budget, count):
    picks = bursts.select(f"{budget // 2}items", annotators=2)
    assert len({int(pick.id) // 5 for pick in picks}) == len(picks) == count


def test_a_filtered_batch_holds_no_audit_and_no_removed_item(bursts):
    bursts.remove([str(n) for n in range(100, 150)])
    picks = bursts.select("100items", where="site=b")
    assert {int(pick.id) // 5 for pick in picks} == set(range(30, 40))
    assert not any(pick.audit for pick in picks)
