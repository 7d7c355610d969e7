import numpy as np
import pytest
from filelock import FileLock
from sklearn.feature_extraction.text import TfidfVectorizer

from farsighted import media
from farsighted.errors import InputError
from farsighted.pool.views import PartialView
from farsighted.project import Answer
from farsighted.project.ingest import embedding
from farsighted.project.snapshot import Snapshot

pytestmark = pytest.mark.usefixtures("model")


def sizes(project):
    return {view["name"]: view["embedded"] for view in project.views}


def check_vectors(project, model):
    """Every vector in the snapshot is the one that its model gives for that row's item."""
    store, snapshot = project._store, Snapshot(project._store)
    rows = np.flatnonzero(snapshot.usable)
    items = store.items.by_key(keys := snapshot.keys[rows].tolist())
    for name, view in snapshot.views.items():
        for row, content in zip(
            rows, store.sources.media_of([items[k] for k in keys]), strict=True
        ):
            if isinstance(view, PartialView) and view.row_of[row] >= 0:
                np.testing.assert_array_equal(
                    view.vectors[view.row_of[row]], model.vector(content, name)[0]
                )
            elif isinstance(view, np.ndarray):
                np.testing.assert_array_equal(view[row], model.vector(content, name)[0])
    return snapshot


def test_each_item_is_decoded_once_even_if_adding_is_interrupted(blank, photos, model):
    model.defaults, model.stop_after = ["pixels", "slow"], 2 * 5
    with pytest.raises(KeyboardInterrupt):
        blank.add(photos)
    assert sizes(blank) == {"pixels": 5, "slow": 5}
    assert len(blank.select("3items")) == 3
    model.stop_after = None
    assert blank.add().embedded == 7
    assert isinstance(check_vectors(blank, model).views["slow"], np.memmap)
    assert len(model.decoded) == 12
    assert blank.schema.awaited == ()


def test_views_that_join_together_share_a_decoding(blank, photos, model):
    blank.add(photos)
    blank.add(model=["one", "other"])
    assert sizes(blank) == {"pixels": 12, "one": 12, "other": 12}
    assert len(model.decoded) == 2 * 12
    check_vectors(blank, model)


def test_a_model_that_fails_does_not_keep_out_those_run_with_it(blank, photos):
    with pytest.raises(InputError, match="broken"):
        blank.add(photos, model=["pixels", "other", "broken"])
    assert sizes(blank) == {"pixels": 12, "other": 12}


def test_making_the_first_view_again_does_not_run_the_others(blank, photos, model):
    blank.add(photos, model=["pixels", "slow"])
    (blank.path / blank._store.views.layouts()["pixels"].file).write_bytes(b"")
    assert blank.add().embedded == 12
    assert len(model.seen_by["slow"]) == 12
    check_vectors(blank, model)


def test_the_first_view_does_not_wait_for_another_s_download(blank, photos, model):
    model.defaults, model.to_download, model.stop_after = ["pixels", "slow"], {"slow"}, 12 + 5
    with pytest.raises(KeyboardInterrupt):
        blank.add(photos)
    assert sizes(blank) == {"pixels": 12, "slow": 5}
    assert isinstance(check_vectors(blank, model).views["slow"], PartialView)
    assert len(blank.select("3items")) == 3
    model.stop_after = None
    blank.add()
    assert isinstance(check_vectors(blank, model).views["slow"], np.ndarray)
    assert len(model.seen_by["slow"]) == 12


def test_views_come_and_go_and_labels_stay(blank, photos, model, draw):
    model.defaults = ["pixels", "slow"]
    blank.add(photos, model=["one", "other"], labels_from_folders=True)
    labels = blank.labels()
    assert sizes(blank) == {"one": 12, "other": 12}
    blank.add(photos, model="third model")
    blank.drop_view("one")
    draw(photos / "new.png", 99)
    blank.add(photos)
    assert sizes(blank) == {"other": 13, "third model": 13}
    check_vectors(blank, model)
    blank.drop_view("third model")
    with pytest.raises(InputError, match="only view"):
        blank.drop_view("other")
    assert blank.labels() == labels
    assert len(list(blank.path.glob("vectors-*"))) == 1


def test_a_large_pool_gets_its_slow_view_where_it_pays(blank, photos, model, monkeypatch):
    monkeypatch.setattr(embedding, "MOST_EMBEDDED_IN_FULL", 10)
    monkeypatch.setattr(embedding, "SAMPLE", 4)
    blank.add(photos, model=["pixels", "slow"])
    assert len(model.decoded) == 12
    assert model.decoded[:4] == model.seen_by["slow"]
    snapshot, store = check_vectors(blank, model), blank._store
    first, second, *_ = snapshot.keys[snapshot.views["slow"].row_of < 0].tolist()
    with FileLock(blank.path / "adding.lock"):
        assert embedding.complete_views(store, [first]) == 1
        assert embedding.complete_views(store, [first]) == 0
    assert not snapshot.will_do(store)
    blank.record([Answer(store.key_of(second), ("ant",))])
    blank.add(photos)
    assert sizes(blank) == {"pixels": 12, "slow": 6}
    check_vectors(blank, model)
    blank.add(embed_all=True)
    assert isinstance(check_vectors(blank, model).views["slow"], np.memmap)
    assert len(model.seen_by["slow"]) == 12


def test_an_overwritten_file_never_gives_its_old_item_a_vector(blank, photos, model, draw):
    blank.add(photos, labels_from_folders=True)
    draw(photos / "ant/0.png", 99)
    blank.add(model="other")
    assert sizes(blank) == {"pixels": 12, "other": 11}


@pytest.mark.parametrize("models", [["words", "pixels"], ["words"]])
def test_words_are_weighed_by_the_whole_collection(blank, model, models):
    texts = ["the otter swims", "the mink swims fast", "the otter the otter", "nothing alike"]
    blank.add(texts[:2], model=models)
    blank.add([*texts, "the one removed"])
    blank.remove(["4"])
    snapshot = Snapshot(blank._store)
    words = snapshot.views["words"][snapshot.rows_of([1, 2, 3, 4])]
    expected = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(texts)
    np.testing.assert_allclose(
        (words @ words.T).toarray(), (expected @ expected.T).toarray(), atol=1e-6
    )
    assert list(snapshot.views) == models[::-1]
    blank.record([Answer("0", ("otter",)), Answer("1", ("mink",))])
    assert len(blank.select("1items")) == len(blank.similar("0", 1)) == 1
    assert len(blank.predict()) == len(blank.predict(texts)) == 4


@pytest.mark.parametrize("name", ["absent", "broken"])
def test_a_model_that_embeds_nothing_does_not_lock_the_project(blank, photos, name):
    with pytest.raises(InputError, match=name):
        blank.add(photos, model=name)
    assert blank.add(photos).embedded == 12
    with pytest.raises(InputError, match=name):
        blank.add(photos, model=name)
    blank.add(photos)
    assert sizes(blank) == {"pixels": 12}


@pytest.mark.parametrize("name", ["absent", "broken"])
def test_a_default_model_that_fails_is_an_error_until_it_is_dropped(blank, photos, model, name):
    model.defaults = ["pixels", name]
    for _ in range(2):
        with pytest.raises(InputError, match=f"--drop-model {name}"):
            blank.add(photos)
    assert len(blank.select("3items")) == 3
    blank.drop_view(name)
    blank.add(photos)


def test_vectors_that_a_fix_changes_are_made_again(blank, photos, model, monkeypatch):
    blank.add(photos, labels_from_folders=True)
    labels = blank.labels()
    model.seen.clear()
    monkeypatch.setattr(media, "PREPROCESSING", media.PREPROCESSING + 1)
    monkeypatch.setattr(media, "is_outdated", lambda spec, item, *_: "ant" in item.path[-12:])
    blank.add(photos)
    blank.add(photos)
    assert sorted(set(model.seen)) == ["0.png", "3.png", "6.png", "9.png"]
    assert blank.labels() == labels
    check_vectors(blank, model)


def test_old_vectors_are_kept_until_they_can_be_made_again(blank, photos, model, monkeypatch):
    blank.add(photos, labels_from_folders=True)
    monkeypatch.setattr(media, "PREPROCESSING", media.PREPROCESSING + 1)
    monkeypatch.setattr(media, "is_outdated", lambda spec, *_: spec.preprocessing < 3)
    away = photos.rename(photos.with_name("away"))
    with pytest.raises(InputError, match="out of reach"):
        blank.predict(away)
    assert sizes(blank) == {"pixels": 12}
    away.rename(photos)
    model.stop_after = 12
    with pytest.raises(KeyboardInterrupt):
        blank.add()
    assert sizes(blank) == {"pixels": 12}
    model.stop_after = None
    assert blank.add().embedded == 12


@pytest.mark.parametrize("view", ["pixels", "other", "words"])
def test_any_damaged_view_is_made_again(blank, model, view):
    blank.add(["one", "two", "three"], model=["pixels", "other", "words"])
    blank.record([Answer("0", ("odd",))])
    file = blank.path / blank._store.views.layouts()[view].file
    file.write_bytes(file.read_bytes()[:-4])
    assert blank.labelled_data().ids == ["0"]
    assert sizes(blank) == {"pixels": 3, "other": 3, "words": 3}
    check_vectors(blank, model)


def test_a_model_can_join_supplied_vectors(blank, model, sheet):
    blank.add(sheet([["text", "vector"], ["one", "[1, 2]"], ["two", "[3, 4]"]]))
    blank.add(model="words")
    assert sizes(blank) == {"vectors": 2, "words": 2}
