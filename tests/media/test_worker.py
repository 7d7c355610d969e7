"""The child process and its supervision, around a stand-in for the model."""

import os
import signal
import subprocess
import sys

import pytest
from filelock import FileLock

from farsighted.errors import FarsightedError
from farsighted.media import Embedder, Media, embed, supervision
from farsighted.media.batches import join_batches

WORKER = """
import os, signal, sys, time, types
from concurrent.futures import ThreadPoolExecutor
import filelock, numpy as np
from farsighted.media import Embedded

class Pipeline:
    def __init__(self, watch):
        self.watch, self.pool = watch, ThreadPoolExecutor(3)
        self.alive = filelock.FileLock(os.environ["ALIVE"])
        self.alive.acquire()

    def submit(self, task, items):
        return [self.pool.submit(self.embed, *pair) for pair in items.items()]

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
        vectors = (np.float32([[position, os.getpid()]]),)
        return Embedded(np.array([position]), vectors, np.ones(1), ["h"], [], [b"f"])

sys.modules["farsighted.media.pipeline"] = types.SimpleNamespace(Pipeline=Pipeline)
from farsighted.media import worker
worker.main()
"""


@pytest.fixture
def alive(monkeypatch, tmp_path):
    monkeypatch.setattr(supervision, "_WORKER", [sys.executable, "-c", WORKER])
    monkeypatch.setattr(supervision, "_REQUEST_ITEMS", 4)
    monkeypatch.setattr(supervision, "_QUEUED_ITEMS", 8)
    monkeypatch.setenv("ALIVE", str(tmp_path / "alive"))
    return FileLock(tmp_path / "alive")


def images(*paths):
    return [Media("image", path) for path in paths]


def test_a_crashing_decoder_costs_only_its_file(alive):
    items = images(*("crash" if position in (7, 8, 29) else "fine" for position in range(30)))
    batch = join_batches(list(embed(items, [])))
    assert sorted(batch.failures) == [(position, "its decoder crashed") for position in (7, 8, 29)]
    assert sorted(batch.positions) == sorted(set(range(30)) - {7, 8, 29})
    assert batch.vectors[0][:, 0].tolist() == batch.positions.tolist()


@pytest.mark.parametrize(
    ("path", "cause"), [("bad model", "status 3: out of luck"), ("error", "CUDA out of memory")]
)
def test_a_failing_model_is_reported_and_no_file_is_blamed(alive, path, cause):
    with pytest.raises(FarsightedError, match=cause):
        list(embed(images(path), []))


def test_an_embedder_keeps_its_process_and_replaces_a_dead_one(alive):
    def process(*paths):
        batch = embedder.embed(images(*paths), [])
        assert batch.vectors[0][:, 0].tolist() == list(range(len(paths)))
        return int(batch.vectors[0][0, 1])

    with Embedder("image") as embedder:
        first = process(*["fine"] * 20)
        assert process("fine") == first
        with pytest.raises(FarsightedError, match="out of memory"):
            process("error", "fine", "fine")
        second = process("fine")
        os.kill(second, signal.SIGKILL)
        os.waitid(os.P_PID, second, os.WEXITED | os.WNOWAIT)
        assert process("fine") not in (first, second)
    with alive.acquire(timeout=0):
        assert alive.is_locked


def test_the_worker_ends_when_the_caller_stops_early(alive):
    batches = embed(images("fine", "slow"), [])
    next(batches)
    batches.close()
    with alive.acquire(timeout=0) as lock:
        assert lock.is_locked


def test_the_worker_dies_with_its_parent(alive):
    script = f"""
import os, signal, sys
from farsighted.media import Media, embed, supervision
supervision._WORKER = [sys.executable, "-c", {WORKER!r}]
for batch in embed([Media("image", "fine"), Media("image", "slow")], []):
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    with alive.acquire(timeout=200) as lock:
        assert lock.is_locked
