"""What holds for every descriptor."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boolmodel import (
    C45,
    BoolmodelError,
    Combined,
    Haralick,
    MinkowskiCurves,
    RandomSet,
    sample_textures,
)
from boolmodel.geometry import blocks
from boolmodel.texture.descriptor import Descriptor, Feature, PerChannel
from tests.texture.pictures import masked_images, turns_and_flips

INSIDE_ONLY = [
    RandomSet(features="all"),
    RandomSet(5, "equalize", connectivity=4, smooth=1.5),
    Haralick(),
    Haralick(8, "equalize", "merged", distances=[1, 3]),
]
EVERY = [*INSIDE_ONLY, MinkowskiCurves()]
every = pytest.mark.parametrize("descriptor", EVERY, ids=repr)
IMAGES, LABELS = sample_textures(6, size=40)
IMAGE = IMAGES[0]
DISC = np.hypot(*np.mgrid[-20:20, -17:23]) < 14


@every
@settings(max_examples=6)
@given(st.lists(masked_images(side=20), min_size=1, max_size=5))
def test_a_batch_equals_one_by_one(descriptor, pictures):
    images, masks = map(list, zip(*pictures, strict=True))
    images += [IMAGE.astype(np.float32), np.dstack([IMAGE, IMAGES[1], IMAGES[2]])]
    masks += [None, DISC]
    alone = [descriptor.transform([i], [m])[0] for i, m in zip(images, masks, strict=True)]
    table = descriptor.transform(images, masks)
    assert np.array_equal(table, alone)
    assert np.isfinite(table).all()


@every
@settings(max_examples=10)
@given(masked_images(side=30))
def test_flips_and_quarter_turns_change_nothing(descriptor, picture):
    table = descriptor.transform(*map(turns_and_flips, picture))
    assert np.allclose(table, table[0], rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("descriptor", INSIDE_ONLY, ids=repr)
@given(masked_images(), st.integers(0, 99))
def test_pixels_outside_the_mask_do_not_matter(descriptor, picture, seed):
    image, mask = picture
    rewritten = np.where(mask, image, np.random.default_rng(seed).integers(0, 256, image.shape))
    first, second = descriptor.transform([image, rewritten.astype(np.uint8)], [mask, mask])
    assert np.array_equal(first, second)


@every
@pytest.mark.parametrize("image", [IMAGE, np.dstack(IMAGES[:3])], ids=["grey", "colour"])
def test_the_bit_depth_does_not_matter(descriptor, image):
    deep = image.astype(np.uint16) * 257
    table = descriptor.transform([image, deep, deep.astype(">u2"), image / 255], [DISC] * 4)
    assert np.allclose(table, table[0], rtol=1e-9, atol=1e-9)


@every
def test_pixels_that_are_not_finite_are_left_out(descriptor):
    broken = np.where(DISC, IMAGE / 255, np.nan)
    broken[0, 0] = np.inf
    hidden = np.ma.masked_array(IMAGE / 255, ~DISC)
    first, second = descriptor.transform([broken, hidden])
    assert np.array_equal(first, second)
    if descriptor in INSIDE_ONLY:
        assert np.array_equal(first, descriptor.transform([IMAGE / 255], [DISC])[0])


@every
def test_a_large_image_is_the_same_in_strips(descriptor, monkeypatch):
    image = np.dstack([np.vstack(IMAGES[k : k + 2]) for k in (0, 2, 4)])
    mask = np.vstack([DISC, ~DISC])
    whole = descriptor.transform([image], [mask])
    monkeypatch.setattr(blocks, "CACHE_PIXELS", 1)
    monkeypatch.setattr(blocks, "FEWEST_ROWS", 7)
    assert np.allclose(descriptor.transform([image], [mask]), whole, rtol=1e-12, atol=1e-12)


@every
def test_shapes_and_names_are_fixed(descriptor):
    names = descriptor.get_feature_names_out()
    assert len(set(names)) == len(names)
    assert descriptor.transform([]).shape == (0, len(names))
    table = descriptor.transform([np.zeros((1, 1)), np.full((9, 9), 7), np.eye(5, dtype=bool)])
    assert (table.shape, table.dtype) == ((3, len(names)), np.float64)
    assert np.isfinite(table).all()
    assert np.array_equal(descriptor.transform(np.array(IMAGES)), descriptor.transform(IMAGES))


@every
def test_an_executor_and_pickling_change_nothing(descriptor):
    with ThreadPoolExecutor(2) as pool:
        shared = pickle.loads(pickle.dumps(descriptor)).transform(IMAGES * 5, executor=pool)
    assert np.array_equal(shared, descriptor.transform(IMAGES * 5))


def test_combined_descriptors_stand_side_by_side():
    parts = [RandomSet(), MinkowskiCurves(), Haralick()]
    apart = np.hstack([part.transform(IMAGES, [DISC] * len(IMAGES)) for part in parts])
    assert np.array_equal(Combined(parts).transform(IMAGES, [DISC] * len(IMAGES)), apart)
    with pytest.raises(BoolmodelError, match="two descriptors give"):
        Combined([RandomSet(4), RandomSet(8)]).transform(IMAGES)


def test_all_bad_images_are_named_at_once():
    images = [IMAGE, IMAGE, IMAGE, np.full((4, 4), np.nan), "cell.png", np.zeros((4, 4, 5))]
    masks = [None, DISC[1:], DISC & False, None, None, None]
    with pytest.raises(BoolmodelError) as error:
        RandomSet().transform(images, masks)
    lines = str(error.value).splitlines()[1:]
    assert [line.split(":")[0].strip() for line in lines] == [f"image {k}" for k in range(1, 6)]


@pytest.mark.parametrize("shape", [(30, 30), (30, 30, 3)])
def test_one_image_is_never_taken_for_a_stack(shape):
    with pytest.raises(BoolmodelError, match=r"\[image\]"):
        RandomSet().transform(np.zeros(shape, np.uint8))


@pytest.mark.parametrize(
    "descriptor",
    [
        RandomSet(0),
        RandomSet(257),
        RandomSet(2.5),
        RandomSet(normalize="z"),
        RandomSet(features="few"),
        RandomSet(connectivity=6),
        RandomSet(smooth=-1),
        RandomSet(value_range=(0, 9)),
        RandomSet(normalize="none", value_range=(9, 0)),
        Haralick(10**6),
        Haralick(distances=2),
        Haralick(distances=[]),
        Haralick(distances=[1, 1]),
        Haralick(aggregate="mean"),
    ],
    ids=repr,
)
def test_senseless_settings_are_refused(descriptor):
    with pytest.raises(BoolmodelError):
        descriptor.transform([IMAGE])


def test_descriptors_work_in_scikit_learn():
    pytest.importorskip("sklearn", minversion="1.6")
    from sklearn.base import clone
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline

    for descriptor in [*EVERY, Combined([RandomSet(), Haralick()])]:
        pipeline = clone(make_pipeline(descriptor, C45())).fit(IMAGES, LABELS)
        assert pipeline.score(IMAGES, LABELS) > 0.7
    grid = {"randomset__slices": [1, 3]}
    search = GridSearchCV(make_pipeline(RandomSet(), C45()), grid, cv=3).fit(IMAGES, LABELS)
    assert search.best_params_ == {"randomset__slices": 3}


def test_settings_may_be_numpy_numbers():
    deep = [IMAGE.astype(np.uint16) * 257]
    for small, plain in [
        (
            RandomSet(np.uint8(255), "none", value_range=tuple(np.uint16([0, 65535]))),
            RandomSet(255, "none", value_range=(0, 65535)),
        ),
        (Haralick(np.uint8(32), distances=np.uint8([1, 2])), Haralick(32, distances=[1, 2])),
    ]:
        assert np.array_equal(small.transform(deep * 3), plain.transform(deep * 3))


@pytest.mark.parametrize(
    "descriptor", [*EVERY, Combined([Haralick(), MinkowskiCurves()])], ids=repr
)
def test_chosen_features_are_those_of_the_full_table(descriptor):
    images, masks = [IMAGE, np.dstack(IMAGES[:3])], [None, DISC]
    names, table = descriptor.get_feature_names_out(), descriptor.transform(images, masks)
    rng = np.random.default_rng(0)
    for size in 0, 1, 1, 1, 1, 5, 30:
        chosen = rng.integers(len(names), size=size)
        found = descriptor.transform(images, masks, features=names[chosen])
        assert np.array_equal(found, table[:, chosen])
    with pytest.raises(BoolmodelError, match="no feature 'size'"):
        descriptor.transform(images, features=["size"])


class Own(Descriptor):
    def describe_features(self):
        return [Feature("mean", "mean of the image"), Feature("pixels", "number of pixels")]

    def measure_one(self, image, mask):
        assert mask.dtype == bool
        found = [image.mean(), mask.size]
        image[:] = 0
        return found


def test_a_descriptor_of_ones_own_sees_real_pixels_only():
    images, masks = [np.full((3, 4), 100), np.full((40, 40), 100)], [None, DISC]
    for descriptor in Own(), Combined([MinkowskiCurves(), Own()]):
        assert descriptor.transform(images, masks)[:, -2:].tolist() == [[100, 12], [100, 27 * 27]]
        assert descriptor.measured_sets(["mean"], IMAGE) == {"mean": None}
    assert (images[0] == 100).all()


@pytest.mark.parametrize(
    ("row", "words"), [([1], "each of its 2"), ([1, np.nan], "nan for pixels")]
)
def test_a_wrong_row_is_refused_by_name(row, words, monkeypatch):
    monkeypatch.setattr(Own, "measure_one", lambda *_: row)
    with pytest.raises(BoolmodelError, match=rf"Own\.measure_one.*{words}"):
        Own().transform([IMAGE])


def test_a_descriptor_fitted_with_masks_requires_them():
    images, masks = IMAGES[:2], [None, DISC]
    for descriptor in Haralick(), Combined([Haralick(), Own()]):
        fitted = descriptor.fit_transform(images, masks=iter(masks))
        assert np.array_equal(descriptor.transform(images, masks), fitted)
        with pytest.raises(BoolmodelError, match=r"fitted with masks.*enable_metadata_routing"):
            descriptor.transform(images)
        assert descriptor.fit(images, masks=[None, None]).transform(images).shape == fitted.shape


def test_a_pipeline_never_drops_the_masks():
    sklearn = pytest.importorskip("sklearn")
    from sklearn.pipeline import make_pipeline

    masks = [DISC] * len(IMAGES)
    pipeline = make_pipeline(Haralick(), C45()).fit(IMAGES, LABELS, haralick__masks=masks)
    with pytest.raises(BoolmodelError, match="fitted with masks"):
        pipeline.predict(IMAGES)
    table = Haralick().transform(IMAGES, masks)
    with sklearn.config_context(enable_metadata_routing=True):
        found = pipeline.fit(IMAGES, LABELS, masks=masks).predict_proba(IMAGES, masks=masks)
    assert np.array_equal(found, C45().fit(table, LABELS).predict_proba(table))


def test_each_channel_is_measured_as_a_grey_image():
    planes = [np.where(DISC, IMAGES[0], np.nan), IMAGES[1].astype(float)]
    both = Combined([Haralick(), MinkowskiCurves()])
    descriptor, image = PerChannel(both, [0, "GFP"]), np.dstack(planes)
    own = ["contrast4", "contrast_d1_mean", "detail4_dark_area"]
    names = [start + name for name in own for start in ("GFP_", "ch0_")]
    expected = both.transform(planes[::-1], features=own).T.ravel()
    assert np.array_equal(descriptor.transform([image], features=names)[0], expected)
    assert np.array_equal(descriptor.plane_of("GFP_contrast4", image), planes[1])
    shown = descriptor.measured_set("ch0_detail4_dark_area", image)
    assert np.array_equal(shown, both.measured_set("detail4_dark_area", planes[0]))


def test_fit_transform_takes_masks_where_transform_does():
    images, masks, descriptor = IMAGES[:2], [None, DISC], Haralick()
    masked, plain = descriptor.transform(images, masks), descriptor.transform(images)
    assert np.array_equal(descriptor.fit_transform(images, masks), masked)
    assert np.array_equal(descriptor.fit_transform(images, ["a", "b"], masks), masked)
    assert np.array_equal(descriptor.fit_transform(images, ["a", "b"]), plain)


def test_a_feature_checks_and_completes_its_needs():
    assert Feature("ring", "ring", needs={"surroundings"}).needs == {"surroundings", "mask"}
    with pytest.raises(BoolmodelError, match="needs of hue"):
        Feature("hue", "hue", needs={"color"})
