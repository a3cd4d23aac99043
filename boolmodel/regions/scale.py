"""Estimate the radius of the cells in a field, by the difference of Gaussians.

The difference of two Gaussian blurs, of widths sigma and 1.26 sigma, responds most strongly to
discs whose radius is about 1.5 sigma. Its standard deviation over the field, plotted against sigma,
therefore peaks at the size of the cells. The response to noise only falls as sigma grows, and the
response to uneven light only rises, so neither makes a peak.
"""

import numpy as np

from boolmodel.core.arrays import Floats
from boolmodel.geometry.resampling import blur, shrink

_RADIUS_PER_SIGMA = 1.5
_PER_OCTAVE = 3
_USUAL_RADIUS = 40  # pixels


def contrast_by_scale(grey: Floats) -> tuple[Floats, Floats]:
    """Return radii in pixels, three for each doubling, and the field's contrast at each radius.

    The contrast is the standard deviation of the difference of Gaussians for that radius.
    """
    spread: list[float] = []
    while min(grey.shape) >= 6:
        blurs = [blur(grey, 2 ** (k / _PER_OCTAVE)) for k in range(_PER_OCTAVE + 1)]
        spread += [float(np.std(blurs[k] - blurs[k + 1])) for k in range(_PER_OCTAVE)]
        grey = shrink(grey, 2)  # Halving the image doubles every sigma, at a quarter of the work.
    return _RADIUS_PER_SIGMA * 2 ** (np.arange(len(spread)) / _PER_OCTAVE), np.array(spread)


def cell_radius(grey: Floats) -> float | None:
    """Return the typical radius of the bright objects in pixels, or None if no size stands out.

    Dots inside the cells and colonies of them make peaks too. A weak preference for the usual size
    settles such cases: it halves the weight of a radius 12 times larger or smaller. The result is
    at least 3.
    """
    # The root keeps a few very bright objects from outvoting many dim ones. What is darker than
    # the median, such as a black margin, has no vote.
    halved = shrink(grey, 2)
    radii, spread = contrast_by_scale(np.sqrt(np.maximum(halved - np.median(halved), 0)))
    radii *= 2
    vote = spread * np.exp(-0.5 * (np.log2(radii / _USUAL_RADIUS) / 3) ** 2)
    peaks = 1 + np.flatnonzero((vote[1:-1] > vote[:-2]) & (vote[1:-1] >= vote[2:]))
    return float(radii[peaks[np.argmax(vote[peaks])]]) if len(peaks) else None
