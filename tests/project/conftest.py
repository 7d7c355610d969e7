import csv
import io
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from farsighted import Project, media
from farsighted.errors import InputError, UnreadableError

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
    """Stands in for the embedding process, and notes what each model was asked to embed.

    A picture's vector is its pixels and a text's is random, turned differently by each model.
    """

    def __init__(self):
        self.seen_by = defaultdict(list)
        self.seen = self.seen_by["pixels"]
        self.defaults = ["pixels"]
        self.to_download = {"absent"}
        self.decoded = []
        self.stop_after = None

    def embed(self, items, models, cluster=None, encoding=None):
        for position, item in enumerate(items):
            if sum(map(len, self.seen_by.values())) == self.stop_after:
                raise KeyboardInterrupt
            for model in models:
                if model.name == "broken":
                    raise InputError("cannot load the model broken")
                if model.name != media.WORDS:
                    self.seen_by[model.name].append(item.text or Path(item.path).name)
            if models:
                self.decoded.append(item.text or Path(item.path).name)
            try:
                fingerprint = media.fingerprint(item, encoding)
            except UnreadableError:
                yield media.failed_batch([(position, "not a picture")])
                continue
            vectors = tuple(self.vector(item, model.name, encoding) for model in models)
            hashes = [media.content_hash(item.path) if item.path else "0"]
            yield media.Embedded(
                np.array([position]), vectors, np.array([3.0]), hashes, [], [fingerprint]
            )

    def vector(self, item, name="pixels", encoding=None):
        if item.kind == "text":
            text = media.read_text(item, encoding)
            if name == media.WORDS:
                return media.count_words([text])
            values = np.random.default_rng(list(text.encode())).normal(size=192)
        else:
            picture = media.thumbnail(item, 8) if item.kind == "video" else None
            with Image.open(io.BytesIO(picture) if picture else item.path) as image:
                values = np.asarray(image.convert("RGB").resize((8, 8)), float).ravel() - 127.5
        return np.roll(values, len(name) - len("pixels"))[None].astype(np.float32)

    def resolve(self, kind, name, revision=None, announce=None):
        if name == "absent":
            raise InputError("the model absent cannot be downloaded")
        return media.ModelSpec(name, "1", media.PREPROCESSING)


@pytest.fixture
def model(monkeypatch):
    model = PixelModel()

    def run(embedder, task, items):
        return media.join_batches(list(model.embed(items, task.models, encoding=task.encoding)))

    monkeypatch.setattr(media, "embed", model.embed)
    monkeypatch.setattr(media.Embedder, "_run", run)
    monkeypatch.setattr(media, "resolve_model", model.resolve)
    monkeypatch.setattr(media, "is_downloaded", lambda kind, name: name not in model.to_download)
    monkeypatch.setattr(media, "default_models", lambda kind, texts=(): model.defaults)
    monkeypatch.setattr(media, "can_embed_phrases", lambda spec, kind: kind == "text")
    return model
