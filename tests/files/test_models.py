import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boolmodel import (
    C45,
    Bagging,
    BoolmodelError,
    Combined,
    Haralick,
    RandomSet,
    TableClassifier,
    TextureClassifier,
    load,
    sample_textures,
    save,
)
from boolmodel.files import models
from boolmodel.files.models import model_from_record

IMAGES, LABELS = sample_textures(8, size=32)
RELEASED = Path(__file__).parent / "released"
MIXED = Combined([RandomSet(3, "none", value_range=(0, 255)), Haralick(4, distances=(1, 2))])


@pytest.mark.parametrize(
    "classifier",
    [
        TextureClassifier(),
        TextureClassifier(RandomSet(np.int64(4)), Bagging(trees=5), channel="green", page=2),
        TextureClassifier(MIXED, TableClassifier(C45(), preselect=20, outliers="missing")),
    ],
    ids=["default", "ensemble", "steps"],
)
def test_saving_and_loading_change_nothing(classifier, tmp_path):
    classifier.fit(IMAGES[::2], LABELS[::2]).save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert np.array_equal(loaded.predict_proba(IMAGES), classifier.predict_proba(IMAGES))
    assert loaded.to_record() == classifier.to_record()


def test_a_table_model_keeps_its_categories_and_numeric_classes(tmp_path):
    X, y = [["red", 1.0], ["red", 2.0], ["blue", 1.0], ["blue", None]] * 2, [7, 7, 3, 3] * 2
    save(TableClassifier(outliers="clip").fit(X, y), tmp_path / "model.json")
    assert load(tmp_path / "model.json").predict([["blue", 9], ["red", None]]).tolist() == [3, 7]


def test_a_bare_learner_can_be_saved(tmp_path):
    X, y = np.arange(8.0)[:, None], list("aaaabbbb")
    save(C45().fit(X, y), tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.predict(X).tolist() == list(loaded.classify(X).predicted) == y
    assert loaded.format_version_ == models.VERSION


def pattern(k):
    """A colour picture and a mask from arithmetic alone, which no library version can change."""
    y, x = np.mgrid[:48, :56]
    channels = [
        (x * x // (3 + k % 3) + y * (k + c) + x * y // 7 % (5 + 9 * (k % 3))) for c in range(3)
    ]
    return (np.dstack(channels) % 256).astype(np.uint8), (x - 27) ** 2 + (y - 23) ** 2 < 300 + k


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.json")), ids=lambda path: path.stem)
def test_released_models_still_open_and_measure_alike(path):
    """Never rewrite these files. If this fails, add a format version and a migration."""
    model, expected = load(path), np.load(path.with_suffix(".npz"))
    images, masks = zip(*map(pattern, range(3)), strict=True)
    assert np.allclose(model.features(images, masks).values, expected["features"], rtol=1e-9)
    probabilities = model.model_.predict_proba(expected["features"])
    assert np.allclose(probabilities, expected["probabilities"], rtol=0, atol=1e-6)


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.json")), ids=lambda path: path.stem)
def test_a_released_model_keeps_its_version_when_it_is_saved_again(path, tmp_path):
    model, version = load(path), json.loads(path.read_text())["version"]
    save(model, tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text())["version"] == version
    again = load(tmp_path / "again.json")
    assert again.model_.format_version_ == model.model_.format_version_ == version
    assert again.to_record() == model.to_record()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "not a model"),
        (b'{"format":\n"boolmodel",\n?', "line 3"),
        (b"\x80\x04pickle", "not a model"),
        (b"[" * 200_000, "not a model"),
        (b'{"name": "a package"}', "not a model"),
        (b'{"format": "boolmodel", "version": 99}', "version 99.*upgrade"),
        (b'{"format": "boolmodel", "version": true}', "version True"),
        (b'{"format": "boolmodel", "version": 1}', "damaged: 'learner' is missing"),
    ],
    ids=range(8),
)
def test_other_files_are_refused_by_name(text, message, tmp_path):
    (tmp_path / "m.json").write_bytes(text)
    with pytest.raises(BoolmodelError, match=f"m.json.*{message}"):
        load(tmp_path / "m.json")


def test_an_oversized_file_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(models, "MAX_BYTES", 3)
    (tmp_path / "m.json").write_text("[1, 2]")
    with pytest.raises(BoolmodelError, match="larger than a model may be"):
        load(tmp_path / "m.json")


def places(node):
    """Every container of a record with each of its keys; of a list, the first two."""
    keys = (
        node if isinstance(node, dict) else range(len(node))[:2] if isinstance(node, list) else ()
    )
    for key in keys:
        yield node, key
        yield from places(node[key])


SOUND = json.dumps(
    {"format": "boolmodel", "version": 2}
    | TextureClassifier(MIXED, TableClassifier(outliers="clip")).fit(IMAGES, LABELS).to_record()
)
ANYTHING = st.recursive(
    st.sampled_from(
        [None, True, 0, -1, 2, 10**400, 0.5, 1e308, np.nan, "", "x", "tree", "haralick"]
    ),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
)


@settings(max_examples=500)
@pytest.mark.filterwarnings("ignore::boolmodel.errors.Note")
@given(st.integers(0, 10**6), ANYTHING, st.booleans())
def test_damage_gives_only_our_error(where, value, remove):
    record = json.loads(SOUND)
    spots = list(places(record))
    node, key = spots[where % len(spots)]
    node[key] = value
    if remove:
        del node[key]
    try:
        model = model_from_record(record)
        rows = IMAGES[:1] if hasattr(model, "model_") else np.ones((1, len(model.columns_)))
        probabilities = model.predict_proba(rows)
    except BoolmodelError:
        return
    assert probabilities.sum() == pytest.approx(1)
