"""Drop the specks of a binary image or volume, each of which would be counted as a grain.

Specks are told by their sizes, which form a group of their own far below those of the grains. No
fixed size would do, since a clean image may consist of very small grains. *Blots* are the larger
specks that noise leaves if the grey image was smoothed before the threshold.
"""

import math

import numpy as np

from boolmodel.core.arrays import Bools, Ints
from boolmodel.errors import BoolmodelError
from boolmodel.geometry.components import label, union_find
from boolmodel.germgrain.moments import grain_chord
from boolmodel.germgrain.window import Window

PINHOLE = 2  # the scale that steps over single wrong pixels
SPECK_BINS = 3  # The commonest specks have fewer than 2^3 pixels. A disc of radius 2 has 12.
BLOT_BINS = 5  # The commonest blots have fewer than 2^5.
# The square or cube of a grain's chord is at least so many times the size of what is dropped.
SPECK_GAP, BLOT_GAP = 6, 1.5
DENSE_SPECKS = 0.03  # Specks that cover more than this share of the background often merge.


def without_specks(window: Window) -> tuple[Window, int]:
    """The window with its specks made vacant, and the greatest size of a speck; 0 if it has none.

    The sizes of whole objects are counted in bins that double: 1, 2-3, 4-7 pixels and so on. The
    specks end where that histogram has fallen to a valley. An image whose grains are too small to
    stand apart from the fall is refused.
    """
    covered = window.covered
    objects = _objects(covered)
    size = np.bincount(objects)
    # An object that the frame or the mask cuts may be the corner of a large grain.
    interior = np.roll(window.dilated([2] * covered.ndim).inside, 1, tuple(range(covered.ndim)))
    whole = size > 0
    whole[objects[~interior[covered]]] = False
    counts = np.bincount(np.log2(size[whole]).astype(int), minlength=64)

    # Try the largest cut first, and take the first that stays well below the size of the grains.
    # Blots are more like small grains than specks are, so they are dropped all or not at all.
    valley = _end_of_specks(counts)
    cuts = [(bins, BLOT_GAP) for bins in _ends_of_blots(counts)]
    cuts += [(bins, SPECK_GAP) for bins in range(valley, 0, -1) if counts[bins - 1]]
    cleaned, largest, dropped = window, 0, 0
    for bins, gap in cuts:
        candidate = int(size[whole & (size < 2**bins)].max())
        vacant = window.vacant
        vacant[covered] = (size <= candidate)[objects]
        trial = Window.packed(window.inside, vacant)
        if grain_chord(trial, PINHOLE) ** covered.ndim >= gap * candidate:
            cleaned, largest, dropped = trial, candidate, bins
            break

    # Where specks are so dense that they merge, the valley itself is made of them.
    are_dense = cleaned.vacancy > (1 + DENSE_SPECKS) * window.vacancy
    specks_left = counts[dropped : valley + 1 if are_dense else min(valley, SPECK_BINS)].sum()
    if counts[:SPECK_BINS].argmax() == 0 and specks_left > max(counts[dropped:].sum() / 12, 4):
        raise grains_too_small_error()
    return cleaned, largest


def grains_too_small_error() -> BoolmodelError:
    """The refusal of an image whose grains are hardly larger than its specks."""
    return BoolmodelError(
        "the grains cannot be told from noise, since they are hardly larger than single pixels. "
        "Smooth the grey image before the threshold, or take it at a finer resolution"
    )


def _end_of_specks(counts: Ints) -> int:
    """The bin where specks end: the valley after a peak at or just above 1 pixel; else 0."""
    peak = int(counts[:SPECK_BINS].argmax())
    return _valley(counts, peak) if peak == 0 or 2 * counts[peak + 1] <= counts[peak] else 0


def _ends_of_blots(counts: Ints) -> list[int]:
    """The bins where blots may end, last first: a deep valley after a peak that reaches 1 pixel."""
    peak = int(counts[:BLOT_BINS].argmax())
    if 8 * counts[: peak + 1].min() < counts[peak]:
        return []
    return [
        end for end in range(_valley(counts, peak), peak, -1) if 8 * counts[end] <= counts[peak]
    ]


def _valley(counts: Ints, peak: int) -> int:
    """The bin where the fall from a peak ends; 0 if there is no fall, or it could be chance."""
    end = peak
    while counts[end] and counts[end + 1] <= counts[end]:
        end += 1
    high, low = counts[peak], counts[end]
    return end if high > low and (low == 0 or high - low > 3 * math.sqrt(high + low)) else 0


def _objects(covered: Bools) -> Ints:
    """For each covered pixel, in reading order, the number of the object that it belongs to."""
    if covered.ndim == 2:
        return label(covered)[covered]
    # Label the sections as one tall image, then join the objects that lie on one another.
    apart = np.pad(covered, ((0, 0), (0, 1), (0, 0)))
    labels = label(apart.reshape(-1, apart.shape[2])).reshape(apart.shape)
    touch = apart[:-1] & apart[1:]
    touch[..., 1:] &= ~touch[..., :-1]  # One link for each run is enough.
    group, _ = union_find(int(labels.max(initial=0)) + 1, labels[:-1][touch], labels[1:][touch])
    return group[labels[apart]]
