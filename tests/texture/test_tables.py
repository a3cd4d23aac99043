"""Which columns of a table are recognised as the default descriptor's, and which are offered."""

import json
from pathlib import Path

import numpy as np
import pytest

from boolmodel import MinkowskiCurves, TableClassifier, sample_textures
from boolmodel.table import Table
from boolmodel.texture.descriptor import PerChannel
from boolmodel.texture.tables import declared, offered

DESCRIPTOR = MinkowskiCurves()
IMAGES = sample_textures(2, size=32)[0]
EVERY = DESCRIPTOR.features_by_name()
LIVE = [name for name, feature in EVERY.items() if not feature.superseded]
RELEASED = Path(__file__).parents[1] / "files" / "released" / "version1-tree.json"
VERSION_1 = json.loads(RELEASED.read_text())["columns"]


def from_a_file(names, descriptor=DESCRIPTOR, images=IMAGES):
    """A table that holds names, but no declarations."""
    return Table.numeric(descriptor.transform(images, features=names), names)


def for_whole_grey_images(names):
    return [name for name in names if EVERY[name].needs <= {"brightness"}]


@pytest.mark.parametrize("names", [LIVE, list(EVERY)], ids=["today", "0.2.0"])
def test_a_whole_table_is_offered_as_its_images_would_be(names):
    table = offered(from_a_file(names))
    assert table.names == for_whole_grey_images(LIVE)
    assert [a.feature for a in table.attributes] == [EVERY[name] for name in table.names]


def test_a_table_of_version_1_keeps_its_superseded_columns():
    table = offered(from_a_file(VERSION_1))
    assert table.names == for_whole_grey_images(VERSION_1)
    assert [a.feature.confounder for a in table.attributes] == [
        EVERY[name].confounder for name in table.names
    ]


def test_each_channel_is_recognised():
    descriptor = PerChannel(DESCRIPTOR, [0, "GFP"])
    features = descriptor.features_by_name()
    table = from_a_file(list(features), descriptor, [np.dstack(IMAGES[:2])])
    assert [a.feature for a in declared(table).attributes] == list(features.values())
    own = for_whole_grey_images(LIVE)
    assert offered(table).names == [start + n for start in ("ch0_", "GFP_") for n in own]


def test_no_column_is_recognised_in_part_of_a_table():
    table = from_a_file(LIVE[1:])
    assert not any(a.feature for a in declared(table).attributes)
    assert offered(table).names == table.names


def test_a_users_columns_beside_ours_stay_their_own():
    own = ["glcm_contrast1", "my_shape_area"]
    values = np.hstack([from_a_file(LIVE).values, np.ones((len(IMAGES), 2))])
    table = offered(Table.numeric(values, LIVE + own))
    assert [a.name for a in table.attributes if a.feature is None] == own


@pytest.mark.parametrize("name", ["glcm_contrast1", "absolute_grey50", "shape_area", "contrast4"])
def test_renaming_a_column_does_not_change_the_model(name):
    labels, groups = np.arange(120) // 6 % 2, np.arange(120) % 6
    values = labels[:, None] + np.random.default_rng(0).normal(size=(120, 2)) * [0.8, 0.3]
    tables = [Table.numeric(values, [first, "other"]) for first in (name, "plain")]
    found = [
        TableClassifier("linear").fit(t, labels, groups=groups).predict_proba(t) for t in tables
    ]
    assert np.array_equal(*found)
