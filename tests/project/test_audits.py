import json

import numpy as np
import pytest

from farsighted.project import Answer


def test_audits_are_a_small_blind_share_of_each_budget(project, truth):
    project.record(Answer(str(row), (truth(row),)) for row in range(6))
    picks = project.select("100items")
    assert sum(pick.audit for pick in picks) == 10
    assert all((pick.suggestion is None) == pick.audit for pick in picks)
    assert not any(pick.audit for pick in project.select("100items", audit=False))


def test_an_audit_is_scored_before_it_is_taught(project, truth, sheet):
    picks = project.select("100items")
    # Only a model that had seen these labels could get them right.
    rows = [[pick.id, "unseen" if pick.audit else truth(pick.id)] for pick in picks]
    project.import_labels(sheet([["id", "label"], *rows]))
    status = project.status()
    assert (status["accuracy"]["value"], status["accuracy"]["audits"]) == (0, 10)
    assert status["classes"]["unseen"]["recall"] == 0
    assert status["classes"]["ant"]["recall"] is None


def test_an_audit_that_is_corrected_in_review_counts_as_corrected(project, truth):
    picks = project.select("100items")
    project.record(Answer(p.id, ("odd" if p.audit else truth(p.id),)) for p in picks)
    project.score_audits()
    project.record(Answer(p.id, (truth(p.id),), action="review") for p in picks if p.audit)
    project.score_audits()
    assert project.status()["accuracy"]["value"] == 1


def test_the_interval_covers_the_accuracy_on_unlabelled_items(blank, tmp_path):
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=2000)
    np.save(tmp_path / "noisy.npy", rng.normal(size=(2000, 8)) + 0.7 * classes[:, None])
    blank.add(tmp_path / "noisy.npy")
    for _ in range(3):
        blank.record(Answer(p.id, (str(classes[int(p.id)]),)) for p in blank.select("200items"))
    labelled, predictions = blank.labels(), blank.predict()
    right = [
        int(p["label"]) == classes[int(p["id"])] for p in predictions if p["id"] not in labelled
    ]
    accuracy = blank.status()["accuracy"]
    assert accuracy["low"] < np.mean(right) < accuracy["high"] < accuracy["low"] + 0.45
    assert [point["spent"] for point in accuracy["curve"]] == [600, 1200, 1800]


def test_a_small_batch_among_many_labels_is_scored_untaught_too(project, truth):
    project.record(Answer(str(row), (truth(row),)) for row in range(250))
    audits = []
    while not audits:
        picks = project.select("5items")
        audits = [pick for pick in picks if pick.audit]
        project.record(Answer(p.id, ("unseen" if p.audit else truth(p.id),)) for p in picks)
    project.score_audits()
    assert project.status()["accuracy"]["value"] == 0
    assert project.held_out()[1][-1] == "unseen"


def test_a_batch_does_not_shun_the_like_of_its_audits(blank, tmp_path):
    """If it did, their classes would go unlabelled, and every audit would be a miss."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 64))[np.arange(1200) % 60] + 0.2 * rng.normal(size=(1200, 64))
    np.save(tmp_path / "many.npy", X)
    blank.add(tmp_path / "many.npy")
    blank.record(Answer(p.id, (str(int(p.id) % 60),)) for p in blank.select("70items"))
    blank.score_audits()
    assert blank.status()["accuracy"]["value"] > 0.8


def test_small_batches_have_their_share_of_audits_too(project, truth):
    picks = [pick for _ in range(20) for pick in project.select("3items", strategy="random")]
    assert len(picks) == 60
    assert 5 <= sum(pick.audit for pick in picks) <= 6


def test_a_dear_item_is_audited_as_often_as_a_cheap_one(blank, tmp_path):
    rows = [{"vector": [n, n % 7, 1], "cost": 1 + 19 * (n % 2)} for n in range(3000)]
    (tmp_path / "items.jsonl").write_text("\n".join(map(json.dumps, rows)))
    blank.add(tmp_path / "items.jsonl")
    costs = [pick.cost for pick in blank.select(12_000, strategy="cheapest") if pick.audit]
    assert sum(costs) == pytest.approx(1200, rel=0.2)
    assert costs.count(20) / len(costs) == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize("habit", ["skips", "leaves blank"])
def test_audits_that_someone_avoids_widen_the_interval(project, truth, habit):
    picks = project.select("200items")
    hard = [pick for pick in picks if pick.audit][:8]
    project.record(Answer(p.id, (truth(p.id),)) for p in picks if p not in hard)
    if habit == "skips":
        project.record(Answer(pick.id, action="skip") for pick in hard)
    project.release()
    project.score_audits()
    accuracy = project.status()["accuracy"]
    assert (accuracy["audits"], accuracy["unanswered"]) == (12, 8)
    assert accuracy["low"] < 12 / 20 and accuracy["high"] == 1
    again = {pick.id for pick in project.select("80items", annotator="ben") if pick.audit}
    assert again == {pick.id for pick in hard}


def test_a_batch_that_is_still_out_leaves_the_figure_alone(project, truth):
    project.record(Answer(p.id, (truth(p.id),)) for p in project.select("100items"))
    project.score_audits()
    before = project.status()["accuracy"]
    project.select("100items")
    assert project.status()["accuracy"] == before != None  # noqa: E711


def test_audits_do_not_speak_for_items_that_came_later(project, truth, tmp_path):
    project.record(Answer(p.id, (truth(p.id),)) for p in project.select("100items"))
    project.score_audits()
    before, rng = project.status()["accuracy"], np.random.default_rng(1)
    np.save(tmp_path / "few.npy", rng.normal(size=(10, 16)).astype(np.float32))
    project.add(tmp_path / "few.npy")
    assert project.status()["accuracy"]["low"] == pytest.approx(before["low"] * 200 / 210, abs=0.01)
    np.save(tmp_path / "many.npy", rng.normal(size=(200, 16)).astype(np.float32))
    project.add(tmp_path / "many.npy")
    status = project.status()
    assert status["accuracy"] is status["classes"]["ant"]["recall"] is None


def test_adding_a_view_keeps_every_audit(blank, photos, model):
    blank.add(photos, model="first")
    blank.record(Answer(p.id, (p.id.split("/")[0],)) for p in blank.select("10items"))
    blank.score_audits()
    before = blank.status()["accuracy"]
    blank.add(photos, model="second")
    assert blank.status()["accuracy"] == before
    assert before["audits"] == 1
    blank.select("1item")
    weights = blank.status()["view_weights"]
    assert (len(weights), sum(weights.values())) == (2, pytest.approx(1))
