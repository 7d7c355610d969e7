import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from farsighted import Project
from farsighted.cli import main
from farsighted.errors import InputError
from farsighted.project import Answer

rng = np.random.default_rng(0)
Y = rng.integers(3, size=900)
X = (rng.normal(size=(900, 8)) + 2.6 * np.eye(8)[Y]).astype(np.float32)


def name_of(id):
    return ("abc"[Y[int(id)]],)


def start(folder, **options):
    """Its identity seeds a goal's draws, so it is fixed."""
    rows = [{"id": n, "vector": x, "site": "ab"[n % 2]} for n, x in enumerate(X.tolist())]
    (folder / "items.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with Project(folder / "project") as project:
        project.add(folder / "items.jsonl", **options)
        project._store.set(uid="abcdef")
    return Project(folder / "project")


def finish(project, answer=name_of, budget="40items", **options):
    dealt = []
    while picks := project.select(budget, **options):
        project.record(Answer(pick.id, answer(pick.id), pick.annotator) for pick in picks)
        dealt += picks
    return dealt


def share_right(project):
    return np.mean([(row["label"],) == name_of(row["id"]) for row in project.predict()])


@pytest.fixture
def fresh(tmp_path):
    with start(tmp_path) as project:
        yield project


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with start(tmp_path_factory.mktemp("finished")) as project:
        project.set_goal(accuracy=0.95)
        return project.path, finish(project)


@pytest.fixture
def met(finished, tmp_path):
    with Project(shutil.copytree(finished[0], tmp_path / "copy")) as project:
        yield project


@pytest.fixture
def audits(finished):
    return [pick.id for pick in finished[1] if pick.audit]


@pytest.fixture
def run(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as exit:
            main(list(map(str, arguments)))
        return exit.value.code, *capsys.readouterr()

    return run


def test_a_goal_is_met_truly_and_then_nothing_is_selected(met, finished, audits):
    status = met.status()
    goal = status["goal"]
    assert (goal["met"], goal["stage"], goal["cost_left"]) == (True, "met", 0)
    assert share_right(met) >= goal["bound"] >= 0.95
    assert goal["audits"] == len(audits) < status["labelled"] < 400
    assert all(pick.suggestion is None for pick in finished[1] if pick.audit)
    assert met.select("1h") == met.select("1h", annotators=2, overlap=0.5) == []
    assert len(met.select("3items", find="a")) == 3
    with pytest.raises(InputError, match="example"):
        met.select("3items", find="typo")


def test_predict_keeps_to_the_labels_that_were_proven(met):
    def guesses():
        return {r["id"]: r["label"] for r in met.predict() if r["labelled_by"] == "model"}

    before = guesses()
    misled = [id for id, label in before.items() if label == "a"][:150]
    met.record(Answer(id, ("b",)) for id in misled)
    assert guesses().items() <= before.items()
    assert met.predict(ids=list(guesses()))["label"] == list(guesses().values())
    met.clear_goal()
    assert met.status()["goal"] is None
    assert not guesses().items() <= before.items()


@pytest.mark.parametrize("count", [1, 300])
def test_adding_items_reopens_the_goal(met, tmp_path, count):
    rows = [{"id": f"new{n}", "vector": x} for n, x in enumerate((X[:count] * 0.9).tolist())]
    (tmp_path / "new.jsonl").write_text("\n".join(map(json.dumps, rows)))
    met.add(tmp_path / "new.jsonl")
    assert not met.goal()["met"]
    assert met.goal()["bound"] <= 1 - count / (900 + count)
    dealt = finish(met, lambda id: name_of(id.rpartition("new")[2]))
    assert met.goal()["met"]
    assert len(dealt) <= max(10, 0.9 * count)


def test_audits_that_are_corrected_or_undone_withdraw_the_claim(met, audits):
    met.record(Answer(id, action="undo") for id in audits[:20])
    assert not met.goal()["met"]
    met.release()
    assert {pick.id for pick in met.select("20items")} == set(audits[:20])
    met.record(Answer(id, name_of(id)) for id in audits[:20])
    assert met.goal()["met"]
    met.record(Answer(id, ("odd",), action="review") for id in audits[::3])
    assert not met.goal()["met"]


def test_a_label_withdrawn_from_before_the_freeze_counts_as_an_error(met, finished):
    bound = met.goal()["bound"]
    met.record(Answer(pick.id, action="undo") for pick in finished[1][:9])
    assert met.goal()["bound"] == pytest.approx(bound - 9 / 900)


def test_merging_keeps_the_claim_and_deleting_voids_it(met):
    met.merge_classes("a", "b")
    assert met.goal()["met"]
    assert set(met.predict()["label"]) == {"b", "c"}
    met.delete_class("c")
    assert met.goal()["bound"] == pytest.approx(met.status()["labelled"] / 900)
    assert set(met.predict()["label"]) == {"b"}


def test_removing_the_items_that_were_right_withdraws_the_claim(met):
    rows = [row for row in met.predict() if row["labelled_by"] == "model"]
    met.remove([row["id"] for row in rows if (row["label"],) == name_of(row["id"])][:300])
    assert not met.goal()["met"]
    assert met.goal()["bound"] <= share_right(met)


def test_removing_audited_items_keeps_what_they_showed(met, audits):
    errors = round((1 - met.goal()["bound"]) * len(X))
    met.remove(audits[::2])
    goal, left = met.goal(), len(X) - len(audits[::2])
    assert (round((1 - goal["bound"]) * left), goal["audits"]) == (errors, len(audits))
    assert len(finish(met)) < len(audits) / 2
    assert share_right(met) >= met.goal()["bound"] >= 0.95


def test_the_likely_errors_include_those_among_added_items(met, tmp_path):
    before = (1 - met.goal()["estimate"]) * len(X)
    between = (rng.normal(0, 0.3, size=(300, 8)) + 1.3 * np.eye(8)[:2].sum(axis=0)).tolist()
    rows = [{"id": f"new{n}", "vector": x} for n, x in enumerate(between)]
    (tmp_path / "new.jsonl").write_text("\n".join(map(json.dumps, rows)))
    met.add(tmp_path / "new.jsonl")
    met.score_audits()
    assert (1 - met.goal()["estimate"]) * (len(X) + 300) > before + 15


def test_a_plan_that_has_run_out_is_not_shown_as_one_item_left(met):
    met.set_goal(accuracy=0.96)
    rows = sorted(met.predict(), key=lambda row: -row["confidence"])
    easy = [row["id"] for row in rows if row["labelled_by"] == "model"]
    met.record(Answer(id, name_of(id)) for id in easy[: met.goal()["items_left"] + 1])
    assert (met.goal()["met"], met.goal()["items_left"]) == (False, None)


@pytest.mark.parametrize("kind", ["skipped", "tied"])
@pytest.mark.parametrize("goal", [{"accuracy": 0.99}, {"find": "a"}])
def test_a_goal_names_the_items_that_block_it(fresh, run, goal, kind):
    fresh.record(Answer(str(n), name_of(n), "ana") for n in range(20, len(X)))
    for name in "ab":
        answer = {"labels": (name,)} if kind == "tied" else {"action": "skip"}
        fresh.record(Answer(str(n), annotator=name, **answer) for n in range(20))
    fresh.set_goal(**goal)
    assert (fresh.goal()["blocked"], fresh.goal()[kind]) == (True, 20)
    assert f"waits for 20 {kind} items" in run("status", fresh.path)[1]
    assert f"waits for 20 {kind} items" in run("select", fresh.path, "--budget", "1h")[2]
    fresh.record(Answer(str(n), name_of(n), "cy", action="review") for n in range(20))
    assert (fresh.goal()["met"], fresh.goal()["blocked"]) == (True, False)


def test_a_no_to_one_class_proves_nothing_of_another(fresh, run):
    fresh.set_goal(find="otter")
    fresh.record(Answer(str(n), ("not otter",)) for n in range(len(X)))
    assert "every item is labelled, and none as 'otter'" in run("goal", fresh.path)[1]
    before = fresh.status()
    with pytest.raises(InputError, match="'not otter' may be 'mink'"):
        fresh.set_goal(find="mink")
    assert fresh.status() == before


def test_a_hunt_in_an_emptied_project_is_shown(fresh, run):
    fresh.remove(map(str, range(len(X))))
    assert "cannot tell yet" in run("goal", fresh.path, "--find", "a")[1]


def test_a_hunt_tells_what_is_left_when_begun_late_raised_or_added_to(fresh, tmp_path):
    def answer(id):
        return ("rare" if X[int(id) % 900, 0] > 3 else "common",)

    fresh.record(Answer(str(n), answer(n)) for n in range(400))
    fresh.set_goal(find="rare", recall=0.9)
    finish(fresh, answer)
    assert fresh.goal()["left"]["value"] is not None
    found = [id for id, labels in fresh.labels().items() if labels == ("rare",)][:4]
    fresh.record(Answer(id, ("common",), "ben") for id in found)
    assert fresh.goal()["left"]["high"] >= fresh.goal()["tied"] == 4
    fresh.record(Answer(id, annotator="ben", action="undo") for id in found)
    fresh.set_goal(find="rare", recall=0.995)
    assert fresh.goal()["items_left"] > (len(X) - fresh.goal()["read"]) / 2
    rows = [{"id": 900 + n, "vector": x} for n, x in enumerate((X[:400] + 0.01).tolist())]
    (tmp_path / "new.jsonl").write_text("\n".join(map(json.dumps, rows)))
    fresh.add(tmp_path / "new.jsonl")
    left = fresh.goal()["left"]
    assert left["value"] is None
    assert left["high"] >= (X[:400, 0] > 3).sum()


def test_the_level_can_change_without_losing_the_evidence(met):
    bound = met.goal()["bound"]
    met.clear_goal()
    met.set_goal(accuracy="98%")
    goal = met.goal()
    assert (goal["met"], goal["bound"]) == (False, bound)
    assert goal["cost_left"] == pytest.approx(3 * goal["items_left"], rel=0.01)
    finish(met)
    assert share_right(met) >= met.goal()["bound"] >= 0.98


def test_audits_that_were_released_come_again_and_skipped_ones_count_as_wrong(fresh):
    fresh.record(Answer(str(n), name_of(n)) for n in range(300))
    fresh.set_goal(accuracy=0.85)
    drawn = [pick.id for pick in fresh.select("10items", annotator="ana") if pick.audit]
    fresh.release()
    assert fresh.reserve(drawn[:1], "ana") and fresh.reserved(ids=drawn)[0].audit
    fresh.release()
    again = [pick.id for pick in fresh.select("10items", annotator="ana") if pick.audit]
    assert again[: len(drawn)] == drawn != []
    fresh.record(Answer(id, (), "ana", action="skip") for id in drawn)
    assert (fresh.goal()["bound"], fresh.goal()["skipped"]) == pytest.approx((1 / 3, len(drawn)))
    assert set(drawn) <= {pick.id for pick in fresh.select("200items", annotator="ben")}


def test_filtered_work_proves_nothing_about_the_rest(fresh):
    fresh.set_goal(accuracy=0.9)
    dealt = finish(fresh, budget="150items", where="site=a")
    assert {int(pick.id) % 2 for pick in dealt} == {0}
    assert (fresh.goal()["met"], fresh.goal()["bound"]) == (False, 0.5)


def test_a_team_finishes_a_multi_label_job_with_another_strategy(tmp_path):
    def names(id):
        return (*name_of(id), *(("big",) if Y[int(id)] else ()))

    with start(tmp_path, multilabel=True) as project:
        project.set_goal(accuracy=0.8)
        dealt = finish(project, names, "20items", annotators=2, overlap=0.1, strategy="random")
        right = [set(row["label"]) == set(names(row["id"])) for row in project.predict()]
        assert np.mean(right) >= project.goal()["bound"] >= 0.8
    assert {pick.annotator for pick in dealt if pick.audit} == {"1", "2"}
    assert len(dealt) < 500


def test_a_hunt_goes_from_a_bare_name_to_its_recall(fresh, run):
    def answer(id):
        return ("rare" if X[int(id), 0] > 3 else "not rare",)

    assert "Made the class 'not rare'" in run("goal", fresh.path, "--find", "rare")[2]
    fresh.set_goal(find="rare", recall=0.9)
    assert {pick.suggestion for pick in finish(fresh, answer)} == {None}
    goal = json.loads(run("status", fresh.path, "--json")[1])["goal"]
    assert goal["met"]
    assert goal["found"] / (X[:, 0] > 3).sum() >= goal["bound"] >= 0.9
    assert goal["read"] == len(fresh.labels()) < 600
    assert goal["curve"][-1] == {k: goal[k] for k in ("read", "found")} | {
        "spent": 3 * goal["read"]
    }
    assert not loads_numpy(fresh.path)
    found = [id for id, labels in fresh.labels().items() if labels == ("rare",)]
    fresh.record(Answer(id, action="undo") for id in found[:30])
    assert (fresh.goal()["met"], fresh.goal()["found"]) == (False, len(found) - 30)
    fresh.delete_class("rare")
    assert fresh.goal() is None


def loads_numpy(folder):
    code = "import sys, farsighted as f; f.Project(sys.argv[1]).status(); print(*sys.modules)"
    return "numpy" in subprocess.check_output([sys.executable, "-c", code, folder]).decode().split()


def test_the_commands_say_that_the_goal_is_met(met, run):
    assert "95% accuracy: met" in run("status", met.path)[1]
    assert not loads_numpy(met.path)
    status, sheet, said = run("select", met.path, "--budget", "1h")
    assert (status, list(csv.DictReader(sheet.splitlines()))) == (0, [])
    assert "The goal is met" in said
    assert "To finish  likely" in run("goal", met.path, "--accuracy", "99%")[1]
    assert "no goal" in run("goal", met.path, "--clear")[2]


def test_a_project_that_cannot_be_written_still_shows_its_claim(met):
    goal = met.goal()
    met._store.run("PRAGMA query_only = ON")
    met.score_audits()
    assert met.status()["goal"] == goal
    assert share_right(met) >= goal["bound"]


@pytest.mark.parametrize(
    "goal", [{"accuracy": 95}, {"recall": 0.9}, {"accuracy": 0.9, "find": "a"}, {"find": " "}]
)
def test_a_goal_that_makes_no_sense_changes_nothing(met, goal):
    before = met.status()
    with pytest.raises(InputError):
        met.set_goal(**goal)
    assert met.status() == before
