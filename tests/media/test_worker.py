"""The child process and its supervision, around a stand-in for the model."""

import subprocess
import sys

import pytest
from filelock import FileLock

from farsighted.errors import FarsightedError
from farsighted.media import Media, ModelSpec, embed, embedding
from farsighted.media.batches import join_batches

WORKER = """
import os, signal, sys, time, types
from concurrent.futures import ThreadPoolExecutor
import filelock, numpy as np
from farsighted.media import Embedded, worker

class Embedder:
    def __init__(self, model, kind, watch):
        self.watch, self.pool = watch, ThreadPoolExecutor(3)
        self.alive = filelock.FileLock(model.name)
        self.alive.acquire()

    def submit(self, items, positions):
        return [self.pool.submit(self.embed, *pair) for pair in zip(positions, items)]

    def embed(self, position, item):
        print("a library's chatter", flush=True)
        if item.path == "bad model":
            print("out of luck", file=sys.stderr, flush=True)
            os._exit(3)
        if item.path == "error":
            raise RuntimeError("CUDA out of memory")
        with self.watch(position):
            time.sleep(600 if item.path == "slow" else 0.002)
            if item.path == "crash":
                os.kill(os.getpid(), signal.SIGKILL)
        return Embedded(np.array([position]), np.float32([[position, 1]]), np.ones(1), ["h"], [])

sys.modules["farsighted.media.embedder"] = types.SimpleNamespace(Embedder=Embedder)
worker.main()
"""


@pytest.fixture
def model(monkeypatch, tmp_path):
    monkeypatch.setattr(embedding, "_WORKER", [sys.executable, "-c", WORKER])
    monkeypatch.setattr(embedding, "_REQUEST_ITEMS", 4)
    monkeypatch.setattr(embedding, "_QUEUED_ITEMS", 8)
    return ModelSpec(str(tmp_path / "alive"), "")


def images(*paths):
    return [Media("image", path) for path in paths]


def test_a_crashing_decoder_costs_only_its_file(model):
    items = images(*("crash" if position in (7, 8, 29) else "fine" for position in range(30)))
    batch = join_batches(list(embed(items, model)))
    assert sorted(batch.failures) == [(position, "its decoder crashed") for position in (7, 8, 29)]
    assert sorted(batch.positions) == sorted(set(range(30)) - {7, 8, 29})
    assert batch.vectors[:, 0].tolist() == batch.positions.tolist()


@pytest.mark.parametrize(
    ("path", "cause"), [("bad model", "status 3: out of luck"), ("error", "CUDA out of memory")]
)
def test_a_failing_model_is_reported_and_no_file_is_blamed(model, path, cause):
    with pytest.raises(FarsightedError, match=cause):
        list(embed(images(path), model))


def test_the_worker_ends_when_the_caller_stops_early(model):
    batches = embed(images("fine", "slow"), model)
    next(batches)
    batches.close()
    with FileLock(model.name).acquire(timeout=0) as lock:
        assert lock.is_locked


def test_the_worker_dies_with_its_parent(model):
    script = f"""
import os, signal, sys
from farsighted.media import Media, ModelSpec, embed, embedding
embedding._WORKER = [sys.executable, "-c", {WORKER!r}]
for batch in embed([Media("image", "fine"), Media("image", "slow")], {model!r}):
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    with FileLock(model.name).acquire(timeout=200) as lock:
        assert lock.is_locked
