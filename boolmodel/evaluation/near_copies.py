"""Find the images that are one picture: saved again, cropped, rescaled, re-exposed or turned.

Aligning every pair would take too long. So each image gets *signatures*, short unit vectors that
such changes leave nearly as they are, and is aligned only with its nearest neighbour by each.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from boolmodel.core.arrays import Array, Ints
from boolmodel.core.parallel import progress
from boolmodel.evaluation.alignment import BAND, RADII, WHOLE, Alignment, align, spectra
from boolmodel.evaluation.fingerprints import FINGERPRINT, SIDE
from boolmodel.evaluation.relatives import numbered
from boolmodel.geometry.components import union_find

BLOCK = 4096  # The most images that are all compared with each other.
ROUNDS = 3  # More images than that are split into blocks this often, each time in another way.
PORTION = 256  # So many images are worked on at a time, so that they stay in the cache.
UNLIKE = 0.5  # Signatures whose cosine is no higher belong to different pictures.
RIVAL_RANK = 5  # The *rival* is the fifth nearest image. It shows how alike different images are.


def near_copies(fingerprints: Sequence[bytes]) -> Ints:
    """A number for each fingerprint, which those of one picture share.

    >>> from boolmodel.evaluation.fingerprints import fingerprint
    >>> a, b, c = np.random.default_rng(0).random((3, 40, 40))
    >>> near_copies([fingerprint(image) for image in (a, b, a[2:, 1:], c, 3 * b.T)]).tolist()
    [0, 1, 0, 2, 1]
    """
    distinct = [f for f in dict.fromkeys(fingerprints) if len(f) == FINGERPRINT.itemsize]
    sets = _link(np.frombuffer(b"".join(distinct), FINGERPRINT)) if distinct else np.arange(0)
    set_of = dict(zip(distinct, sets.tolist(), strict=True))
    return numbered(set_of.get(f, f) for f in fingerprints)


def is_copy(first: Array, second: Array, stands_out: bool) -> bool:
    """Whether two fingerprints show one picture.

    A pair `stands_out` if it is far more alike than other images are. A fair agreement of the
    details then confirms it, which allows for heavy compression. Any other pair must agree well in
    every way, at the centre too: different solar cells or weaves are alike when shrunk, but not
    pixel by pixel.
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


def _link(prints: Array) -> Ints:
    """Link each image to its nearest neighbour if that is a copy, until no new link is found."""
    whole, centre = prints["views"][:, 0], prints["views"][:, 1]
    # Different cells often have nearly the same thumbnail, so that search tries only the pairs
    # that stand out. The other two also try any pair that is close.
    searches = (_thumbnails(whole), False), (_amplitudes(whole), True), (_amplitudes(centre), True)
    rng, rounds = np.random.default_rng(0), 1 if len(prints) <= BLOCK else ROUNDS
    sets: Ints = np.arange(len(prints))
    tried = set()
    for signatures, any_close in progress(searches * rounds, "searches for copies", 3 * rounds):
        for block in _blocks(signatures, np.arange(len(prints)), rng):
            queries = block
            while len(queries):
                links = []
                for one, other, likeness, rival in _neighbours(signatures, queries, block, sets):
                    stands_out = 1 - likeness < (1 - rival) / 10 < np.inf
                    if not (stands_out or (any_close and likeness > min(0.8, rival + 0.2))):
                        continue
                    if (case := (min(one, other), max(one, other), stands_out)) not in tried:
                        tried.add(case)
                        if is_copy(prints[one], prints[other], stands_out):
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
    """Signatures that hold the amplitude of each wave, summed over its flips and quarter turns.

    A shift changes only the phases. The principal components that vary most between the images
    tell the kind of texture, not the single picture, and are scaled down to one level.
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
    # Few images give a poor estimate, in which the very likeness of two copies is a component.
    level = variances.mean() * (0.1 + 2 * len(variances) / len(logs)) + 1e-6
    return _unit_length(logs @ (axes / np.sqrt(variances.clip(level))))


def _portions(array: Array) -> list[Array]:
    return np.split(array, range(PORTION, len(array), PORTION))


def _unit_length(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9))


def _blocks(signatures: Array, images: Ints, rng: np.random.Generator) -> list[Ints]:
    """Halve the images along random directions until few are left. Near ones rarely get parted."""
    if len(images) <= BLOCK:
        return [images]
    order = np.argsort(signatures[images] @ rng.normal(size=signatures.shape[1]))
    halves = np.array_split(images[order], 2)
    return [block for half in halves for block in _blocks(signatures, np.sort(half), rng)]


def _neighbours(
    signatures: Array, queries: Ints, block: Ints, sets: Ints
) -> Iterator[tuple[int, int, float, float]]:
    """Yield each query, its nearest image in another set, and its cosines with that and the rival.

    Queries that are `UNLIKE` all other images are passed over.
    """
    candidates, their_sets = signatures[block].T.copy(), sets[block]
    has_copies = np.bincount(sets)[sets] > 1
    for part in _portions(queries):
        cosines, rows = signatures[part] @ candidates, np.arange(len(part))
        cosines[rows, np.searchsorted(block, part)] = -np.inf
        for row in np.flatnonzero(has_copies[part]):
            cosines[row, their_sets == sets[part[row]]] = -np.inf
        nearest = cosines.argmax(axis=1)
        likeness = cosines[rows, nearest]
        near = likeness > UNLIKE
        cosines, rows = cosines[near], rows[: near.sum()]
        for _ in range(RIVAL_RANK - 1):
            cosines[rows, cosines.argmax(axis=1)] = -np.inf
        columns = part[near], block[nearest[near]], likeness[near], cosines.max(axis=1)
        yield from zip(*(column.tolist() for column in columns), strict=True)
