"""The sets that the default descriptor measures: which pixels each holds, and what it is called.

All are found in a region's interior, and none changes with exposure.
"""

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats, ratio
from boolmodel.geometry.binary import Words, count, pack, pack_where
from boolmodel.geometry.blocks import filter_in_strips
from boolmodel.texture import curves, layers, scales
from boolmodel.texture.curves import Member, Sets, by_mean_magnitude
from boolmodel.texture.layers import interior
from boolmodel.texture.recipes import GRAINS, HUE_WORDS, SIZES, more_than, spots
from boolmodel.texture.workspace import Workspace, remembered

_SPOTS = {
    "darkest": ("very dark", -2),
    "dark": ("dark", -1),
    "half": ("locally brighter", 0),
    "bright": ("bright", 1),
    "brightest": ("very bright", 2),
}
_GREYS = {
    "darkest": ("the darkest parts", -1.4),
    "dark": ("the dark parts", -0.7),
    "half": ("the brighter parts", 0),
    "bright": ("the bright parts", 0.7),
    "brightest": ("the brightest parts", 1.4),
}
_EDGES = {"faint": ("faint or stronger ", 0.5), "clear": ("", 1), "strong": ("strong ", 2)}
_RANKS = (
    "summits",
    "near-summits",
    "crests",
    "shoulders",
    "even slopes",
    "footslopes",
    "troughs",
    "near-hollows",
    "hollows",
)
RADII = {1: 1, 2: 2, 4: 3}
FORMS = {
    "flank": ("slopes", "slopes more than it bends"),
    "peak": ("peaks", "bends down both ways"),
    "ridge": ("ridges", "bends down one way"),
    "saddle": ("saddles", "bends up one way and down the other"),
    "valley": ("valleys", "bends up one way"),
    "pit": ("pits", "bends up both ways"),
}


def _edges(width: int, *levels: str) -> Sets:
    members = []
    for level in levels:
        words, height = _EDGES[level]
        meaning = f"edges about {width} px wide with {more_than(height)}the mean slope"
        members.append(
            Member(f"slope{width}_{level}", f"{words}{GRAINS[width]} edges", meaning, height)
        )
    return Sets(interior("slope", width), tuple(members), by_mean_magnitude)


def _lines(width: int) -> Sets:
    meaning = f"lines about {width} px wide, whose two curvatures differ by more than the mean"
    member = Member(f"lines{width}", f"{GRAINS[width]} lines", meaning, 1)
    return Sets(interior("gap", width), (member,), by_mean_magnitude)


def _greys() -> Sets:
    members = []
    for level, (title, height) in _GREYS.items():
        side = "darker" if height < 0 else "brighter"
        by = f" by {more_than(abs(height))}the mean deviation" if height else ""
        meaning = f"the parts that, lightly smoothed, are {side} than the mean{by}"
        members.append(Member(f"tone4_{level}", title, meaning, height))
    return Sets(interior("deviation", 4), tuple(members), by_mean_magnitude)


def _tinted(hue: str) -> Sets:
    meaning = (
        f"the parts that, lightly smoothed, have more than the mean excess of {HUE_WORDS[hue]}"
    )
    member = Member(f"more_{hue}", f"the more {hue} parts", meaning)
    return Sets(interior("deviation", 4, hue), (member,), by_mean_magnitude)


def _ranks(width: int) -> Sets:
    radius = RADII[width]
    seen = f" that, seen at a width of {width} px, have" if width > 1 else " with"
    members = (
        Member(
            f"rank{width}_{k}",
            f"{SIZES[width]} {title}",
            f"pixels{seen} {k} brighter among their 8 neighbours about {radius} px away",
        )
        for k, title in enumerate(_RANKS)
    )
    return Sets(interior("smooth", width), tuple(members), _by_rank)


def _by_rank(work: Workspace, sets: Sets) -> Words:
    """Sort the pixels by how many of 8 neighbours are brighter, as local binary patterns do."""
    radius = RADII[sets.layer.width]

    def count_brighter(grid: Array) -> Array:
        flat, brighter = grid.ravel(), np.zeros(grid.size, np.uint8)
        for down, right in curves.offsets(radius):
            step = down * grid.shape[2] + right
            brighter[:-step] += (flat[step:] > flat[:-step]).view(np.uint8)
            brighter[step:] += (flat[:-step] > flat[step:]).view(np.uint8)
        return brighter.reshape(grid.shape)

    picture = layers.smooth(work, "region", sets.layer.width)
    ranks = filter_in_strips(count_brighter, radius, picture)
    # From the very edge a step could clear the frame. So a region that is all edge has no ranks.
    inner = pack(layers.depth(work) > 1)
    by_rank: Words = pack_where(np.equal, ranks, np.arange(len(_RANKS))[:, None]) & inner
    return by_rank


def _forms(width: int) -> Sets:
    members = (
        Member(
            f"form{width}_{form}",
            f"{SIZES[width]} {title}",
            f"places where the grey surface, seen at a width of {width} px, {meaning}",
        )
        for form, (title, meaning) in FORMS.items()
    )
    return Sets(interior("gap", width), tuple(members), _by_curvature)


def _flags(*tests: Bools) -> Array:
    """Up to 8 tests of each pixel in one byte, so that a large image can be worked in strips."""
    flags = np.zeros(tests[0].shape, np.uint8)
    for test in reversed(tests):
        flags += flags
        flags += test.view(np.uint8)
    return flags


def _packed_flags(flags: Array, tests: int) -> Words:
    return pack_where(np.bitwise_and, flags, 2 ** np.arange(tests)[:, None])


def _by_curvature(work: Workspace, sets: Sets) -> Words:
    """Sort the pixels by the slope, the sum L of the principal curvatures and their difference D.

    Where the slope does not prevail, |L| > 2 D is a peak or a pit, D > 2 |L| a saddle, and the rest
    a ridge or a valley. A pixel of a flat area is in no set.
    """
    width = sets.layer.width

    def tests(grid: Array, gap: Array, slope: Array) -> Array:
        total = scales.laplacian(grid)
        bend = np.abs(total)
        # Curvature falls faster than slope as a picture is smoothed, hence the factor.
        steep = slope > 3 * width / 4 * np.maximum(bend, gap)
        return _flags(total < 0, total > 0, bend > 2 * gap, gap > 2 * bend, steep)

    pictures = (layers.values(work, interior(kind, width)) for kind in ("gap", "slope"))
    flags = filter_in_strips(tests, 1, layers.smooth(work, "region", width), *pictures)
    down, up, is_round, is_saddle, flank = _packed_flags(flags, 5)
    line = ~(is_round | is_saddle)
    bent = [is_round & down, line & down, is_saddle, line & up, is_round & up]
    return np.array([flank, *(form & ~flank for form in bent)])


GREYS = _greys()
SPOTS = {width: spots(interior("band", width), "detail", _SPOTS) for width in (1, 2, 4)}
SPOTS[8] = spots(interior("band", 8), "detail", dict(list(_SPOTS.items())[1:-1]))
EDGES = {2: _edges(2, *_EDGES), 4: _edges(4, *_EDGES), 8: _edges(8, "clear")}
LINES = {width: _lines(width) for width in (2, 4, 8)}
CURVATURE = {width: _forms(width) for width in (2, 4, 8)}
RANKS = {width: _ranks(width) for width in RADII}
TINTED = {hue: _tinted(hue) for hue in HUE_WORDS}


def pick(sets: Sets, level: str = "") -> tuple[Sets, int]:
    """Return `sets` and the index of its member called `level`, or of its only member."""
    return sets, next(k for k, member in enumerate(sets.members) if member.name.endswith(level))


def _sector(grid: Array, mask: Bools) -> Array:
    """The gradient's direction as four bits, which answer the two questions of `parallelism`.

    The first two are the answers. The others tell whether there is an answer, rather than a tie.
    """
    down, across = scales.gradient(grid, mask)
    diagonal = across * down
    across, down = np.abs(across, out=across), np.abs(down, out=down)
    return _flags(across > down, diagonal > 0, across != down, diagonal != 0)


@remembered
def _directions(work: Workspace, edges: Sets, k: int) -> Words:
    """For two questions, the pixels that say yes, and the edge pixels that have an answer."""
    picture = layers.smooth(work, "region", edges.layer.width)
    sector = filter_in_strips(_sector, 1, picture, layers.mask(work, "region"))
    bits = _packed_flags(sector, 4)
    return np.array([bits[:2], bits[2:] & curves.member(work, edges, k)])


def parallelism(work: Workspace, edges: Sets, k: int, lag: int) -> Floats:
    """How far edge pixels `lag` apart agree in direction: 1 parallel, 0 unrelated, -1 crossing.

    Each is asked whether it is nearer to upright than to level, and nearer to one diagonal than to
    the other. This is the share of like answers less the share of unlike ones.
    """
    yes, answered = directions = _directions(work, edges, k)
    seen, is_pair = curves.partners(work, edges.layer, directions, lag)
    pairs = seen[:, 1] & answered & is_pair[:, None]
    asked, unlike = (count(s).sum(axis=(0, 1)) for s in (pairs, pairs & (seen[:, 0] ^ yes)))
    return ratio(asked - 2 * unlike, asked)
