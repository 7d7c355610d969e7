import numpy as np
import pytest
from scipy.spatial.distance import cdist

from farsighted import media
from farsighted.errors import InputError
from farsighted.project import Answer
from farsighted.project.ingest import embedding


def test_neighbours_match_an_exact_search_and_leave_out_the_query(project, vectors):
    X = np.load(vectors)
    distances = cdist(X[[5]], X, "cosine")[0]
    nearest = np.argsort(distances)[1:8]
    for within in (None, "1s"):
        found = project.similar("5", 7, within=within)
        assert found["id"] == [str(row) for row in nearest]
        np.testing.assert_allclose(found["distance"], distances[nearest], atol=1e-5)
    assert len(project.similar("5", 1000)) == 299


def test_the_index_takes_in_new_items(project, vectors, tmp_path):
    project.similar("5", within="1s")
    np.save(tmp_path / "twin.npy", np.load(vectors)[[5]] + 0.001)
    project.add(tmp_path / "twin.npy")
    project.close()
    assert project.similar("5", 1, within="1s")["id"] == ["twin/0"]


def test_a_query_can_be_a_file_from_elsewhere(blank, photos, model, draw, tmp_path):
    blank.add(photos)
    draw(tmp_path / "query.png", 4)
    assert blank.similar(tmp_path / "query.png", 1)["id"] == ["bee/4.png"]
    with pytest.raises(InputError, match="none of the project's models reads words"):
        blank.similar("an otter")


def test_a_query_among_texts_can_be_a_phrase(blank, sheet):
    blank.add(sheet([["id", "text"], ["a", "wet otter"], ["b", "dry mink"]]), model="words")
    assert blank.similar("dry mink", 1)["id"] == ["b"]


def test_search_takes_even_an_id_or_a_path_as_words(blank, sheet, tmp_path):
    blank.add(
        sheet([["id", "text"], ["mink", "wet otter"], ["b", "dry mink"], ["c", "notes txt"]]),
        model="words",
    )
    (tmp_path / "notes.txt").write_text("wet otter")
    assert (
        blank.search("otter", 1)["id"] == blank.similar(tmp_path / "notes.txt", 1)["id"] == ["mink"]
    )
    assert blank.search(str(tmp_path / "notes.txt"), 1)["id"] == ["c"]
    assert blank.search("mink", 3)["id"][0] == "b" and len(blank.search("mink", 3)) == 3


def test_the_learned_metric_favours_what_the_labels_turn_on(blank, tmp_path):
    rng = np.random.default_rng(0)
    X, classes = rng.normal(size=(400, 20)), np.arange(400) % 2
    X[:, 0] = 0.2 * X[:, 0] + classes - 0.5
    np.save(tmp_path / "X.npy", X)
    blank.add(tmp_path / "X.npy")
    with pytest.raises(InputError, match="two classes"):
        blank.similar("0", learned=True)
    blank.record(Answer(str(row), (str(classes[row]),)) for row in range(200))

    def precision(learned):
        found = {row: blank.similar(str(row), learned=learned)["id"] for row in range(300, 320)}
        return np.mean([int(id) % 2 == row % 2 for row, ids in found.items() for id in ids])

    assert precision(learned=True) > precision(learned=False) + 0.1


@pytest.mark.parametrize("most_in_full", [20_000, 5])
def test_pictures_are_found_by_words(blank, photos, model, monkeypatch, most_in_full):
    """Also where the model that reads words has seen only a sample of them."""
    model.defaults = ["pixels", "reader"]
    monkeypatch.setattr(embedding, "MOST_EMBEDDED_IN_FULL", most_in_full)
    monkeypatch.setattr(embedding, "SAMPLE", 4)
    monkeypatch.setattr(media, "can_embed_phrases", lambda spec, kind: spec.name == "reader")

    def embed_phrases(embedder, phrases, spec):
        file = next(photos.glob(f"*/{phrases[0].split()[-1]}.png"))
        return model.vector(media.Media("image", str(file)), spec.name)

    monkeypatch.setattr(media.Embedder, "embed_phrases", embed_phrases)
    blank.add(photos)
    assert blank.can_search_by_words
    for number in range(12):
        assert blank.similar(f"picture {number}", 4)["id"][0].endswith(f"/{number}.png")
    with pytest.raises(InputError, match="no such file"):
        blank.similar("bee/44.png")
