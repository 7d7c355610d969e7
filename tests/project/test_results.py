import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from farsighted import Classifier, Project, media
from farsighted.errors import InputError
from farsighted.project import Answer
from farsighted.project.ingest import embedding

TOPICS = {
    "billing": "invoice refund charge payment card price",
    "login": "password account locked reset email token",
    "shipping": "parcel courier late address tracking lost",
}


def tickets(count, seed=0):
    rng, topics = np.random.default_rng(seed), np.resize(list(TOPICS), count)
    texts = [
        f"{' '.join(rng.choice(TOPICS[t].split(), 4))} zq{seed}x{n}" for n, t in enumerate(topics)
    ]
    return pd.DataFrame({"id": [f"t{n}" for n in range(count)], "text": texts}), topics.tolist()


@pytest.fixture
def survey(blank, vectors):
    """Bursts of three frames at two sites. A burst's frames share its class."""
    bursts = np.arange(300) // 3
    X = np.load(vectors)[np.argsort(np.arange(300) % 3, kind="stable")]
    X = X[bursts % 3 * 100 + np.arange(300) // 9 * 3 % 99 + np.arange(300) % 3]
    X += np.random.default_rng(0).normal(scale=0.01, size=X.shape).astype(np.float32)
    frame = pd.DataFrame(
        {
            "vector": list(X),
            "site": np.where(bursts % 2, "river", "wood"),
            "burst": [f"b{burst}" for burst in bursts],
            "captured_at": pd.Timestamp("2024-05-01") + pd.to_timedelta(np.arange(300), "s"),
            "confidence": np.arange(300),
        }
    )
    blank.add(frame, sequence_column="burst")
    blank.record(Answer(str(3 * burst), ["ant", "bee", "cat"][burst % 3]) for burst in range(15))
    return blank


def test_metadata_goes_out_with_results_and_filters_them(survey):
    for table in (
        survey.predict(where="site=river"),
        survey.export(where={"site": "river"}),
        survey.similar("0", 500, where=["site!=wood"]),
    ):
        assert set(table["site"]) == {"river"}
    predictions = survey.predict(where=["site=river", "confidence<12"])
    assert predictions["id"] == ["3", "4", "5", "9", "10", "11"]
    assert predictions["meta.confidence"] == [3, 4, 5, 9, 10, 11]
    assert survey.items(["4"])[0].metadata["burst"] == "b1"
    assert len(survey.predict(where="confidence>999")) == 0


def test_a_sequence_gets_one_row_and_people_have_the_last_word(survey):
    survey.record([Answer("61", "dog")])
    rows = {row["id"]: row for row in survey.predict(by="sequence")}
    assert len(rows) == 100
    assert [rows["b20"][name] for name in ("label", "confidence", "labelled_by")] == [
        "dog",
        1,
        "person",
    ]
    last = rows["b99"]
    assert (last["label"], last["frames"], last["site"]) == ("ant", 3, "river")
    assert (last["start"], last["end"]) == ("2024-05-01T00:04:57", "2024-05-01T00:04:59")
    assert last["labelled_by"] == "model" and 0.3 < last["confidence"] < 1
    assert "meta.confidence" not in last


def test_by_sequence_needs_sequences(project):
    project.record([Answer("0", "ant")])
    with pytest.raises(InputError, match="--sequence-gap"):
        project.predict(by="sequence")


def test_companions_help_where_single_frames_are_unclear(tmp_path):
    rng, bursts = np.random.default_rng(0), np.arange(2000) // 8
    X = 0.35 * rng.normal(size=(4, 64))[bursts % 4] + 1.5 * rng.normal(size=(2000, 64))
    right = {}
    for name, options in {"alone": {}, "together": {"sequence_column": "burst"}}.items():
        with Project(tmp_path / name) as project:
            project.add(pd.DataFrame({"vector": list(X), "burst": bursts}), **options)
            project.record(Answer(str(8 * burst), str(burst % 4)) for burst in range(100))
            guesses = np.array(project.predict()["label"], dtype=int)
            right[name] = (guesses == bursts % 4)[800:].mean()
    assert right["together"] > right["alone"] + 0.2


def test_probabilities_have_a_column_for_each_class(project, truth):
    project.record(Answer(str(row), truth(row)) for row in range(12))
    project.add_class("dog")
    frame = pl.DataFrame(project.predict(probabilities=True))
    chances = frame.select("p_ant", "p_bee", "p_cat", "p_dog").to_numpy()
    np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-3)
    assert chances.argmax(axis=1).tolist() == [row % 3 for row in range(300)]
    assert chances[1].tolist() == [0, 1, 0, 0]
    assert frame["labelled_by"].to_list() == ["person"] * 12 + ["model"] * 288


def test_ranked_predictions_put_the_least_confident_first(project, truth):
    assert list(project.ranked_predictions()) == []
    project.record(Answer(str(row), truth(row)) for row in range(12))
    guessed = [r for r in project.predict() if r["labelled_by"] == "model" and r["label"] == "bee"]
    expected = [row["id"] for row in sorted(guessed, key=lambda row: row["confidence"])]
    assert project.ranked_predictions("bee")[:] == expected


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas, pa.table])
def test_frames_go_in_and_come_out(blank, convert):
    frame, topics = tickets(60)
    blank.add(convert(frame), model="words")
    blank.import_labels(convert(frame[:30].assign(label=topics[:30])[["id", "label"]]))
    new, expected = tickets(9, seed=1)
    assert pa.table(blank.predict(convert(new)))["label"].to_pylist() == expected
    assert blank.predict(new["text"].tolist())["label"] == expected
    assert blank.similar("courier parcel tracking", 1)["id"][0] in frame["id"][2::3].tolist()


def test_a_saved_classifier_works_alone_and_holds_no_text(blank, tmp_path):
    frame, topics = tickets(90)
    blank.add(frame, model="words")
    blank.record(Answer(f"t{row}", topics[row]) for row in range(30))
    blank.classifier().save(file := tmp_path / "model")
    assert b"zq0x" not in file.read_bytes() and b"courier" not in file.read_bytes()
    own = blank.predict(ids=frame["id"][30:])
    labels, confidence = Classifier.load(file).predict_with_confidence(frame["text"][30:].tolist())
    assert labels.tolist() == own["label"]
    np.testing.assert_allclose(confidence, own["confidence"], atol=2e-3)
    script = (
        "import sys, farsighted as f; print(*f.Classifier.load(sys.argv[1]).predict('lost parcel'))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, file], text=True) == "shipping\n"


def test_a_classifier_takes_paths_and_names_one_that_it_cannot_read(blank, photos, model):
    blank.add(photos, labels_from_folders=True)
    classifier, files = blank.classifier(), sorted(photos.glob("*/*.png"))
    assert classifier.predict(files).tolist() == [file.parent.name for file in files]
    assert classifier.predict(str(files[0])).tolist() == ["ant"]
    files[3].write_bytes(b"damaged")
    with pytest.raises(InputError, match="cannot classify"):
        classifier.predict(files)


def test_a_classifier_groups_new_items_into_sequences(survey, tmp_path):
    X = survey.labelled_data().X[:2]
    new = pd.DataFrame({"vector": list(X[[0, 0, 1]]), "burst": ["x", "x", "y"]})
    found = survey.predict(new, by="sequence")
    assert (found["id"], found["frames"], found["label"]) == (["x", "y"], [2, 1], ["ant", "bee"])
    assert survey.classifier().predict(X).tolist() == ["ant", "bee"]


class TestNames:
    @pytest.fixture
    def named(self, blank, model, monkeypatch):
        """Texts under a model that knows what the topics' names mean."""
        axes = dict(zip(TOPICS, np.eye(192, dtype=np.float32), strict=False))
        plain, self.asked = model.vector, []

        def vector(item, name="pixels", encoding=None):
            topic = next(t for t, words in TOPICS.items() if item.text.split()[0] in words)
            return axes[topic] + 0.05 * plain(item, name, encoding)

        def embed_classes(embedder, classes, spec):
            self.asked += classes
            return np.array(
                [axes.get(text or name, np.ones(192)) for name, text in classes.items()]
            )

        monkeypatch.setattr(model, "vector", vector)
        monkeypatch.setattr(media.Embedder, "embed_classes", embed_classes)
        frame, self.topics = tickets(90)
        blank.add(frame)
        return blank

    def test_names_predict_before_any_label_and_are_never_labels(self, named):
        named.add_classes(list(TOPICS))
        predictions = named.predict()
        assert predictions["label"] == self.topics
        assert set(predictions["labelled_by"]) == {"model"} and max(predictions["confidence"]) < 1
        assert any(pick.suggestion for pick in named.select("10items"))
        assert named.labels() == {} and named.status()["labelled"] == 0

    def test_a_description_counts_from_the_moment_that_it_is_given(self, named):
        named.add_classes({"billing": None, "login": None, "c": "shipping", "d": "login"})
        named.delete_class("login")
        assert named.predict(ids=["t0", "t1", "t2"])["label"] == ["billing", "d", "c"]
        named.describe_class("c", "login")
        named.describe_class("d", "shipping")
        assert named.predict(ids=["t0", "t1", "t2"])["label"] == ["billing", "c", "d"]

    def test_a_name_is_embedded_once(self, named):
        for name in TOPICS:
            named.add_class(name)
            named.predict()
            named.close()
        assert self.asked == list(TOPICS)


def test_labelling_goes_on_where_the_model_is_not_at_hand(
    blank, photos, model, monkeypatch, caplog
):
    def absent(spec, kind):
        raise InputError("the model cannot be downloaded")

    blank.add(photos)
    monkeypatch.setattr(media, "can_embed_phrases", absent)
    blank.add_class("ant")
    assert len(blank.select("3items")) == 3
    assert not blank.can_search_by_words
    assert "Class names are not used" in caplog.text


def test_predictions_after_a_hunt_are_the_same_in_a_new_process(project, truth):
    project.record([Answer("0", "ant"), Answer("1", "other")])
    picks = project.select("20items", find="other")
    project.record(Answer(p.key, "ant" if truth(p.id) == "ant" else "other") for p in picks)
    before = project.predict()
    project.close()
    assert project.predict() == before


def test_the_slow_view_reaches_labelled_and_uncertain_items(blank, model, monkeypatch):
    model.defaults = ["pixels", "slow"]
    monkeypatch.setattr(embedding, "MOST_EMBEDDED_IN_FULL", 50)
    monkeypatch.setattr(embedding, "SAMPLE", 30)
    monkeypatch.setattr(media, "can_embed_phrases", lambda spec, kind: False)
    frame, topics = tickets(300)
    blank.add(frame)
    blank.record(Answer(f"t{row}", topics[row]) for row in range(6))
    blank.select("5items")
    assert len(model.seen_by["slow"]) == 30  # Too few labels to repay a new set-up.
    blank.record(Answer(f"t{row}", topics[row]) for row in range(6, 30))
    for _ in range(2):
        blank.select("5items")
    seen = model.seen_by["slow"]
    assert set(frame["text"][:30]) <= set(seen)
    assert 90 < len(set(seen)) == len(seen) <= 150
    assert "slow" in blank.labelled_data().views
