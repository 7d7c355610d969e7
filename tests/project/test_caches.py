"""What a project's next process may take from the last one, and what it must not."""

import numpy as np
import pytest

from farsighted import Project
from farsighted.models import constants, graph, screen
from farsighted.pool import pool
from farsighted.project import Answer
from farsighted.project.results import predicting

rng = np.random.default_rng(0)
y = rng.integers(3, size=6000)
X = (rng.normal(size=(3, 48))[y] + rng.normal(size=(6000, 48))).astype(np.float32)


def predicted(folder, vectors=None):
    with Project(folder / "project") as project:
        if vectors is not None:
            np.save(folder / "vectors.npy", vectors)
            project.add(folder / "vectors.npy", keep_labels=True)
            project.record(Answer(str(row), (str(y[row]),)) for row in range(30))
        return np.array(project.predict()["label"], dtype=int)


def test_an_unchanged_project_is_not_trained_linked_or_checksummed_again(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "SCREENED_POOL", 5000)
    monkeypatch.setattr(predicting, "_ROWS_AT_ONCE", 100)
    monkeypatch.setattr(pool, "_fingerprint", lambda *_: pytest.fail("checksummed twice"))
    first = predicted(tmp_path, X)
    assert (first == y).mean() > 0.95
    assert list(tmp_path.rglob("links-*"))
    monkeypatch.setattr(graph, "_train", lambda *_: pytest.fail("trained again"))
    monkeypatch.setattr(screen, "partial", lambda *_: lambda: pytest.fail("linked again"))
    np.testing.assert_array_equal(predicted(tmp_path), first)


def test_a_cache_from_other_vectors_of_the_same_shape_is_not_used(tmp_path):
    one, other = tmp_path / "one", tmp_path / "other"
    order = np.append(np.arange(30), np.arange(299, 29, -1))
    for folder, vectors in [(one, X[:300]), (other, X[order])]:
        folder.mkdir()
        predicted(folder, vectors)
    (other / "project/cache/learner").rename(tmp_path / "spare")
    (one / "project/cache/learner").rename(other / "project/cache/learner")
    assert (predicted(other) == y[order]).mean() > 0.95
