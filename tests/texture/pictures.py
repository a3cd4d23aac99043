"""Pictures to try the descriptors on."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

EXAMPLE = np.array([[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]], np.uint8)


@st.composite
def masked_images(draw, side=12):
    """A small 8-bit image, of few grey values or many, with a mask that is not empty."""
    shape = draw(array_shapes(min_dims=2, max_dims=2, max_side=side))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    greys = draw(arrays(np.uint8, st.sampled_from([1, 2, 3, 50])))
    mask = rng.random(shape) < draw(st.sampled_from([0.4, 0.9, 1]))
    mask.flat[rng.integers(mask.size)] = True
    return rng.choice(greys, shape), mask


def turns_and_flips(image):
    return [np.rot90(side, k) for side in (image, image[::-1]) for k in range(4)]


def pixels_of(binary):
    """A set of pixels, as reference/ takes it."""
    return {(int(y), int(x)) for y, x in np.argwhere(binary)}


def region_of(image, mask):
    """The values inside a mask, as reference/ takes them."""
    return {pixel: image[pixel].item() for pixel in pixels_of(mask)}


def named(descriptor, image, mask=None):
    """Every feature by name, superseded ones included."""
    names = list(descriptor.features_by_name())
    row = descriptor.transform([image], [mask], features=names)[0]
    return dict(zip(names, row.tolist(), strict=True))
