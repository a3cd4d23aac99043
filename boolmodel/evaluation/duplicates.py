"""Find the rows that show the same picture, and so must share a fold.

A near-duplicate may have been compressed, cropped, rescaled, re-exposed, flipped or turned.

1. While an image is measured, its *fingerprint* is kept: its size and two grey *views* of 32 x 32
   pixels. One is the whole image, shrunk, and survives rescaling. The other is the centre at full
   resolution, and survives cropping. Each is stretched to 0..255, which removes the exposure.
2. Comparing all pairs would take too long. So each image gets *signatures*, short unit vectors that
   those changes hardly alter, and only its nearest neighbour by each signature is a candidate.
3. A candidate is registered with the image by phase correlation (Kuglin and Hines 1975), and is a
   duplicate if their fine detail then agrees.

Positions are fractions of a view's side, from -1/2 to 1/2, and frequencies are cycles per side. A
view's *extent* is the central fraction of its height and of its width that is compared.
"""

import struct
from collections.abc import Iterator, Sequence
from functools import lru_cache
from hashlib import sha1
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boolmodel.core.arrays import Array, Floats, Ints
from boolmodel.core.dataset import Dataset
from boolmodel.core.parallel import progress
from boolmodel.errors import note
from boolmodel.evaluation.folds import equal_rows, first_in_group, merge_groups, numbered
from boolmodel.geometry.blocks import strips
from boolmodel.geometry.components import union_find

ORIENTATIONS = 8  # the flips and quarter turns of an image


def same_image(regions: Dataset) -> Ints:
    """A number for each row, shared by rows of one file name or of near-duplicate pixels."""
    # A name is relative to its own input, so it tells nothing between training and test rows.
    names = numbered((s.is_test, s.name or row) for row, s in enumerate(regions))
    prints = [s.appearance.fingerprint if s.appearance else b"" for s in regions]
    if not all(prints):
        return names
    exact, near = numbered(prints), near_duplicates(prints)
    return merge_groups(
        names, exact, _without_class_patterns(near, exact, numbered(regions.labels))
    )


def duplicates(regions: Dataset) -> Ints:
    """Like `same_image`, but rows of images are also duplicates if all their features are equal.

    The rows of other tables are never duplicates: two people may well give the same answers.
    """
    if not any(sample.name or sample.appearance for sample in regions.samples):
        return np.arange(len(regions))
    return merge_groups(same_image(regions), equal_rows(regions.features.values))


def repeated_rows(values: Floats) -> Ints:
    """Like `equal_rows`, unless the columns take so few values that rows are equal by chance.

    That is so if they allow fewer combinations than there are pairs of rows.
    """
    equal = equal_rows(values)
    if equal.max() + 1 == len(values):
        return equal
    log_combinations = sum(np.log(len(np.unique(column))) for column in values.T)
    return equal if log_combinations >= 2 * np.log(len(values)) else np.arange(len(values))


def _without_class_patterns(near: Ints, exact: Ints, classes: Ints) -> Ints:
    """Dissolve any set of near-duplicates with most of a class and over `ORIENTATIONS` images.

    Such a set shows a regular texture, such as stripes of one width, rather than one specimen.
    """
    images = np.unique(first_in_group(exact))
    pairs, sizes = np.unique([near[images], classes[images]], axis=1, return_counts=True)
    patterns = pairs[
        0, sizes > np.maximum(np.bincount(classes[images])[pairs[1]] / 2, ORIENTATIONS)
    ]
    if len(patterns):
        note("most images of a class look like one picture; if they are copies, give them a group")
    return np.where(np.isin(near, patterns), -1 - exact, near)


# Step 1: fingerprints

SIDE = 32
SMALLEST = 16  # pixels a side. Smaller images have too little detail to tell a copy from chance.
STRIP_PIXELS = 2**18  # converted to floats at a time, to bound the memory
FINGERPRINT = np.dtype([("shape", "<i4", 2), ("views", "u1", (2, SIDE, SIDE))])
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def fingerprint(image: Array) -> bytes:
    """The bytes of a `FINGERPRINT`; for a tiny or flat image, only a digest of its pixels."""
    pixels = np.asarray(image)
    height, width = pixels.shape[:2]
    if min(height, width) < SMALLEST:
        return digest(pixels)
    down, across = _shrinking(height), _shrinking(width)
    step = max(STRIP_PIXELS // width, 1)
    whole = down[:, :step] @ _grey(pixels[:step]) @ across.T
    for top in range(step, height, step):
        whole += down[:, top : top + step] @ _grey(pixels[top : top + step]) @ across.T
    if not (shrunk := _stretched(whole)):
        return digest(pixels)
    centre = _stretched(_grey(pixels[_centre(height)][:, _centre(width)]))
    return struct.pack("<2i", height, width) + shrunk + (centre or bytes(SIDE**2))


def digest(image: Any) -> bytes:
    """A hash of an image's values relative to the largest, which is the same at any bit depth."""
    pixels = np.atleast_3d(image)
    pixels = np.nan_to_num(pixels, posinf=0, neginf=0) if pixels.dtype.kind == "f" else pixels
    low, high = float(pixels.min()), float(pixels.max())
    if low == high:  # A flat picture has nothing but its value.
        return sha1(repr((pixels.shape, high)).encode(), usedforsecurity=False).digest()
    hashed = sha1(repr(pixels.shape).encode(), usedforsecurity=False)
    for rows in strips(pixels[..., 0]):
        # Adding 0.001 keeps rounding errors from truncating a whole number to the one below.
        shares = pixels[rows].astype(float) * (255 / max(high, -low)) + 0.001
        hashed.update(shares.astype(np.int16).tobytes())
    return hashed.digest()


def _stretched(view: Array) -> bytes:
    """The bytes of a view stretched from 0 to 255; empty if it is flat but for rounding errors."""
    low, high = view.item(view.argmin()), view.item(view.argmax())
    if high - low <= 1e-5 * abs(high) + 1e-30:
        return b""
    return bytes(((view - low) * (255.5 / (high - low))).astype(np.uint8).tobytes())


def _grey(pixels: Array) -> Array:
    """The luma of a colour image, which JPEG keeps best, or the mean of any other channels."""
    values = pixels.astype(np.float32)
    values = np.nan_to_num(values, posinf=0, neginf=0) if pixels.dtype.kind == "f" else values
    if values.ndim == 2:
        return values
    return np.asarray(values @ _LUMA if values.shape[2] == 3 else values.mean(axis=2))


@lru_cache(256)
def _shrinking(length: int) -> Array:
    """(SIDE, length) resampling weights: Gaussians of sigma half a step, to limit aliasing."""
    step = length / SIDE
    distances = (np.arange(SIDE)[:, None] + 0.5) * step - (np.arange(length) + 0.5)
    # The cap keeps the weights clear of subnormal numbers, with which arithmetic is slow.
    weights = np.exp(-np.minimum(2 * (distances / max(step, 1)) ** 2, 40))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def _centre(length: int) -> slice | Array:
    """The middle SIDE pixels; the outermost repeat if there are fewer."""
    start = (length - SIDE) // 2
    if start >= 0:
        return slice(start, start + SIDE)
    return np.clip(np.arange(start, start + SIDE), 0, length - 1)


# Step 2: the search for candidates

BLOCK = 4096  # the most images among which the nearest neighbour is found exactly
ROUNDS = 3  # the number of random partitions into blocks, if there are more images
PORTION = 256  # images processed at a time, so that they stay in the cache
MIN_SIMILARITY = 0.5  # Signatures whose cosine is no higher belong to different pictures.
BACKGROUND_RANK = 5  # The fifth nearest neighbour shows how similar unrelated images are.


def near_duplicates(fingerprints: Sequence[bytes]) -> Ints:
    """A number for each fingerprint, which those of one picture share.

    >>> a, b, c = np.random.default_rng(0).random((3, 40, 40))
    >>> near_duplicates([fingerprint(image) for image in (a, b, a[2:, 1:], c, 3 * b.T)]).tolist()
    [0, 1, 0, 2, 1]
    """
    distinct = [f for f in dict.fromkeys(fingerprints) if len(f) == FINGERPRINT.itemsize]
    sets = _link(np.frombuffer(b"".join(distinct), FINGERPRINT)) if distinct else np.arange(0)
    set_of = dict(zip(distinct, sets.tolist(), strict=True))
    return numbered(set_of.get(f, f) for f in fingerprints)


def _link(prints: Array) -> Ints:
    """Link each image to its nearest neighbour if that is a duplicate, until nothing changes."""
    whole, centre = prints["views"][:, 0], prints["views"][:, 1]
    # Different cells often have nearly the same thumbnail, so that search tries only the pairs
    # that pass the ratio test. The other two also try any pair that is close.
    searches = (_thumbnails(whole), False), (_amplitudes(whole), True), (_amplitudes(centre), True)
    rng, rounds = np.random.default_rng(0), 1 if len(prints) <= BLOCK else ROUNDS
    sets: Ints = np.arange(len(prints))
    tried = set()
    for signatures, any_close in progress(searches * rounds, "searches for copies", 3 * rounds):
        for block in _blocks(signatures, np.arange(len(prints)), rng):
            queries = block
            while len(queries):
                links = []
                for one, other, similarity, background in _neighbours(
                    signatures, queries, block, sets
                ):
                    stands_out = 1 - similarity < (1 - background) / 10 < np.inf
                    if not (stands_out or (any_close and similarity > min(0.8, background + 0.2))):
                        continue
                    if (case := (min(one, other), max(one, other), stands_out)) not in tried:
                        tried.add(case)
                        if is_duplicate(prints[one], prints[other], stands_out):
                            links.append((one, other))
                ends = np.array(links, int).reshape(-1, 2)
                sets = union_find(len(sets), *sets[ends.T])[0][sets]
                queries = np.unique(ends)
    return sets


def _thumbnails(views: Array) -> Array:
    """Signatures that hold a view at 8 x 8 pixels. Compression hardly changes them."""
    means = np.repeat(np.eye(8, dtype=np.float32), SIDE // 8, axis=1)
    parts = [means @ part.astype(np.float32) @ means.T for part in _portions(views)]
    coarse = np.concatenate(parts).reshape(len(views), -1)
    return _unit_length(coarse - coarse.mean(axis=1, keepdims=True))


def _amplitudes(views: Array) -> Array:
    """Signatures that hold the log amplitude spectrum, summed over flips and quarter turns.

    A shift changes only the phases. The leading principal components describe the kind of texture
    rather than the single picture, so they are whitened.
    """
    down, across = np.nonzero(np.triu(RADII[BAND:, BAND:] <= BAND))
    parts = []
    for part in _portions(views):
        amplitude = abs(spectra(part))
        quarter = amplitude[..., BAND:] + amplitude[..., BAND::-1]
        parts.append(np.log1p(quarter[:, down, across] + quarter[:, across, down]))
    logs = np.concatenate(parts)
    logs -= logs.mean(axis=0)
    variances, axes = np.linalg.eigh(logs.T @ logs)
    # Whiten less with few images, where a pair of duplicates forms a component of its own.
    level = variances.mean() * (0.1 + 2 * len(variances) / len(logs)) + 1e-6
    return _unit_length(logs @ (axes / np.sqrt(variances.clip(level))))


def _portions(array: Array) -> list[Array]:
    return np.split(array, range(PORTION, len(array), PORTION))


def _unit_length(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9))


def _blocks(signatures: Array, images: Ints, rng: np.random.Generator) -> list[Ints]:
    """The leaves of a random projection tree. Near neighbours mostly share a leaf."""
    if len(images) <= BLOCK:
        return [images]
    order = np.argsort(signatures[images] @ rng.normal(size=signatures.shape[1]))
    halves = np.array_split(images[order], 2)
    return [block for half in halves for block in _blocks(signatures, np.sort(half), rng)]


def _neighbours(
    signatures: Array, queries: Ints, block: Ints, sets: Ints
) -> Iterator[tuple[int, int, float, float]]:
    """Yield each query, its nearest neighbour outside its own set, and two cosine similarities.

    They are those of the nearest neighbour and of the neighbour of rank `BACKGROUND_RANK`. Queries
    with no neighbour above `MIN_SIMILARITY` are skipped.
    """
    candidates, their_sets = signatures[block].T.copy(), sets[block]
    has_duplicates = np.bincount(sets)[sets] > 1
    for part in _portions(queries):
        cosines, rows = signatures[part] @ candidates, np.arange(len(part))
        cosines[rows, np.searchsorted(block, part)] = -np.inf
        for row in np.flatnonzero(has_duplicates[part]):
            cosines[row, their_sets == sets[part[row]]] = -np.inf
        nearest = cosines.argmax(axis=1)
        similarity = cosines[rows, nearest]
        near = similarity > MIN_SIMILARITY
        cosines, rows = cosines[near], rows[: near.sum()]
        for _ in range(BACKGROUND_RANK - 1):
            cosines[rows, cosines.argmax(axis=1)] = -np.inf
        columns = part[near], block[nearest[near]], similarity[near], cosines.max(axis=1)
        yield from zip(*(column.tolist() for column in columns), strict=True)


# Step 3: registration

Extent: TypeAlias = tuple[float, float]

WHOLE: Extent = (1.0, 1.0)
BAND = 12  # the highest frequency; higher ones do not survive the shrinking of an image
FREQUENCIES = np.arange(-BAND, BAND + 1)
RADII = np.hypot(FREQUENCIES[:, None], FREQUENCIES)
SHIFTS = np.arange(-16, 17) / 64
_COMPARED = (RADII >= 2) & (RADII <= BAND)  # The lowest frequencies are mostly lighting.
_COMPARED_COUNT = int(_COMPARED.sum())
_PLACES = (np.arange(SIDE) + 0.5) / SIDE - 0.5
_SHIFTING = np.exp(2j * np.pi * np.outer(SHIFTS, FREQUENCIES)).astype(np.complex64)


class Alignment(NamedTuple):
    """Two views, and the flip and shift with which they match best.

    A shared spot or edge can raise the `phase_correlation`, and a periodic texture the `agreement`.
    Only duplicates score high on both.
    """

    phase_correlation: float  # the height of its peak; 1 for equal views
    views: tuple[Array, Array]  # the second is flipped as needed
    extents: tuple[Extent, Extent]
    shift: Floats  # down and across

    def agreement(self) -> tuple[float, float]:
        """The correlation of the views' `_details`, and the smaller fraction that is not flat."""
        a, b = map(_details, self.views, self.extents, (self.shift / 2, -self.shift / 2))
        correlation = np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-9)
        return float(correlation), min(np.count_nonzero(abs(x) > 0.5) for x in (a, b)) / a.size


def is_duplicate(first: Array, second: Array, stands_out: bool) -> bool:
    """Whether two fingerprints show the same picture.

    A pair `stands_out` if it is ten times closer than unrelated images are (a ratio test). Moderate
    agreement then suffices, which allows for heavy compression. Any other pair must also match at
    the centre: different solar cells or weaves look alike when shrunk, but not at full resolution.
    """
    tried: list[tuple[Alignment, Array]] = []
    transposed = second["views"].mT, second["shape"][::-1]
    for (view, centre), shape in (second["views"], second["shape"]), transposed:
        common = np.minimum(first["shape"], shape)
        cropped = tuple(common / first["shape"]), tuple(common / shape)
        for extents in {(WHOLE, WHOLE), cropped}:  # One was rescaled, or else cropped.
            if np.min(extents) > 2 / 3:
                tried.append((align(first["views"][0], view, extents), centre))
    whole, centre = max(tried, key=lambda pair: pair[0].phase_correlation)
    agreement, detail = whole.agreement()
    if stands_out:  # The less there is to see, the more exactly it must be the same.
        return bool(agreement > 0.5 and whole.phase_correlation + detail > 1)
    if whole.phase_correlation < 0.6 or agreement < 0.75 or detail < 0.35:
        return False
    middle = align(first["views"][1], centre, (WHOLE, WHOLE))
    return bool(middle.phase_correlation > 0.45 and middle.agreement()[0] > 0.7)


def spectra(views: Array, extent: Extent = WHOLE) -> Array:
    """The Fourier coefficients of views (..., SIDE, SIDE), less their mean, under a Hann window.

    The frequencies run from 0 to BAND downwards, and from -BAND to BAND across. The other half of
    the spectrum is the conjugate of this one.
    """
    down, across = _fourier_basis(extent[0])[BAND:], _fourier_basis(extent[1])
    window = np.outer(down[0].real, across[BAND].real)
    means = np.tensordot(views, window / window.sum(), 2)[..., None, None]
    columns = (views - means).mT.reshape(-1, SIDE) @ down.T.copy().view(np.float32)
    rows = columns.view(np.complex64).reshape(-1, SIDE, BAND + 1).mT.reshape(-1, SIDE)
    return np.reshape(rows @ across.T, (*views.shape[:-2], BAND + 1, -1))


def align(first: Array, second: Array, extents: tuple[Extent, Extent]) -> Alignment:
    """Register `second` with `first`, over four flips and shifts of up to a quarter of a side.

    The best alignment is the peak of the *phase correlation*: the cross-correlation of the views
    after every frequency has been scaled to the same amplitude.
    """
    ours, theirs = _phases(spectra(first, extents[0])), _phases(spectra(second, extents[1]))
    flips = [np.s_[::down, ::across] for down in (1, -1) for across in (1, -1)]
    products = ours * np.conj([theirs[flip] for flip in flips])
    correlations = (_SHIFTING @ products @ _SHIFTING.T).real
    flip, *shift = np.unravel_index(correlations.argmax(), correlations.shape)
    return Alignment(correlations.max(), (first, second[flips[flip]]), extents, SHIFTS[shift])


@lru_cache(256)
def _fourier_basis(extent: float) -> Array:
    """(frequencies, SIDE): a Fourier transform along one axis, with its window."""
    x = _PLACES / extent
    window = np.cos(np.pi * x.clip(-0.5, 0.5)) ** 2
    return np.asarray(window * np.exp(-2j * np.pi * np.outer(FREQUENCIES, x)), np.complex64)


def _phases(half: Array) -> Array:
    """The full spectrum, with equal amplitudes in the compared band and a total power of 1."""
    spectrum = np.concatenate([half[:0:-1, ::-1].conj(), half])
    phases: Array = spectrum * (_COMPARED / (abs(spectrum) + 0.01)) / _COMPARED_COUNT**0.5
    return phases


def _details(view: Array, extent: Extent, shift: Floats) -> Floats:
    """The soft sign of a difference of Gaussians, sampled on a grid that is moved by `shift`.

    It is near 1 on a bump, near -1 in a dip, and near 0 where the contrast is below a grey level.
    """
    share = np.array(extent)[:, None, None]
    grid = np.linspace(-0.36, 0.36, 24)[:, None] + shift[:, None, None]
    distances = (grid - _PLACES / share) * SIDE
    weights = np.exp(-0.5 * (distances / np.array([0.8, 1.3])[:, None, None, None]) ** 2)
    weights /= weights.sum(axis=-1, keepdims=True)  # (widths, axes, grid, SIDE)
    narrow, wide = weights[:, 0] @ view @ weights[:, 1].mT
    soft_signs: Floats = (narrow - wide) / (abs(narrow - wide) + 0.3)
    return soft_signs
