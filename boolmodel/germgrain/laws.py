"""What every Boolean model of convex grains obeys, whatever the grains' shape and direction.

A fit says nothing of the shape, so only such laws can test it:

    square, segment   the chance that a box hits a grain has a closed form
    repulsion         the covariance never rises with distance
    clustering        the count of tops does not fall as the scale grows

Each is measured above the scale of the noise. A volume is tested on its plane sections, which
are Boolean models too.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from boolmodel.core.arrays import Array, Floats, Ints
from boolmodel.errors import BoolmodelError
from boolmodel.germgrain.correlation import autocorrelation, pair_counts, ring_means
from boolmodel.germgrain.model import BooleanModel
from boolmodel.germgrain.moments import Model
from boolmodel.germgrain.noise import scale_to_test
from boolmodel.germgrain.tangents import count_in_plane
from boolmodel.germgrain.window import Window

POINTS = 12  # on each contact distribution
RINGS = np.arange(1, 2.9, 0.2)  # the edges of the rings of the covariance, in grain chords


@dataclass(frozen=True, eq=False)
class Law:
    """What is observed at each `size`, and what the fitted model leads us to expect there."""

    size: Array
    measure: Callable[["Specimen"], Floats]  # two rows: observed and expected
    weights: tuple[float, float] = (1, 1)  # of values too low and too high; 0 ignores that side
    has_margin: bool = False  # whether a true model may lie far below what is expected


@dataclass(frozen=True, eq=False)
class Specimen:
    """An image or volume under test: its window, and its plane views with the intensity of each."""

    window: Window
    planes: list[tuple[Window, float]]


def laws_to_test(
    window: Window, model: Model, fit_scale: int, specks: int
) -> tuple[dict[str, Law], Callable[[Window, Model], Specimen], int]:
    """Return the four laws, a function that makes a `Specimen`, and the scale of the test.

    The sizes at which the laws are tested suit the grains of the fitted `model`.
    """
    flat = model if isinstance(model, BooleanModel) else model.section
    chord = math.pi * flat.mean_area / flat.mean_perimeter
    spacing = math.ceil(chord / 2)
    plane = next(window.planes(spacing))
    scale = scale_to_test(plane, fit_scale, specks)
    squares, segments = _test_sets(flat, plane, scale)
    scales = np.array([scale + 2, 2 * scale + 4])
    # Pixels much closer than a grain's size tell the same, so the covariance takes only some.
    stride = max(round(chord / 5), 1)
    edges = np.unique(np.round(RINGS * chord / stride))
    pairs = pair_counts(_thinned(window.inside, stride), int(edges[-1]))
    laws = {
        "square": Law(squares, partial(_square_contact, squares, scale)),
        "segment": Law(segments, partial(_segment_contact, segments, scale)),
        "repulsion": Law(
            stride * edges[1:-1], partial(_covariance_rise, edges, stride, pairs), (0, 1), True
        ),
        # This law has two points to the others' dozen, so each must weigh more to get its share.
        "clustering": Law(scales, partial(_intensity_fall, scales), (0, 1.3)),
    }

    def specimen(image: Window, fit: Model) -> Specimen:
        if isinstance(fit, BooleanModel) and scale == fit_scale:  # The fit has counted already.
            return Specimen(image, [(image, fit.intensity)])
        views = image.planes(spacing)
        return Specimen(image, [(view, count_in_plane(view, scale).intensity) for view in views])

    return laws, specimen, scale


def _test_sets(model: BooleanModel, plane: Window, scale: int) -> tuple[Ints, Ints]:
    """The sides of squares and the lengths of segments, up to those that hit 19 times in 20.

    None exceeds half the side of the largest square in the mask, so that all can move about.
    """
    sides = range(min(plane.shape[-2:]))
    largest = bisect_left(sides, True, key=lambda s: not plane.dilated((s, s)).bits.any())
    room = (largest - scale) / 2
    if room < 2:
        raise BoolmodelError("the image or mask is too narrow to test the fit; use a wider one")
    # -log(1 - H) is 2 rate s + L s^2 for a square of side s, and rate s for a segment.
    rate, most = model.hit_rate + model.intensity * scale, math.log(20)
    side = (math.sqrt(rate**2 + most * model.intensity) - rate) / model.intensity
    squares, segments = (
        np.unique(np.ceil(np.linspace(0, min(longest, room), POINTS + 1)[1:])).astype(int)
        for longest in (side, most / model.hit_rate)
    )
    return squares, segments


def _square_contact(sides: Ints, scale: int, specimen: Specimen) -> Floats:
    """The contact distribution of a square of side s, and 1 - exp(-(w1 + w2) s - L s^2).

    The hit rates w1 and w2 are those of steps of one pixel along the rows and down the columns.
    With them the closed form holds exactly on the grid, and for grains that share a direction.
    """
    curves = []
    for plane, intensity in specimen.planes:
        grown = plane.dilated((scale, scale))
        rates = grown.hit_rate((0, 1)) + grown.hit_rate((1, 0))
        expected = -np.expm1(-rates * sides - intensity * sides**2)
        curves.append([grown.contact((1, 1), sides), expected])
    return np.asarray(np.mean(curves, axis=0))


def _segment_contact(lengths: Ints, scale: int, specimen: Specimen) -> Floats:
    """The contact distribution of a segment of length l, and the expected 1 - exp(-w l).

    w is the hit rate. Both curves are means over horizontal and vertical segments.
    """
    curves = []
    for (plane, _), step in product(specimen.planes, [(0, 1), (1, 0)]):
        grown = plane.swept(step, scale)
        curves.append([grown.contact(step, lengths), -np.expm1(-grown.hit_rate(step) * lengths)])
    return np.asarray(np.mean(curves, axis=0))


def _covariance_rise(edges: Floats, stride: int, pairs: Floats, specimen: Specimen) -> Floats:
    """The rise of the correlation from each ring of lags to the next, and the expected 0.

    A convex grain overlaps its shifted copy less and less as the shift grows, so the covariance of
    a Boolean model can only fall. Grains that repel leave a dip just beyond their diameter.
    """
    window, q = specimen.window, specimen.window.vacancy
    inside, vacant = (_thinned(pixels, stride) for pixels in (window.inside, window.vacant))
    # With -1 for covered and +1 for vacant, the mean product is 4 C(h) plus a constant.
    products = autocorrelation(2 * vacant.astype(np.int8) - inside, int(edges[-1]))
    with np.errstate(invalid="ignore"):
        rise = np.diff(ring_means(products / pairs, edges)[1]) / (4 * q * (1 - q))
    return np.array([rise, np.zeros_like(rise)])


def _thinned(image: Array, stride: int) -> Array:
    return image[(slice(None, None, stride),) * image.ndim]


def _intensity_fall(scales: Ints, specimen: Specimen) -> Floats:
    """The share of the intensity that is lost at each coarser scale, and the expected 0.

    Grains that cluster show their tops side by side, and a coarser scale merges those.
    """
    fine = sum(intensity for _, intensity in specimen.planes)
    coarse = [
        sum(count_in_plane(p, s).intensity for p, _ in specimen.planes) for s in scales.tolist()
    ]
    return np.array([1 - np.array(coarse) / (fine or math.nan), np.zeros(len(scales))])
