"""Estimate the parameters of a Boolean model from what its grains leave uncovered.

    L         intensity: germs per square pixel, or per voxel
    A, U      mean area and mean perimeter of a grain in the plane
    V, S, b   mean volume, surface and breadth of a grain in space
    scale     a length in pixels; finer detail is ignored as noise

Overlapping grains cannot be counted or measured one by one, but three things can be observed:

    exposed tangent points per vacant area      L
    the probability that a point is vacant      exp(-L A)
    the rate at which a line hits grains        L U / pi

The first is the tangent-point estimator of Molchanov and Stoyan, adapted to pixels. A convex grain
has one upper tangent point, its *top*, which is exposed with the probability that any point is
vacant, whatever the grains' shape, size and direction.

A volume is measured on plane sections, in which L A stands for L V, and L U for pi L S / 4. Only
the estimates of U, S and b assume that the grains' directions are uniformly random.

Stretching an axis leaves a Boolean model of convex grains one, so tops are counted on the grid as
it is. The spacing of the pixels enters only where counts and steps become areas and lengths.
"""

import math
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from boolmodel.core.arrays import Floats
from boolmodel.errors import BoolmodelError
from boolmodel.geometry.binary import ahead, unpack
from boolmodel.germgrain.model import Model, model_from
from boolmodel.germgrain.window import AXES, Window, run_positions

# What one column of two neighbouring rows can show. All else is 0.
TOP = 1  # vacant above covered
BOTTOM = 2  # covered above vacant
CLEAR = 3  # vacant above vacant

TOO_FEW_GRAINS = "too few grains can be counted; use a larger or less densely covered image"


def estimate_model(window: Window, scale: int, spacing: tuple[float, ...]) -> Model:
    """The model of an image or volume, from test sets that are at least `scale` pixels long."""
    chord = grain_chord(window, scale)
    if not chord > 0:
        raise BoolmodelError(TOO_FEW_GRAINS)
    planes = list(window.planes(spacing=math.ceil(chord / 4)))
    areas = float(np.mean([_area_density(plane, scale)[0] for plane in planes]))
    in_planes = [spacing] if len(spacing) == 2 else list(combinations(spacing, 2))[::-1]
    outlines = float(np.mean(list(map(partial(_outline_density, scale=scale), planes, in_planes))))
    if len(window.shape) == 2:
        intensity = planar_intensity(window, scale).intensity / math.prod(spacing)
        totals = [areas, outlines]
    else:
        thickness = chord / 4 * min(spacing)
        intensity, breadths = spatial_intensity(window, scale, thickness, spacing)
        if intensity <= 0 < breadths:
            raise BoolmodelError(
                "thick sections show no more profiles than thin ones, so the volume holds too few "
                "convex grains to count; use a larger one, or see whether the other phase is meant"
            )
        totals = [areas, 4 / math.pi * outlines, breadths]
    if not all(number > 0 for number in (intensity, *totals)):
        raise BoolmodelError(TOO_FEW_GRAINS)
    return model_from([intensity, *(total / intensity for total in totals)])


def grain_chord(window: Window, scale: int) -> float:
    """The mean chord of a single grain, a measure of its size that needs no count; NaN if unknown.

    It is pi A / U in the plane, pi r / 2 for a disc; and 4 V / S in space, 4 r / 3 for a ball.
    """
    areas, rate = _area_density(window, scale)
    return areas / rate if rate > 0 else math.nan


def _area_density(window: Window, scale: int) -> tuple[float, float]:
    """L A, the area of all grains per area, and the hit rate w along rows and columns.

    A segment of length s is missed with probability exp(-L A - w s). Extrapolating from the scale
    to s = 0 ignores the pinholes and rounded cusps that are smaller than the scale.
    """
    lines = []
    for step in AXES:
        swept = window.swept(step, scale)
        rate, missed = swept.hit_rate(step), swept.vacancy
        lines.append([-math.log(missed) - rate * scale if missed > 0 else math.nan, rate])
    areas, rate = np.mean(lines, axis=0).tolist()
    return areas, rate


def _outline_density(window: Window, spacing: tuple[float, ...], scale: int) -> float:
    """L U, the length of all outlines per area, hidden ones included; NaN if unknown.

    The hit rate of a very short step is L U / pi. But the corner of a grain can slip between the
    two pixels of a step, so the rate falls as steps grow. That fall is measured from 1 to 2 pixels
    along the finest axes. It is extrapolated to length 0 from the mean of straight and diagonal
    steps, each weighted by the share of directions nearest to it. Each step starts from the end of
    a vacant segment as long as the scale.
    """
    dy, dx = spacing

    def length(step: tuple[int, int]) -> float:
        return math.hypot(step[0] * dy, step[1] * dx)

    def rate(step: tuple[int, int], stride: int = 1) -> float:
        swept = window.swept(step, round(scale / math.hypot(*step)))
        return swept.hit_rate([stride * by for by in step]) * math.hypot(*step) / length(step)

    across = math.atan2(dy, dx) / math.pi
    shares = {(0, 1): across, (1, 0): 1 / 2 - across, (1, 1): 1 / 4, (1, -1): 1 / 4}
    rates = {step: rate(step) for step in shares}
    finest = [step for step in AXES if length(step) == min(spacing)]
    fall = sum(rates[step] - rate(step, stride=2) for step in finest) / len(finest) / min(spacing)
    return math.pi * sum(share * (rates[s] + fall * length(s)) for s, share in shares.items())


@dataclass(frozen=True)
class TangentCount:
    """An intensity, and the number of exposed tops on which it rests."""

    intensity: float
    tops: int

    @property
    def exposure(self) -> float:
        """The area in which a top would have been seen, summed over the four views."""
        return self.tops / self.intensity


def planar_intensity(window: Window, scale: int) -> TangentCount:
    """The tangent-point estimate of L for an image or a stack of sections; 0 if there is no top.

    On the grid, a top is a cap: a run of covered pixels with vacant ones above and beside it.

        . . . . . .       a cap of length k = 4, in its box of 2 by k + 2 pixels
        . # # # # .

    Compare the number T_k of such caps with the number V_k of boxes that are wholly vacant.
    Both need all grains from higher rows to keep out, so that chance cancels in T_k / V_k. What
    is left concerns the grains that begin in the lower row. None begins at a given pixel with
    probability z = exp(-L). After a vacant pixel, k + 1 more are vacant with probability
    z^(k + 1), so a run of length k follows with probability z^(k + 1) T_k / V_k. And a run of
    some length follows with probability 1 - z:

        sum over k of z^(k + 1) T_k / V_k = 1 - z

    The ratios are averaged over the four views: from above, below, left and right.

    To count at a scale, the grains are first dilated by a flat box, which leaves L as it is. Its
    width merges the bumps of a ragged top. Its height hides the cusps, which blur rounds off.
    """
    views = [_caps(view.dilated((scale // 3, scale))) for view in (window, window.transposed)]
    length, caps, ratio = np.concatenate(views, axis=1)
    if not length.size:
        return TangentCount(0.0, 0)
    low, high = 0.0, 1.0
    for _ in range(50):  # Bisection: the left side grows with z, and the right side falls.
        z = (low + high) / 2
        too_high = z ** (length + 1) @ ratio / 4 > 1 - z
        low, high = (low, z) if too_high else (z, high)
    return TangentCount(-math.log(z), int(caps.sum()))


def _caps(window: Window) -> Floats:
    """Three rows: each length k that a cap has, T_k, and T_k / V_k, from above and from below."""
    (inside, vacant), (inside_below, vacant_below) = window.bits, window.ahead((1, 0))
    top, bottom = vacant & inside_below, vacant_below & inside
    changes = (top ^ ahead(top, -1)) | (bottom ^ ahead(bottom, -1))
    starts = np.flatnonzero(unpack(changes, 1, 64 * len(changes)))  # of the runs of like columns
    octet, bit = starts >> 3, starts.astype(np.uint8) & 7
    is_top, is_bottom = (words.view(np.uint8).take(octet) >> bit & 1 for words in (top, bottom))
    kind = TOP * is_top + BOTTOM * is_bottom
    length = np.diff(starts, append=starts[-1:])  # The last run lies outside the window.

    is_clear = kind == CLEAR
    is_cap = is_clear[:-2] & (kind[1:-1] != 0) & is_clear[2:]
    k, caps = np.unique(length[1:-1].compress(is_cap), return_counts=True)
    if not k.size:
        return np.zeros((3, 0))
    boxes = run_positions(np.bincount(length.compress(is_clear)), k)
    # An artefact, such as the edge of a scale bar, may be longer than every vacant box. This floor
    # keeps any one cap from moving the mean of the four views by more than its sampling error.
    floor = max(boxes[0] / (4 * math.sqrt(caps.sum() / 2)), 1)
    return np.array([k, caps, caps / np.maximum(boxes, floor)], dtype=float)


def spatial_intensity(
    window: Window, scale: int, thickness: float, spacing: tuple[float, ...]
) -> tuple[float, float]:
    """Estimate L and L b of a volume from the projections of thick sections.

    The projection of a slab of thickness t is a planar Boolean model, with a profile of each grain
    that reaches into the slab. So its intensity is L (b + t). Two thicknesses, `thickness` apart or
    up to a layer more, give L as the slope of this line and L b as its intercept. Both are averaged
    over slabs across each of the three axes.
    """
    thin, lines = scale // 3, []
    for stack, side in zip(window.planes(), spacing, strict=True):
        layers = math.ceil(thickness / side)
        every = (layers + 1) // 2  # Slabs that overlap by more show the same profiles again.
        few, many = (
            planar_intensity(stack.dilated((t, 0, 0)).sections(0, every), scale).intensity
            for t in (thin, thin + layers)
        )
        slope = (many - few) / layers
        lines.append([slope, (few - slope * thin) * side])
    intensity, breadths = (np.mean(lines, axis=0) / math.prod(spacing)).tolist()
    return intensity, breadths
