"""Annotation files, as label editors and paint programs write them."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from boolmodel.core.dataset import Sample
from boolmodel.errors import BoolmodelError
from boolmodel.files.annotations import Legend, read_annotated

PICTURE = np.random.default_rng(0).integers(256, size=(60, 80), dtype=np.uint8)
RED, GREEN, BLUE, YELLOW = (237, 28, 36), (0, 255, 0), (0, 0, 255), (255, 255, 0)
ROWS, COLUMNS = np.indices(PICTURE.shape)


@pytest.fixture
def read(tmp_path):
    def read(*layers, classes=None, suffix=".png", picture=PICTURE, like=None):
        Image.fromarray(picture).save(tmp_path / "image.png")
        samples = []
        for k, layer in enumerate(layers):
            path = tmp_path / f"strokes{k}{suffix}"
            (Image.fromarray(layer) if isinstance(layer, np.ndarray) else layer).save(path)
            samples.append(Sample(tmp_path / "image.png", path, place=f"row {k + 2}"))
        return read_annotated(samples, classes or {}, like=like)[1:]

    return read


def bands(*values, dtype=np.uint8, paper=0):
    """Bands across the rows 5 to 9, 20 to 24, and so on."""
    layer = np.full((*PICTURE.shape, *np.shape(values[0])), paper, dtype)
    for k, value in enumerate(values):
        layer[5 + 15 * k : 10 + 15 * k] = value
    return layer


def painted(colours, softness, gamma=1.0, paper=None):
    """Strokes that cross in the centre, each laid over the last with a soft brush."""
    light, opacity = np.zeros((*PICTURE.shape, 3)), np.zeros((*PICTURE.shape, 1))
    if paper is not None:
        light, opacity = light + paper / 255, opacity + 1
    for colour, angle in zip(colours, (0, 1.1, 2.3), strict=False):
        distance = abs((ROWS - 30) * np.cos(angle) + (COLUMNS - 40) * np.sin(angle))
        cover = np.clip((2.4 + softness - distance) / softness, 0, 1)[..., None]
        light = cover * (np.array(colour) / 255) ** gamma + (1 - cover) * light
        opacity = cover + (1 - cover) * opacity
    layer = np.dstack([(light / opacity.clip(1e-9)) ** (1 / gamma), opacity])
    return (255 * layer[..., : 4 if paper is None else 3]).round().astype(np.uint8)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int32, np.float32])
def test_a_value_is_the_same_class_in_every_image(read, dtype):
    top = 255 if dtype == np.uint8 else 40_000
    layers = bands(2, top, dtype=dtype), bands(top, dtype=dtype)
    found, legend = read(*layers, suffix=".tif", classes={"2": "matrix"})
    assert np.array_equal(found, layers)
    assert legend == Legend({2: "matrix", top: str(top)})


def test_a_palette_image_is_read_by_index_and_grey_rgb_by_value(read):
    indexed = Image.fromarray(bands(1, 2))
    indexed.putpalette([255, 255, 255, *RED, *BLUE])
    found, _ = read(indexed, bands((2, 2, 2), (1, 1, 1)))
    assert np.array_equal(found, [bands(1, 2), bands(2, 1)])


def test_zero_can_be_named_and_a_value_left_out(read):
    [found], legend = read(bands(1, 255), classes={"0": "matrix", "255": ""})
    assert legend.names == {1: "1", 256: "matrix"}
    assert np.array_equal(found, bands(1, 0, paper=256, dtype=int))


@pytest.mark.parametrize("paper", [None, 0, 255])
@pytest.mark.parametrize("gamma", [1, 2.2])
@pytest.mark.parametrize("softness", [1, 6])
def test_soft_edges_and_blends_make_no_class(read, softness, gamma, paper):
    layers = [painted(colours, softness, gamma, paper) for colours in ([RED, GREEN, BLUE], [RED])]
    found, legend = read(*layers, classes={"red": "carbide", "green": "pore"})
    assert legend.names == {1: "#0000ff", 2: "pore", 3: "carbide"}
    assert legend.colours == {1: "#0000ff", 2: "#00ff00", 3: "#ed1c24"}
    assert (found[0][30, [0, 40]].tolist(), found[0][0, 0]) == ([3, 1], 0)
    assert np.unique(found[1]).tolist() == [0, 3]


def test_translucent_strokes_cross_in_no_class_but_their_blend_can_be_painted(read):
    down = np.zeros((*PICTURE.shape, 4), np.uint8)
    down[:, 30:40] = (*BLUE, 150)
    crossed = Image.alpha_composite(Image.fromarray(bands((*RED, 150))), Image.fromarray(down))
    [found], legend = read(crossed)
    assert (len(legend.names), found[7, 35]) == (2, 0)
    assert len(read(crossed, bands(crossed.getpixel((35, 7))))[1].names) == 3


@pytest.mark.parametrize("paper", [(0, 0, 0, 0), "white"])
def test_thin_smooth_strokes_keep_a_colour_that_lies_between_two_others(read, paper):
    colours = ["#22b14c", "#3f48cc", "#ed1c24", "#ff7f27", "#fff200"]
    large = Image.new("RGBA", (320, 240), paper)
    for k, colour in enumerate(colours):
        ImageDraw.Draw(large).line([0, 50 * k, 320, 230 - 45 * k], colour, 10)
    assert list(read(large.reduce(4))[1].names.values()) == colours


def test_a_thin_class_between_two_others_stays(read):
    layer = bands((255, 0, 0), paper=GREEN)
    layer[10] = YELLOW
    [found], _ = read(layer)
    assert found[[0, 5, 10], 0].tolist() == [1, 2, 3]


def test_black_and_white_are_classes_on_transparency_or_if_named(read):
    [found], _ = read(bands((0, 255), (255, 255)))
    assert np.array_equal(found, bands(1, 2))
    [found], _ = read(bands(RED), classes={"black": "matrix"})
    assert np.array_equal(found, bands(2, paper=1))


def test_colours_take_the_values_of_a_model(read):
    like = Legend({1: "a", 2: "b", 3: "c"}, {1: "#0000ff", 2: "#00ff00", 3: "#ed1c25"})
    [found], _ = read(bands(RED, GREEN), like=like)
    assert np.array_equal(found, bands(3, 2))
    with pytest.raises(BoolmodelError, match="no class #ffff00"):
        read(bands(RED, YELLOW), like=like)


@pytest.mark.parametrize(
    ("layers", "how", "message"),
    [
        ([bands(1), bands(1)], {}, r"row 2: .*strokes0.png has only one class"),
        ([bands(1, 2), bands(1)[:50]], {}, r"row 3: .*strokes1.png is 80 x 50"),
        ([bands(1, 2), bands(0)], {}, r"row 3: .*strokes1.png is empty"),
        ([bands((*RED, 0))], {}, r"row 2: .*strokes0.png is empty"),
        ([bands(1, 2)], {"suffix": ".jpg"}, r"row 2: .*strokes0.jpg: .*JPEG"),
        ([bands(1, 0.5, dtype=np.float32)], {"suffix": ".tif"}, "whole numbers"),
        ([bands(1, 2), bands(RED)], {}, r"row 3: .*has colours, but"),
        ([bands(1, 2)], {"classes": {"3": "x"}}, "3 names no class"),
        ([bands(1, 2)], {"classes": {"1": "x", "2": "x"}}, "same name"),
        ([bands(RED, BLUE)], {"classes": {"green": "x"}}, "green names no class"),
        ([bands(RED, BLUE)], {"classes": {"1": "x"}}, "is no colour"),
    ],
)
def test_mistakes(read, layers, how, message):
    with pytest.raises(BoolmodelError, match=message):
        read(*layers, **how)


@pytest.mark.parametrize("picture", [PICTURE, (ROWS * 4).astype(np.uint8)])
def test_flattened_strokes_are_refused(read, picture):
    strokes = bands(RED, BLUE)
    flattened = np.where(strokes.any(axis=2, keepdims=True), strokes, picture[..., None])
    with pytest.raises(BoolmodelError, match=r"row 2: .*flattened"):
        read(flattened, picture=picture)
