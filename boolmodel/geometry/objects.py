"""The area and contour length of every object of an image."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from boolmodel.core.arrays import Array, Ints
from boolmodel.geometry.components import connected_runs, union_find
from boolmodel.geometry.windows import corners, strips


@dataclass(frozen=True, eq=False)
class Objects:
    """Some objects of an image, one entry each."""

    start: Ints  # the flat index of one of its pixels
    area: Array  # pixels
    contour: Array  # pixel widths


def chain_steps(framed: Array, connectivity: int) -> tuple[Array, Array]:
    """How many straight and diagonal steps of Freeman's chain each pixel (flat) accounts for.

    No border needs to be followed. The chain steps between two neighbouring pixels of an object
    once for each side of the pair that is free, and a window shows just that:

        # #   one straight      # #   one diagonal      # .   two diagonal steps, there and
        . .   step              # .   step              . #   back; none if 4-connected

    The step is counted on the first pixel of the pair. Borders of holes are counted like any other.
    """
    a, b, c, d = corners(framed)
    ab, ac, ad, bc, bd, cd = a == b, a == c, a == d, b == c, b == d, c == d
    straight, diagonal = np.zeros((2, *framed.shape), np.uint8)
    on_a, on_b, on_c, _ = corners(straight)
    on_a += (ab ^ ac) & ~ad  # along the top or down the left
    on_b += bd & ~ab & ~bc  # down the right
    on_c += cd & ~ac & ~bc  # along the bottom
    on_a, on_b, _, _ = corners(diagonal)
    for steps, pair, one_side, other_side in (on_a, ad, ab, ac), (on_b, bc, ab, bd):
        joined = pair if connectivity == 8 else pair & (one_side | other_side)
        steps += joined & ~one_side
        steps += joined & ~other_side
    return straight.ravel(), diagonal.ravel()


def measure_objects(framed: Array, connectivity: int = 8) -> Iterator[Objects]:
    """Measure all objects of a framed image, in portions, so that memory stays flat.

    The contour length is u = straight steps + sqrt(2) * diagonal steps: 0 for one pixel, 2 for two
    in a row, 8 for a 3x3 block.

    A large image is worked in strips that share a row. An object that reaches a shared row may go
    on beyond it, so it is kept back as a *piece*, and the pieces are joined at the end.

    >>> (objects,) = measure_objects(np.pad([[1, 1, 0, 2]], 1))
    >>> objects.area.tolist(), objects.contour.tolist()
    ([2.0, 1.0], [2.0, 0.0])
    """
    width = framed.shape[1]
    pieces: list[Objects] = []
    seams: list[Ints] = []  # per strip: the piece under each object pixel of its top, bottom row
    kept_back = 0
    for rows in strips(framed, overlap=1):
        strip = framed[rows]
        runs = connected_runs(strip, connectivity)
        straight, diagonal = map(runs.totals, chain_steps(strip, connectivity))
        count = len(runs.region_start)
        # The bottom row's area is left to the next strip, whose top row it is.
        last_row = strip.size - width
        area = np.bincount(runs.region, runs.length * (runs.start < last_row), count)
        contour = np.bincount(runs.region, straight + np.sqrt(2) * diagonal, count)
        start = runs.region_start + rows.start * width

        top = runs.region_at(np.flatnonzero(strip[0]))
        bottom = runs.region_at(np.flatnonzero(strip[-1]) + last_row)
        cut = np.union1d(top, bottom)
        pieces.append(Objects(start[cut], area[cut], contour[cut]))
        seams += [kept_back + np.searchsorted(cut, row) for row in (top, bottom)]
        kept_back += len(cut)

        is_whole = strip.ravel()[runs.region_start] != 0
        is_whole[cut] = False
        whole = np.flatnonzero(is_whole)
        yield Objects(start[whole], area[whole], contour[whole])
    if kept_back:
        yield _joined(pieces, np.concatenate(seams[0::2]), np.concatenate(seams[1::2]))


def _joined(pieces: list[Objects], below: Ints, above: Ints) -> Objects:
    """Add up the pieces that share a pixel: piece `below[k]` with piece `above[k]`."""
    start = np.concatenate([piece.start for piece in pieces])
    area = np.concatenate([piece.area for piece in pieces])
    contour = np.concatenate([piece.contour for piece in pieces])
    whole, first_piece = union_find(len(start), below, above)
    return Objects(start[first_piece], np.bincount(whole, area), np.bincount(whole, contour))
