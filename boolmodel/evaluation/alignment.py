"""Lay one view of an image over another, and say how well their details then agree.

Positions are shares of a view's side, from -1/2 to 1/2, and frequencies are waves per side. A
view's *extent* is the share of its height and of its width, about the centre, that is looked at.
"""

from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from boolmodel.core.arrays import Array, Floats
from boolmodel.evaluation.fingerprints import SIDE

Extent: TypeAlias = tuple[float, float]

WHOLE: Extent = (1.0, 1.0)
BAND = 12  # the highest frequency; finer waves do not survive the shrinking of an image
FREQUENCIES = np.arange(-BAND, BAND + 1)
RADII = np.hypot(FREQUENCIES[:, None], FREQUENCIES)
SHIFTS = np.arange(-16, 17) / 64
_COMPARED = (RADII >= 2) & (RADII <= BAND)  # The slowest waves show mostly the lighting.
_COMPARED_COUNT = int(_COMPARED.sum())
_PLACES = (np.arange(SIDE) + 0.5) / SIDE - 0.5
_SHIFTING = np.exp(2j * np.pi * np.outer(SHIFTS, FREQUENCIES)).astype(np.complex64)


class Alignment(NamedTuple):
    """Two views, and the flip and shift with which they match best.

    One spot or edge that both have can raise the `phase_correlation`, and one regular weave the
    `agreement`. Only a copy has both high.
    """

    phase_correlation: float  # over all frequencies, each counting alike; 1 for equal views
    views: tuple[Array, Array]  # the second is flipped as needed
    extents: tuple[Extent, Extent]
    shift: Floats  # down and across

    def agreement(self) -> tuple[float, float]:
        """The correlation of the views' `_details`, and the lesser share that is not flat."""
        a, b = map(_details, self.views, self.extents, (self.shift / 2, -self.shift / 2))
        correlation = np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-9)
        return float(correlation), min(np.count_nonzero(abs(x) > 0.5) for x in (a, b)) / a.size


def spectra(views: Array, extent: Extent = WHOLE) -> Array:
    """The Fourier coefficients of views (..., SIDE, SIDE), less their mean, under a Hann window.

    The frequencies run from 0 to BAND downwards, and from -BAND to BAND across. The other half of
    the spectrum is the conjugate of this one.
    """
    down, across = _waves(extent[0])[BAND:], _waves(extent[1])
    window = np.outer(down[0].real, across[BAND].real)
    means = np.tensordot(views, window / window.sum(), 2)[..., None, None]
    columns = (views - means).mT.reshape(-1, SIDE) @ down.T.copy().view(np.float32)
    rows = columns.view(np.complex64).reshape(-1, SIDE, BAND + 1).mT.reshape(-1, SIDE)
    return np.reshape(rows @ across.T, (*views.shape[:-2], BAND + 1, -1))


def align(first: Array, second: Array, extents: tuple[Extent, Extent]) -> Alignment:
    """Try `second` flipped in all four ways and shifted by up to a quarter of its side.

    The alignment is the peak of the *phase correlation*: the cross-correlation of the two views
    after every frequency has been given the same strength.
    """
    ours, theirs = _phases(spectra(first, extents[0])), _phases(spectra(second, extents[1]))
    flips = [np.s_[::down, ::across] for down in (1, -1) for across in (1, -1)]
    products = ours * np.conj([theirs[flip] for flip in flips])
    correlations = (_SHIFTING @ products @ _SHIFTING.T).real
    flip, *shift = np.unravel_index(correlations.argmax(), correlations.shape)
    return Alignment(correlations.max(), (first, second[flips[flip]]), extents, SHIFTS[shift])


@lru_cache(256)
def _waves(extent: float) -> Array:
    """(frequencies, SIDE): a Fourier transform along one axis, with its window."""
    x = _PLACES / extent
    window = np.cos(np.pi * x.clip(-0.5, 0.5)) ** 2
    return np.asarray(window * np.exp(-2j * np.pi * np.outer(FREQUENCIES, x)), np.complex64)


def _phases(half: Array) -> Array:
    """The whole spectrum with all its waves equally strong, and a total power of 1."""
    spectrum = np.concatenate([half[:0:-1, ::-1].conj(), half])
    phases: Array = spectrum * (_COMPARED / (abs(spectrum) + 0.01)) / _COMPARED_COUNT**0.5
    return phases


def _details(view: Array, extent: Extent, shift: Floats) -> Floats:
    """Sample a view on a grid moved by `shift`: near 1 on a bump, and near -1 in a dip.

    A difference of two Gaussians finds these. What is fainter than the rounding of the view to
    whole numbers comes out near 0.
    """
    share = np.array(extent)[:, None, None]
    grid = np.linspace(-0.36, 0.36, 24)[:, None] + shift[:, None, None]
    distances = (grid - _PLACES / share) * SIDE
    weights = np.exp(-0.5 * (distances / np.array([0.8, 1.3])[:, None, None, None]) ** 2)
    weights /= weights.sum(axis=-1, keepdims=True)  # (widths, axes, grid, SIDE)
    narrow, wide = weights[:, 0] @ view @ weights[:, 1].mT
    soft_signs: Floats = (narrow - wide) / (abs(narrow - wide) + 0.3)
    return soft_signs
