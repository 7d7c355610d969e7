"""A real cluster on loopback: a head without cores, and two workers with one each."""

import os
import secrets
import tempfile
import threading
import time
from functools import partial

import numpy as np
import pytest
from PIL import Image

from farsighted import ActiveLearner, HyperplaneIndex, SimilarityIndex
from farsighted.cluster import connect
from farsighted.cluster.connection import on_loopback
from farsighted.errors import InputError
from farsighted.media import Media, embed, resolve_model
from farsighted.media.batches import join_batches
from farsighted.simulation import Dataset, simulate

rng = np.random.default_rng(0)
y = rng.integers(3, size=10_000)
X = (rng.normal(size=(10_000, 64)) + 3 * np.eye(64)[y]).astype(np.float32)


class Nodes:
    def __init__(self):
        from ray.cluster_utils import Cluster

        self.ray = Cluster(enable_token_auth=True)
        self.add(num_cpus=0, _system_config={"health_check_period_ms": 800})

    def add(self, **settings):
        with on_loopback():
            self.ray.add_node(include_log_monitor=False, **settings)

    def kill_a_worker(self):
        self.ray.remove_node(next(iter(self.ray.worker_nodes)), allow_graceful=False)


@pytest.fixture(scope="module")
def joined():
    # Pytest's own folders have paths too long for Ray's sockets.
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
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


def test_embedding_matches_one_process_though_a_worker_dies(cluster, nodes, tmp_path):
    from transformers import Dinov2Config, Dinov2Model

    from farsighted.media.embedder import Embedder

    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    Dinov2Model(Dinov2Config(**shape)).save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text('{"size": {"shortest_edge": 56}}')
    model = resolve_model("image", str(tmp_path))
    files = [Media("image", str(tmp_path / f"{number}.png")) for number in range(7)]
    for file in files[1:]:
        Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype=np.uint8)).save(file.path)
    expected = Embedder(model, "image", threads=1)(files)

    batches = embed(files * 150, model, cluster)
    first = next(batches)
    nodes.kill_a_worker()
    found = join_batches([first, *batches])
    assert sorted(position for position, _ in found.failures) == list(range(0, 1050, 7))
    assert sorted(found.positions) == [position for position in range(1050) if position % 7]
    np.testing.assert_allclose(found.vectors, expected.vectors[found.positions % 7 - 1], atol=0.02)
    assert found.hashes == [expected.hashes[position % 7 - 1] for position in found.positions]
