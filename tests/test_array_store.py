import numpy as np
import pytest

from farsighted.array_store import load_arrays, save_arrays
from farsighted.errors import DamagedError

ARRAYS = {
    "codes": np.arange(600, dtype=np.int8).reshape(20, 30).T,
    "none": np.empty((0, 4)),
    "mask": np.array([True, False]),
}


def test_round_trip_replaces_the_last_save(tmp_path):
    save_arrays(tmp_path, {"old": np.ones(3)}, {})
    mapped = load_arrays(tmp_path)[0]["old"]
    save_arrays(tmp_path, ARRAYS, {"seed": 7})
    arrays, facts = load_arrays(tmp_path)
    assert facts == {"seed": 7}
    np.testing.assert_equal(arrays, ARRAYS)
    assert mapped.tolist() == [1, 1, 1]


def test_no_flipped_byte_changes_what_is_loaded(tmp_path):
    save_arrays(tmp_path, ARRAYS, {"seed": 7})
    for file in [tmp_path / "manifest.json", *tmp_path.glob("codes*")]:
        sound = file.read_bytes()
        for place in range(0, len(sound), 7):
            file.write_bytes(sound[:place] + bytes([sound[place] ^ 1]) + sound[place + 1 :])
            try:
                arrays, facts = load_arrays(tmp_path)
            except DamagedError:
                continue
            np.testing.assert_equal((arrays, facts), (ARRAYS, {"seed": 7}))
        file.write_bytes(sound)


def test_nothing_saved_is_damage(tmp_path):
    with pytest.raises(DamagedError, match="save it again"):
        load_arrays(tmp_path)
