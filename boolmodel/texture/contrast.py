"""How strong a layer is, from the means of its values x and of their products.

Each function gives (n,), and 0 where it would divide by 0, as for a flat region.
"""

import numpy as np

from boolmodel.core.arrays import Array, Floats, ratio
from boolmodel.geometry.blocks import strips
from boolmodel.texture import layers
from boolmodel.texture.layers import Layer, mean_magnitude
from boolmodel.texture.scales import TOP
from boolmodel.texture.workspace import Workspace, remembered


def _rows(picture: Array, rows: slice) -> Floats:
    """Some rows of each image, end to end, in a type that holds their products exactly."""
    return picture[:, rows].astype(float).reshape(len(picture), -1)


@remembered
def _mean_squares(work: Workspace, layer: Layer) -> Floats:
    """The means of x^2 and of x |x|."""
    picture, sums = layers.values(work, layer), np.zeros((2, len(work.batch.mask)))
    for rows in strips(picture):
        x = _rows(picture, rows)
        sums[0] += np.vecdot(x, x)
        if layer.kind in layers.SIGNED:
            sums[1] += np.vecdot(x, np.abs(x))
    return sums / layers.pixels(work, layer)


def _rms(work: Workspace, layer: Layer) -> Floats:
    root: Floats = np.sqrt(_mean_squares(work, layer)[0])
    return root


def mean_in_grey_levels(work: Workspace, layer: Layer) -> Floats:
    """mean |x|, in 8-bit grey levels."""
    return mean_magnitude(work, layer) * layers.grey_levels(work, layer.view)


def rms_in_grey_levels(work: Workspace, layer: Layer) -> Floats:
    """sqrt(mean x^2), in 8-bit grey levels."""
    return _rms(work, layer) * layers.grey_levels(work, layer.view)


def magnitude_ratio(work: Workspace, layer: Layer, other: Layer) -> Floats:
    """mean |x| / mean |y|."""
    return ratio(mean_magnitude(work, layer), mean_magnitude(work, other))


def sparsity(work: Workspace, layer: Layer) -> Floats:
    """sqrt(mean x^2) / mean |x|: 1 if all magnitudes are alike, and large if a few stand out."""
    return ratio(_rms(work, layer), mean_magnitude(work, layer))


def skew(work: Workspace, band: Layer) -> Floats:
    """mean x |x| / mean x^2, from -1 to 1."""
    squares, signed = _mean_squares(work, band)
    return ratio(signed, squares)


def correlation(work: Workspace, band: Layer, other: Layer) -> Floats:
    """mean x y / sqrt(mean x^2 mean y^2), for two bands of one width. A band's mean is about 0."""
    x, y = layers.values(work, band), layers.values(work, other)
    products = sum(np.vecdot(_rows(x, rows), _rows(y, rows)) for rows in strips(x))
    return ratio(products / layers.pixels(work, band), _rms(work, band) * _rms(work, other))


def hue_contrast(work: Workspace, band: Layer) -> Floats:
    """mean |x| of a hue's band, on the hue's scale of -1 to 1."""
    return 2 * mean_magnitude(work, band) / TOP


def hue_over_grey(work: Workspace, band: Layer, grey_band: Layer) -> Floats:
    """A hue's contrast over the relative contrast of grey, mean |y| / the mean grey."""
    low, high = (end.ravel() for end in layers.grey_extremes(work, "region"))
    darkest = np.rint(ratio(low, high - low) * TOP)  # in steps of the grid, counted from black
    mean_grey = darkest + mean_magnitude(work, Layer("region", 1, "smooth"))
    return ratio(hue_contrast(work, band) * mean_grey, mean_magnitude(work, grey_band))
