import numpy as np
import pytest

from farsighted.cluster.mapped import MappedArray

VALUES = np.arange(600, dtype=np.float16).reshape(100, 6)


@pytest.fixture
def file(tmp_path):
    np.save(tmp_path / "X.npy", VALUES)
    return tmp_path / "X.npy"


@pytest.mark.parametrize("view", [np.s_[:], np.s_[40:70], np.s_[::-3, 1:4], np.s_[7]])
@pytest.mark.parametrize("wrap", [np.asarray, np.asanyarray])
def test_any_view_of_a_file_is_found_again(file, view, wrap):
    mapped = MappedArray.of(wrap(np.load(file, mmap_mode="r"))[view])
    assert mapped.is_here()
    np.testing.assert_array_equal(mapped.open(), VALUES[view])


def test_arrays_that_live_in_memory_have_no_file(file):
    copies = [VALUES, np.load(file, mmap_mode="r").copy(), np.load(file, mmap_mode="c")]
    assert [MappedArray.of(array) for array in copies] == [None] * 3


@pytest.mark.parametrize("other", [VALUES + 1, VALUES[:3]])
def test_another_file_at_the_same_path_is_not_taken_for_it(file, other):
    array = np.load(file, mmap_mode="r")
    np.save(file.with_name("new.npy"), other)
    file.with_name("new.npy").replace(file)
    assert not MappedArray.of(array).is_here()
