import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from farsighted import HyperplaneIndex, SimilarityIndex, hashing
from farsighted.array_store import load_arrays, save_arrays
from farsighted.cluster import ThisMachine
from farsighted.errors import DamagedError, InputError
from farsighted.similarity.itml import ITML


class ThreeShards(ThisMachine):
    def split(self, n_rows):
        return [slice(n_rows * part // 3, n_rows * (part + 1) // 3) for part in range(3)]


@pytest.fixture(scope="module")
def X(clusters):
    return clusters(4000, 16)


def ask(index, X, **budget):
    extra = (0.1,) if isinstance(index, HyperplaneIndex) else ()
    return index.search(X[:12], *extra, k=5, **budget)


@pytest.mark.parametrize(
    "make",
    [
        lambda X: SimilarityIndex(),
        lambda X: SimilarityIndex(ITML(n_pairs=50).fit(X, X[:, 3] > 0), method="lsh"),
        lambda X: SimilarityIndex("rbf", method=hashing.KernelHash(n_samples=30)),
        lambda X: SimilarityIndex(method=hashing.SortedPermutations(epsilon=5)),
        lambda X: HyperplaneIndex(),
        lambda X: HyperplaneIndex(
            method=hashing.HashTables(hashing.HHash(random_state=None), 4, 5)
        ),
        lambda X: HyperplaneIndex(method="bilinear", random_state=None, cluster=ThreeShards()),
    ],
)
def test_saving_and_loading_changes_no_answer(X, tmp_path, make):
    index = make(X).fit(X).add(X[:50] + 1)
    index.save(tmp_path)
    loaded = type(index).load(tmp_path)
    assert len(loaded) == len(X) + 50
    assert np.array_equal(ask(loaded, X, candidates=30), ask(index, X, candidates=30))


def test_rows_added_in_any_steps_are_all_found(X, recall):
    index, buffer = SimilarityIndex("euclidean"), np.empty_like(X)
    index.add(X[:1])
    for start, stop in [(1, 2), (2, 3), (3, 40), (40, 3500), (3500, 3990), (3990, 4000)]:
        buffer[: stop - start] = X[start:stop]
        assert len(index.add(buffer[: stop - start])) == stop
    assert (index.search(X[::9], k=1, recall=1)[1].ravel() == np.arange(0, 4000, 9)).all()
    assert recall(index.search(X[::-40])[1], cdist(X[::-40], X)) >= 0.93


@pytest.mark.parametrize("kind", [SimilarityIndex, HyperplaneIndex])
@pytest.mark.parametrize("n_rows", [2, 900])
def test_shards_agree_with_one_machine(X, kind, n_rows):
    sharded, whole = kind(cluster=ThreeShards()).fit(X[:n_rows]), kind().fit(X[:n_rows])
    for exclude in [None, range(n_rows // 2), np.arange(n_rows) % 2 == 0]:
        assert np.array_equal(ask(sharded, X, exclude=exclude), ask(whole, X, exclude=exclude))


def test_loading_takes_in_new_rows_and_saving_writes_only_those(X, tmp_path):
    SimilarityIndex().fit(X[:3500]).save(tmp_path, vectors=False)
    first_files = set(tmp_path.glob("part-*/*.npy"))
    same = SimilarityIndex.load(tmp_path, X[:3500])
    same.search(X[:3], k=20)
    assert not same.changed

    for n_rows in (3600, 4000):
        grown = SimilarityIndex.load(tmp_path, X[:n_rows])
        assert grown.changed
        assert grown.search(X[n_rows - 1], k=1)[1] == [n_rows - 1]
        grown.save(tmp_path, vectors=False)
        assert not grown.changed
    assert first_files < set(tmp_path.glob("part-*/*.npy"))
    assert len(list(tmp_path.glob("part-*"))) == 2


def test_new_tuning_is_saved(X, recall, tmp_path):
    index = SimilarityIndex(method="lsh").fit(X[:1000])
    index.save(tmp_path)
    assert recall(index.search(X[-100:], recall=0.9)[1], cdist(X[-100:], X[:1000], "cosine")) > 0.88
    assert index.changed
    index.save(tmp_path)
    loaded = SimilarityIndex.load(tmp_path)
    loaded.search(X[:5], recall=0.8)
    assert not loaded.changed


def test_damage_to_any_file_is_noticed_and_saving_again_mends_it(X, tmp_path):
    index = HyperplaneIndex().fit(X)
    index.save(tmp_path)
    for pattern in ["manifest.json", "*/manifest.json", "*/lines*", "*/vectors*"]:
        file = next(tmp_path.glob(pattern))
        content = bytearray(file.read_bytes())
        content[len(content) // 2] ^= 1
        file.unlink()
        file.write_bytes(content)
        with pytest.raises(DamagedError):
            HyperplaneIndex.load(tmp_path)
        index.save(tmp_path)
        assert len(HyperplaneIndex.load(tmp_path)) == len(X)


def test_loading_refuses_the_wrong_vectors_or_kind(X, tmp_path):
    SimilarityIndex().fit(X[:100]).save(tmp_path, vectors=False)
    for wrong in (X[:99], X[1:101]):
        with pytest.raises(DamagedError, match="build and save it again"):
            SimilarityIndex.load(tmp_path, wrong)
    with pytest.raises(DamagedError, match="no HyperplaneIndex"):
        HyperplaneIndex.load(tmp_path, X)
    with pytest.raises(InputError, match="without its vectors"):
        SimilarityIndex.load(tmp_path)


def test_a_kernel_function_and_its_items_are_given_again(tmp_path):
    def same_letters(a, b):
        return float(len(set(a) & set(b)))

    words = ["otter", "stoat", "heron"]
    index = SimilarityIndex(same_letters).fit(words)
    with pytest.raises(InputError, match="vectors=False"):
        index.save(tmp_path)
    index.save(tmp_path, vectors=False)
    with pytest.raises(InputError, match="pass it to load"):
        SimilarityIndex.load(tmp_path, words)
    loaded = SimilarityIndex.load(tmp_path, words, metric=same_letters)
    assert loaded.search(["toast"], k=1)[1] == [[1]]


def test_an_index_with_the_first_releases_codes_is_built_again(X, tmp_path):
    index = SimilarityIndex().fit(X)
    index.save(tmp_path)
    for part in tmp_path.glob("part-*"):
        arrays, facts = load_arrays(part)
        if "lines" in arrays:
            old = {name: np.array(arrays[name]) for name in ("terms", "mean", "projection")}
            save_arrays(part, old | {"faiss": np.zeros(9, np.uint8)}, facts)
    loaded = SimilarityIndex.load(tmp_path)
    np.testing.assert_array_equal(ask(loaded, X)[1], ask(index, X)[1])
    assert loaded.changed
    loaded.save(tmp_path)
    assert not SimilarityIndex.load(tmp_path).changed


def test_a_command_can_search_without_the_slow_imports(X, tmp_path):
    SimilarityIndex().fit(X).save(tmp_path)
    script = """
import sys
from farsighted.search import SimilarityIndex, methods
methods.SMALL_POOL = 3000
index = SimilarityIndex.load(sys.argv[1])
index.search([1] * 16, recall=1)
SimilarityIndex().fit([[1, 2]]).search([1, 2])
assert not {"numba", "sklearn", "scipy"} & set(sys.modules)
index.search([1] * 16), index.search([1] * 16, seconds=0.01)
assert "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
