"""Fit a Boolean model to a binary image or volume: how many grains are there, and how large?

The grains may have any convex shape and random sizes, if they are at least two pixels wide. The fit
removes specks and finds a scale above the noise (noise.py), and estimates the parameters at that
scale (estimators.py). Its intervals and its test (goodness.py) take many simulations, so they are
computed on first use.
"""

import math
from dataclasses import astuple
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from boolmodel.errors import BoolmodelError, check_number
from boolmodel.geometry.lattice import Spacing, checked_spacing
from boolmodel.germgrain.estimators import estimate_model
from boolmodel.germgrain.goodness import SIMULATIONS, Assessment, assess
from boolmodel.germgrain.model import BooleanModel, BooleanModel3D, Model
from boolmodel.germgrain.noise import GRAINS_TOO_SMALL, PINHOLE, noise_scale, without_specks
from boolmodel.germgrain.simulate import Seed
from boolmodel.germgrain.window import Window

MAX_FIT_PIXELS = 512**3  # A fit takes about 15 bytes of memory for each.

SMALLEST_GRAIN = 2.5  # in pixels. Pure noise is a Boolean model too, of grains of one pixel.
LEAST_BREADTH = 1.5  # of a grain, in the longest steps of an uneven spacing


class Fit:
    """What a fitted model has besides its parameters.

    `scale` is the length in pixels below which detail was taken for noise, and `specks` the size
    in pixels of the largest object that was dropped as a speck. Both are 0 for a clean image.
    """

    scale: int
    specks: int
    _window: Window  # It takes two bits a pixel, so a long list of fits stays small.
    _spacing: tuple[float, ...]

    def assess(self, simulations: int = SIMULATIONS, rng: Seed = 0) -> Assessment:
        """The intervals and the test, from a chosen number of simulations and a chosen seed."""
        model = cast(Model, self)
        return assess(model, self._window, self._spacing, self.scale, self.specks, simulations, rng)

    @cached_property
    def assessment(self) -> Assessment:
        """The intervals and the test, with the curves that it compared. Made on first use."""
        return self.assess()

    @property
    def low(self) -> Model:
        """The lower ends of the 95 % intervals, as in `fit.low.intensity`."""
        return self.assessment.low

    @property
    def high(self) -> Model:
        """The upper ends of the 95 % intervals."""
        return self.assessment.high

    @property
    def p_value(self) -> float:
        """The p-value of the test that the image is a Boolean model of convex grains."""
        return self.assessment.p_value

    @property
    def rejected(self) -> bool:
        """Whether that test fails at 5 %. The numbers then do not count or measure real grains."""
        return self.assessment.rejected


class ImageFit(BooleanModel, Fit):
    """A Boolean model that was fitted to an image."""


class VolumeFit(BooleanModel3D, Fit):
    """A Boolean model that was fitted to a volume."""


def fit_boolean_model(
    binary: ArrayLike,
    mask: ArrayLike | None = None,
    *,
    scale: int | None = None,
    spacing: Spacing = 1,
) -> ImageFit | VolumeFit:
    """Estimate the number and the size of overlapping grains.

    True, or non-zero, pixels of `binary` are the grains, and only those inside `mask` are looked
    at. The scale of the noise is found from the image, unless `scale` gives it in pixels. With
    `scale=0`, nothing is taken for noise, not even specks. Lengths are in pixels, or in the unit of
    `spacing`: the side of a pixel, or the distances between pixels along (y, x) or (z, y, x).

    The result for an image has `intensity`, `mean_area` and `mean_perimeter`. That for a volume
    has `intensity`, `mean_volume`, `mean_surface` and `mean_breadth`. Both have the closed forms
    of the model, the `scale` and the size of the `specks`, and, worked out on first use, the ends
    `low` and `high` of 95 % intervals, a `p_value` and the verdict `rejected`.

    An image is refused if it is all true or all false, shows the end of no grain, or has grains
    that cannot be told from noise or that slip between the layers.

    >>> from boolmodel.germgrain.simulate import simulate_discs
    >>> fit = fit_boolean_model(simulate_discs((256, 256), 0.01, radius=4, rng=0))
    >>> round(fit.intensity, 2), round(fit.mean_area, -1), fit.scale
    (0.01, 50.0, 0)
    >>> fit.low.intensity < 0.01 < fit.high.intensity, fit.rejected
    (True, False)
    """
    if np.size(binary) > MAX_FIT_PIXELS:
        raise BoolmodelError(f"a fit takes at most {MAX_FIT_PIXELS:,} pixels; crop the image")
    window = Window.of(binary, mask)
    spacing = checked_spacing(spacing, len(window.shape))
    if scale is not None:
        check_number("scale", scale, 0, max(window.shape), whole=True)
    total, vacant = np.count_nonzero(window.inside), np.count_nonzero(window.vacant)
    if not 0 < vacant < total:
        raise BoolmodelError(
            f"a fit needs both grains and background, but {total - vacant:,} of the "
            f"{total:,} pixels looked at are set; check the threshold and the mask"
        )

    window, specks = (window, 0) if scale == 0 else without_specks(window)
    if scale is None:
        # Whatever leaves specks on the background also leaves pinholes in the grains.
        scale = max(noise_scale(window), PINHOLE if specks else 0)
    model = estimate_model(window, scale, spacing)
    if -math.log1p(-model.coverage) / model.intensity < SMALLEST_GRAIN * math.prod(spacing):
        raise BoolmodelError(GRAINS_TOO_SMALL)
    breadth = (
        model.mean_perimeter / math.pi if isinstance(model, BooleanModel) else model.mean_breadth
    )
    if max(spacing) > min(spacing) and breadth < LEAST_BREADTH * max(spacing):
        raise BoolmodelError(
            f"the grains are only about {breadth / max(spacing):.2g} steps wide along the coarsest "
            "axis, so that many fall between its pixels and cannot be counted; take finer steps"
        )

    numbers = astuple(model)
    fit = ImageFit(*numbers) if isinstance(model, BooleanModel) else VolumeFit(*numbers)
    fit.scale, fit.specks, fit._window = scale, specks, Window(window.shape, window.bits)
    fit._spacing = spacing
    return fit
