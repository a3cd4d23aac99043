"""Separate grains from noise before a fit: remove specks, and choose the scale of the estimators.

Each speck would be counted as a grain. Specks are recognised by their sizes, which form a mode of
their own far below that of the grains. A fixed limit would not do, since a clean image may consist
of very small grains. *Blots* are the larger specks that remain if a noisy grey image is smoothed
before it is thresholded.

A ragged outline adds a tangent point at every bump, and blur hides those beside a cusp. A clean
Boolean model gives the same intensity at every scale, so the scales over which the estimate still
changes belong to the noise.
"""

import math

import numpy as np

from boolmodel.core.arrays import Bools, Ints
from boolmodel.errors import BoolmodelError
from boolmodel.geometry.components import label, union_find
from boolmodel.germgrain.estimators import TangentCount, grain_chord, planar_intensity
from boolmodel.germgrain.window import Window

PINHOLE = 2  # the scale at which single wrong pixels are ignored
SPECK_BINS = 3  # The commonest specks have fewer than 2^3 pixels. A disc of radius 2 has 12.
BLOT_BINS = 5  # The commonest blots have fewer than 2^5.
# The square or cube of a grain's chord is at least so many times the size of what is dropped.
SPECK_GAP, BLOT_GAP = 6, 1.5
DENSE_SPECKS = 0.03  # Specks that cover more than this share of the background often merge.

SCALES = (0, 2, 4, 6, 8, 11, 16, 23, 32)  # in pixels
ENOUGH_TOPS = 50  # for an estimate to serve as a reference for finer scales

GRAINS_TOO_SMALL = (
    "the grains cannot be told from noise, since they are hardly larger than single pixels. "
    "Smooth the grey image before the threshold, or take it at a finer resolution"
)


def without_specks(window: Window) -> tuple[Window, int]:
    """Remove the specks. Return the window and the largest speck's size in pixels, or 0.

    The sizes of whole objects are counted in logarithmic bins: 1, 2-3, 4-7 pixels and so on. The
    specks end at the first valley of that histogram. An image is refused if no valley separates
    its grains from its specks.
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
        raise BoolmodelError(GRAINS_TOO_SMALL)
    return cleaned, largest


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


def noise_scale(window: Window) -> int:
    """The scale, in pixels, above which the estimated intensity no longer changes.

    This is Lepski's rule: take the finest scale whose estimate agrees with those at all coarser
    ones. A bias just too small to detect may remain there, so a result above 0 is raised by one
    step. No scale exceeds the grains' mean chord, beyond which clusters of grains would be counted.
    A volume is judged by its layers.
    """
    chord = grain_chord(window, PINHOLE)
    if not chord > 0:
        return 0
    plane = next(window.planes(spacing=math.ceil(chord / 2)))
    counts: list[TangentCount] = []
    for scale in (scale for scale in SCALES if scale <= chord):
        count = planar_intensity(plane, scale)
        # A coarse scale hides tops. The search ends where most are hidden and few are left.
        if not count.tops or (
            counts and count.tops < ENOUGH_TOPS and count.exposure < counts[0].exposure / 3
        ):
            break
        counts.append(count)
    for step, count in enumerate(counts):
        if all(_agree(count, other, gap) for gap, other in enumerate(counts[step + 1 :], start=1)):
            return SCALES[min(step + 1, len(counts) - 1)] if step else 0
    return 0


def _agree(fine: TangentCount, coarse: TangentCount, steps_apart: int) -> bool:
    """Whether two intensities differ by no more than chance allows, or by under 5 %.

    The coarse count sees a random share s of the tops that the fine one sees, which gives their log
    ratio the variance (1 - s) / coarse tops. The vacant area varies too, the more so the further
    the scales lie apart. So 3 + steps_apart / 2 standard errors are allowed, which leaves about 99
    in 100 clean images at scale 0.
    """
    error = math.sqrt(abs(1 - coarse.exposure / fine.exposure) / coarse.tops)
    allowed = max((3 + steps_apart / 2) * error, 0.05)
    return abs(math.log(fine.intensity / coarse.intensity)) <= allowed


def scale_to_test(plane: Window, scale: int, specks: int) -> int:
    """The scale above which the model is tested: that of the fit, if it was noise that set it.

    Clusters change the count too, and must not be passed over as noise. Loose ones change it
    steadily, whereas noise changes it most over the first three pixels. Tight ones lower it a
    little, and unlike a ragged outline they shed no specks.
    """
    least = PINHOLE if specks else 0
    if scale <= least:
        return scale
    raw, fine, settled = (planar_intensity(plane, s).intensity for s in (0, min(scale, 3), scale))
    if not (raw and fine and settled):
        return scale
    is_steady = abs(math.log(raw / fine)) < abs(math.log(fine / settled))
    is_slight = not specks and 0.8 < settled / raw < 1
    return least if is_steady or is_slight else scale
