"""Threshold sets, and what is measured on them: their shape, their place and their covariance.

Cutting a layer at several thresholds gives nested sets, and a measurement of each gives a curve.
Every measurement here is a count of pixels, of pairs or of windows, and comes as (n,).
"""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from boolmodel.core.arrays import Array, Floats, Ints, ratio
from boolmodel.geometry.binary import Words, ahead, count, pack_where, pair_starts
from boolmodel.geometry.minkowski import Functionals, set_functionals
from boolmodel.texture import layers
from boolmodel.texture.layers import Layer
from boolmodel.texture.workspace import LARGE, Workspace, remembered


class Member(NamedTuple):
    """One of a layer's sets, in words."""

    name: str
    title: str  # a plural, such as "bright small spots"
    meaning: str  # the same, exactly
    height: float = 0  # its threshold, in the layer's unit; below 0, the set lies *under* it


@dataclass(frozen=True, eq=False)
class Sets:
    """Some sets of pixels, its `members`, that are cut from one layer.

    `find` gives them packed, as (members, n, words). For a set that lies under its threshold, it
    gives the complement.
    """

    layer: Layer
    members: tuple[Member, ...]
    find: Callable[[Workspace, "Sets"], Words]

    @cached_property
    def heights(self) -> Floats:
        """The members' thresholds, as (members, 1)."""
        return np.array([[member.height] for member in self.members], float)


def above(picture: Array, heights: Floats) -> Words:
    """The threshold sets of whole numbers (n, h, w), for heights (thresholds, n)."""
    # A value exactly on a threshold belongs to neither the bright nor the dark set.
    tops = np.where(np.signbit(heights), np.ceil(heights) - 1, np.floor(heights))
    return pack_where(np.greater, picture, tops)


def by_mean_magnitude(work: Workspace, sets: Sets) -> Words:
    """Cut a layer at multiples of its mean magnitude, which shows shapes however faint they are."""
    unit = layers.mean_magnitude(work, sets.layer)
    return above(layers.values(work, sets.layer), sets.heights * unit)


@remembered
def found(work: Workspace, sets: Sets) -> Words:
    """What `sets.find` gives, computed once."""
    return sets.find(work, sets)


@remembered
def member(work: Workspace, sets: Sets, k: int) -> Words:
    """Set number k, as (n, words)."""
    words = found(work, sets)[k]
    chosen: Words = ~words if sets.members[k].height < 0 else words
    return chosen & layers.packed_domain(work, sets.layer)


@remembered
def shapes(work: Workspace, sets: Sets) -> Functionals:
    """The Minkowski curves: each functional of each set, as (members, n)."""
    width = layers.mask(work, sets.layer.view).shape[2]
    words, inside = found(work, sets), layers.packed_domain(work, sets.layer)
    if words.nbytes < LARGE:
        return set_functionals(words, inside, width)
    # The count needs a dozen copies of its sets, so large ones take turns.
    each = [astuple(set_functionals(one, inside, width)) for one in words]
    return Functionals(*np.stack(each, axis=1))


def area(work: Workspace, sets: Sets, k: int) -> Floats:
    """The set's share of the domain."""
    share: Floats = shapes(work, sets).area[k]
    return 1 - share if sets.members[k].height < 0 else share


@remembered
def _shares(work: Workspace, sets: Sets) -> Floats:
    pixels = count(found(work, sets) & layers.packed_domain(work, sets.layer))
    shares: Floats = pixels / layers.pixels(work, sets.layer)
    return shares


def share(work: Workspace, sets: Sets, k: int) -> Floats:
    """The share of the domain's pixels that lie in the set. `area` counts windows instead."""
    above: Floats = _shares(work, sets)[k]
    return 1 - above if sets.members[k].height < 0 else above


def boundary(work: Workspace, sets: Sets, k: int) -> Floats:
    """The length of its outline per pixel, which its complement shares."""
    length: Floats = shapes(work, sets).boundary[k]
    return length


def euler(work: Workspace, sets: Sets, k: int) -> Floats:
    """Its objects less its holes, per 1,000 pixels. The holes of a complement are its objects."""
    number: Floats = shapes(work, sets).euler[k]
    # Unlike -number, 0 - number never prints as -0.
    return 1000 * (0 - number if sets.members[k].height < 0 else number)


def anisotropy(work: Workspace, sets: Sets, k: int) -> Floats:
    """How far its outline keeps to one direction, from 0 to about 1."""
    alignment: Floats = shapes(work, sets).anisotropy[k]
    return alignment


@remembered
def places(work: Workspace, sets: Sets) -> Floats:
    """The share of each zone that each set covers, as (zones, members, n)."""
    words, zones = found(work, sets), layers.packed_zones(work, sets.layer.view)
    covered = np.array([count(words & zone) for zone in zones])
    total = count(zones)[:, None]
    return ratio(np.where(sets.heights < 0, total - covered, covered), total)


def zone_share(work: Workspace, sets: Sets, k: int, zone: int) -> Floats:
    """The share of a zone that the set covers; 0 for a zone with no pixel."""
    share: Floats = places(work, sets)[zone, k]
    return share


def offsets(lag: int) -> list[tuple[int, int]]:
    """The whole steps (down, right) in four directions that are nearest to `lag` pixels long.

    >>> offsets(7)
    [(0, 7), (7, 0), (5, 5), (5, -5)]
    """
    step = round(lag / 2**0.5)
    return [(0, lag), (lag, 0), (step, step), (step, -step)]


@remembered
def _pair_starts(work: Workspace, width: int, inset: int, lag: int) -> Words:
    layer = Layer("region", width, "", inset)
    inside, shape = layers.packed_domain(work, layer), layers.mask(work, "region").shape[1:]
    return np.array([pair_starts(inside, shape, offset) for offset in offsets(lag)])


def partners(work: Workspace, layer: Layer, words: Words, lag: int) -> tuple[Words, Words]:
    """For four directions: the bit of the pixel `lag` away, and whether both lie in the domain."""
    width = layers.mask(work, "region").shape[2]
    seen = np.array([ahead(words, down * width + right) for down, right in offsets(lag)])
    return seen, _pair_starts(work, layer.width, layer.inset, lag)


def count_pairs(work: Workspace, sets: Sets, k: int, lag: int) -> tuple[Ints, Ints]:
    """For each direction, the pairs `lag` apart in a set, and those in the whole domain."""
    words = member(work, sets, k)
    seen, is_pair = partners(work, sets.layer, words, lag)
    return count(seen & words & is_pair), count(is_pair)


@remembered
def covariances(work: Workspace, sets: Sets, k: int, lag: int) -> Floats:
    """The mean and the range of the four directions' own C(d), as (2, n)."""
    # Sorted, so that the sum is the same however the picture is turned.
    chances = np.sort(ratio(*count_pairs(work, sets, k, lag)), axis=0)
    return np.array([chances.sum(axis=0) / 4, chances[-1] - chances[0]])


def covariance(work: Workspace, sets: Sets, k: int, lag: int) -> Floats:
    """The set covariance C(d): how often two points d apart both lie in the set; 0 with no pair."""
    both, tried = count_pairs(work, sets, k, lag)
    return ratio(both.sum(axis=0), tried.sum(axis=0))


def clustering(work: Workspace, sets: Sets, k: int, lag: int) -> Floats:
    """The pair correlation C(d) / p^2, p being the set's share: 1 by chance, more in clumps."""
    return ratio(covariance(work, sets, k, lag), share(work, sets, k) ** 2)


@remembered
def _indicator(work: Workspace, sets: Sets, k: int, width: int) -> tuple[Floats, Floats]:
    """The mean and the standard deviation, within the interior at a width, of lying in a set."""
    within = layers.interior("", width)
    inside = member(work, sets, k) & layers.packed_domain(work, within)
    mean = count(inside) / layers.pixels(work, within)
    return mean, np.sqrt(mean * (1 - mean))


def overlap(work: Workspace, one: tuple[Sets, int], other: tuple[Sets, int]) -> Floats:
    """The correlation between lying in one set and lying in another; 0 if either never varies."""
    coarser = one[0].layer if one[0].layer.width > other[0].layer.width else other[0].layer
    mean_a, std_a = _indicator(work, *one, coarser.width)
    mean_b, std_b = _indicator(work, *other, coarser.width)
    both = count(member(work, *one) & member(work, *other)) / layers.pixels(work, coarser)
    return ratio(both - mean_a * mean_b, std_a * std_b)
