import numpy as np
import pytest

from boolmodel.core.records import Numbers, Texts, read
from boolmodel.errors import BoolmodelError

SCHEMA = {
    "kind": str,
    "names": Texts("p"),
    "means": Numbers((None, "p"), nulls=True),
    "counts": Numbers((2,), 0, 9, int),
    "limit": Numbers((), 1, 5),
}
SOUND = {"kind": "k", "names": ["a", "b"], "means": [[1, None]], "counts": [0, 9], "limit": 2}


def test_a_sound_record_is_read():
    found = read(SOUND | {"other": 1}, **SCHEMA)
    assert np.array_equal(found.pop("means"), [[1, np.nan]], equal_nan=True)
    assert repr(found.pop("counts").tolist()) == "[0, 9]"
    assert repr(found) == "{'kind': 'k', 'names': ['a', 'b'], 'limit': 2.0}"
    assert read(SOUND | {"means": []}, **SCHEMA)["means"].shape == (0, 2)


@pytest.mark.parametrize(
    ("key", "values"),
    [
        ("kind", [1, None]),
        ("names", ["ab", ["a", 1]]),
        ("means", [[1, 2], [[1]], [[1, 2], [3]], [[1, "2"]], [[1, np.inf]], [[1, 10**400]]]),
        ("counts", [[0], [0, 10], [0, 1.0], [0, True], [0, None], [[0], [1]]]),
        ("limit", [0.5, [2], np.nan]),
    ],
)
def test_damage_is_refused_and_its_key_is_named(key, values):
    without = {other: value for other, value in SOUND.items() if other != key}
    for record in [without, *(SOUND | {key: value} for value in values)]:
        with pytest.raises(BoolmodelError, match=f"damaged: '{key}'"):
            read(record, **SCHEMA)
