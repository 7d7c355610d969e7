import csv
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from farsighted import Project, media
from farsighted.media.batches import Embedded, failed_batch

CLASSES = ["ant", "bee", "cat"]


@pytest.fixture
def vectors(tmp_path):
    """300 rows in three clear clusters; row i belongs to CLASSES[i % 3]."""
    rng = np.random.default_rng(0)
    X = 3 * rng.normal(size=(3, 16))[np.arange(300) % 3] + rng.normal(size=(300, 16))
    np.save(tmp_path / "vectors.npy", X.astype(np.float32))
    return tmp_path / "vectors.npy"


@pytest.fixture
def truth():
    return lambda id: CLASSES[int(id) % 3]


@pytest.fixture
def project(tmp_path, vectors):
    with Project(tmp_path / "project") as project:
        project.add(vectors)
        yield project


@pytest.fixture
def blank(tmp_path):
    with Project(tmp_path / "project") as project:
        yield project


@pytest.fixture
def sheet(tmp_path):
    def write(rows, name="labels.csv"):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        return tmp_path / name

    return write


@pytest.fixture
def draw():
    def save(path, seed):
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(seed).integers(0, 256, (8, 8, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(path, "PNG")

    return save


@pytest.fixture
def photos(tmp_path, draw):
    for number in range(12):
        draw(tmp_path / "photos" / CLASSES[number % 3] / f"{number}.png", number)
    return tmp_path / "photos"


class PixelModel:
    """Stands in for the embedding process, and notes what it was asked to embed."""

    def __init__(self):
        self.seen = []
        self.stop_after = None

    def embed(self, items, model, cluster=None):
        for position, item in enumerate(items):
            if len(self.seen) == self.stop_after:
                raise KeyboardInterrupt
            self.seen.append(item.text or Path(item.path).name)
            try:
                if item.text:
                    values = np.random.default_rng(list(item.text.encode())).normal(size=192)
                else:
                    values = np.asarray(Image.open(item.path), dtype=float).ravel() - 127.5
            except OSError:
                yield failed_batch([(position, "not a picture")])
                continue
            content = media.content_hash(item.path) if item.path else ""
            vector = values[None].astype(np.float32)
            yield Embedded(np.array([position]), vector, np.array([3.0]), [content], [])


@pytest.fixture
def model(monkeypatch):
    model = PixelModel()
    monkeypatch.setattr(media, "embed", model.embed)
    monkeypatch.setattr(
        media, "resolve_model", lambda _, name: media.ModelSpec(name or "pixels", "1")
    )
    return model
