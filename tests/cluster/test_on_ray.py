"""A real cluster on loopback: a head without cores, and two workers with one each."""

import os
import pickle
import secrets
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from farsighted import ActiveLearner, HyperplaneIndex, SimilarityIndex
from farsighted.cluster import connect
from farsighted.cluster.connection import on_loopback
from farsighted.errors import InputError
from farsighted.media import Media, embed
from farsighted.media.batches import join_batches
from farsighted.models import constants
from farsighted.pool.views import PartialView
from farsighted.simulation import Dataset, simulate

rng = np.random.default_rng(0)
y = rng.integers(3, size=10_000)
X = (rng.normal(size=(10_000, 64)) + 3 * np.eye(64)[y]).astype(np.float32)

# Put into every worker, since loading PyTorch in each would take most of a minute.
STAND_IN_MODEL = """
import contextlib, os, signal, sys, time, types
from concurrent.futures import ThreadPoolExecutor

class Pipeline:
    def __init__(self, threads=1, watch=contextlib.nullcontext):
        self.watch, self.pool = watch, ThreadPoolExecutor(1)

    def submit(self, task, items):
        return [self.pool.submit(self.embed, *pair) for pair in items.items()]

    def embed(self, position, item):
        import numpy as np
        from farsighted.media import Embedded
        with self.watch(position):
            time.sleep(0.01)
            if item.path == "crash":
                os.kill(os.getpid(), signal.SIGKILL)
        vectors = (np.float32([[item.path, 1]]),)
        return Embedded(np.array([position]), vectors, np.ones(1), ["h"], [], [b""])

sys.modules["farsighted.media.pipeline"] = types.SimpleNamespace(Pipeline=Pipeline)
"""


class Nodes:
    def __init__(self):
        from ray.cluster_utils import Cluster

        self.ray = Cluster(enable_token_auth=True)
        self.started = []
        # Time for a node to start on a busy machine; after that, its death is noticed quickly.
        checks = {"health_check_initial_delay_ms": 20_000, "health_check_period_ms": 400}
        self.add(num_cpus=0, _system_config=checks)

    def add(self, **settings):
        with on_loopback():
            self.started.append(self.ray.add_node(include_log_monitor=False, **settings))

    def kill_a_worker(self):
        self.ray.remove_node(self.started.pop(1), allow_graceful=False)


@pytest.fixture(scope="module")
def joined():
    # Pytest's own folders have paths too long for Ray's sockets.
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        Path(folder, "sitecustomize.py").write_text(STAND_IN_MODEL)
        patch.setenv("PYTHONPATH", folder, prepend=os.pathsep)
        nodes = Nodes()
        try:
            nodes.add()
            with connect(nodes.ray.address) as cluster:
                yield nodes, cluster
        finally:
            nodes.ray.shutdown()


@pytest.fixture
def nodes(joined):
    while len(joined[0].ray.worker_nodes) < 2:
        joined[0].add()
    return joined[0]


@pytest.fixture
def cluster(joined, nodes):
    return joined[1]


@pytest.fixture
def mapped(tmp_path):
    np.save(tmp_path / "X.npy", X)
    return np.load(tmp_path / "X.npy", mmap_mode="r")


def test_files_travel_by_name_and_other_arrays_by_value(cluster, mapped):
    def describe(held):
        return getattr(held["rows"].base, "filename", None), float(held["rows"].sum())

    jobs = [({"rows": mapped[100:]},), ({"rows": X[100:]},)]
    total = pytest.approx(X[100:].sum())
    assert list(cluster.map(describe, jobs)) == [(str(mapped.filename), total), (None, total)]
    mapped.filename.unlink()
    assert list(cluster.map(describe, jobs[:1])) == [(None, total)]


def test_a_refilled_array_is_sent_again(cluster):
    def refilled(buffer):
        for value in (1, 2, 1):
            buffer[:] = value
            yield (buffer,)

    assert list(cluster.map(np.max, refilled(np.empty(200_000)))) == [1, 2, 1]


def test_errors_keep_their_type_and_their_one_line(cluster):
    def refuse():
        raise InputError("no such thing")

    with pytest.raises(InputError, match=r"^no such thing$"):
        list(cluster.map(refuse, [()]))


def test_a_simulation_matches_one_process(cluster):
    run = partial(simulate, Dataset(X[:200], y[:200]), ["random", "myopic"], rounds=3, seeds=2)
    there, here = run(cluster=cluster), run(jobs=1)
    for name in here.runs:
        np.testing.assert_allclose(there.curve(name), here.curve(name))


def test_views_are_predicted_on_shards_as_in_one_process(cluster, mapped, monkeypatch):
    monkeypatch.setattr(constants, "SCREENED_POOL", 5000)
    some = PartialView(X[::10], np.where(np.arange(len(X)) % 10, -1, np.arange(len(X)) // 10))
    views = {"mapped": mapped, "words": sparse.csr_array(X > 1), "some": some}
    here, there = (
        ActiveLearner(views, random_state=0, cluster=where).teach(range(30), y[:30])
        for where in (None, cluster)
    )
    assert set(there.select(10).indices) == set(here.select(10).indices)
    assert (there.predict_rows()[0] == here.predict_rows()[0]).mean() > 0.999
    assert len(pickle.loads(pickle.dumps(there)).predict_rows([0, 1])[0]) == 2


def test_shards_match_one_process_before_and_after_a_worker_dies(cluster, nodes, mapped):
    def build(cluster):
        learner = ActiveLearner(mapped, strategy="myopic", random_state=0, cluster=cluster)
        learner.teach(range(30), y[:30])
        similar = SimilarityIndex(cluster=cluster).fit(X)
        hyperplane = HyperplaneIndex(cluster=cluster).fit(mapped)
        return lambda: [
            learner.select(10).indices,
            learner.predict_rows()[0],
            similar.search(X[:5], k=10, recall=1)[1],
            hyperplane.search(X[0], 0.5, k=10, recall=1)[1],
        ]

    assert cluster.split(len(X)) == [slice(0, 5000), slice(5000, 10_000)]
    expected, answers = build(None)(), build(cluster)
    np.testing.assert_equal(answers(), expected)
    nodes.kill_a_worker()
    np.testing.assert_equal(answers(), expected)


def test_jobs_lost_with_a_worker_are_run_again(cluster, nodes, tmp_path):
    def job(number):
        (tmp_path / f"{number}-{os.getpid()}").touch()
        while not (tmp_path / "go").exists():
            time.sleep(0.01)
        return number

    def kill_when_both_are_busy():
        while len(list(tmp_path.iterdir())) < 2:
            time.sleep(0.01)
        nodes.kill_a_worker()
        time.sleep(1.5)  # A worker process outlives its node by a moment.
        (tmp_path / "go").touch()

    threading.Thread(target=kill_when_both_are_busy, daemon=True).start()
    assert list(cluster.map(job, [(number,) for number in range(5)])) == list(range(5))
    assert len(list(tmp_path.glob("*-*"))) > 5


def test_embedding_carries_on_where_ray_data_gave_up(cluster, monkeypatch):
    from ray.exceptions import RayActorError

    from farsighted.media import ray_embedding

    from_actors, asked = ray_embedding._from_actors, []

    def failing_once(items, positions, task):
        asked.append(len(positions))
        yield from from_actors(items, positions[:40], task)
        if len(asked) == 1:
            raise RayActorError

    monkeypatch.setattr(ray_embedding, "_from_actors", failing_once)
    items = [Media("image", str(n)) for n in range(70)]
    found = join_batches(list(embed(items, [], cluster)))
    assert (asked, sorted(found.positions)) == ([70, 30], list(range(70)))
    np.testing.assert_array_equal(found.vectors[0][:, 0], found.positions)


def test_embedding_loses_nothing_to_a_dead_worker_or_a_crashing_decoder(cluster, nodes):
    items = [Media("image", "crash" if n == 150 else str(n)) for n in range(300)]
    batches = embed(items, [], cluster)
    first = next(batches)
    nodes.kill_a_worker()
    found = join_batches([first, *batches])
    assert found.failures == [(150, "its decoder crashed")]
    assert sorted(found.positions) == [*range(150), *range(151, 300)]
    np.testing.assert_array_equal(found.vectors[0][:, 0], found.positions)
