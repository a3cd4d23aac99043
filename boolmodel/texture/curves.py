"""What is measured on the threshold sets of one layer: their shape, their place, their covariance.

A *layer* is a picture derived from the image, such as its spots of one size. Cutting it at seven
levels gives seven nested sets, and a measurement of each gives a curve.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from boolmodel.arrays import Array, Bools, Floats, ratio
from boolmodel.geometry.minkowski import threshold_functionals
from boolmodel.geometry.pairs import OFFSETS, count_true_pairs
from boolmodel.geometry.windows import strips
from boolmodel.texture.zones import ZONES

LAGS = (2, 4, 8, 16)


@dataclass(frozen=True, eq=False)
class Column:
    """One feature of a batch, with a way to show the pixels that it measured."""

    name: str
    meaning: str
    values: Floats  # (n,)
    sets: Callable[[], Bools] | None = None


@dataclass(frozen=True)
class Level:
    """Where a layer is cut, in the layer's own unit. Below zero, the set lies *under* it."""

    name: str
    words: str
    height: float


@dataclass(frozen=True, eq=False)
class Layer:
    """The threshold sets of a layer. `things` is a phrase with a gap for a level's words."""

    name: str
    things: str
    levels: tuple[Level, ...]
    ranks: Array  # (n, h, w): how many of the levels each pixel lies above
    mask: Bools

    def sets(self, k: int, within: Bools | bool = True) -> Bools:
        """The set at level k, counted from 0."""
        chosen = self.ranks <= k if self.levels[k].height < 0 else self.ranks > k
        sets: Bools = chosen & self.mask & within
        return sets

    def each_level(self) -> Iterator[tuple[int, str, str, bool]]:
        """Each level's number, the name and the words for its set, and whether that lies under."""
        for k, level in enumerate(self.levels):
            yield k, f"{self.name}_{level.name}", self.things.format(level.words), level.height < 0


def cut(values: Array, levels: tuple[Level, ...], unit: Floats) -> Array:
    """The ranks of a layer of whole numbers, with levels in multiples of each image's `unit`."""
    ranks = np.zeros(values.shape, np.uint8)
    for level in levels:
        # A value exactly on a level belongs to neither the bright nor the dark set.
        height = level.height * unit
        top = np.ceil(height) - 1 if level.height < 0 else np.floor(height)
        ranks += (values > top.astype(values.dtype)[:, None, None]).view(np.uint8)
    return ranks


def shapes(layer: Layer) -> Iterator[Column]:
    """The Minkowski curves: area, boundary length and Euler number, and anisotropy."""
    curves = threshold_functionals(layer.ranks, layer.mask, len(layer.levels) + 1)
    for k, name, things, under in layer.each_level():
        # The complement has the same boundary, and the set's holes are its objects. Unlike
        # -euler, 0 - euler never prints as -0.
        area, euler = curves.area[:, k], curves.euler[:, k]
        area, euler = (1 - area, 0 - euler) if under else (area, euler)
        for what, meaning, values in (
            ("area", "share of the region covered by {}", area),
            ("boundary", "length of outline, per pixel, of {}", curves.boundary[:, k]),
            ("count", "number (less holes, per 1,000 pixels) of {}", 1000 * euler),
            ("alignment", "alignment (0 none, 1 stripes) of {}", curves.anisotropy[:, k]),
        ):
            yield Column(f"{name}_{what}", meaning.format(things), values, partial(layer.sets, k))


def places(layer: Layer, zones: Array, wanted: Collection[str]) -> Iterator[Column]:
    """The share of each zone that each set covers; 0 for a zone with no pixel."""
    shape = len(zones), len(ZONES) + 1, len(layer.levels) + 1
    first_bin = np.arange(shape[0])[:, None, None] * shape[1] * shape[2]
    counts = np.zeros(shape)
    for rows in strips(zones):
        bins = first_bin + (zones[:, rows] * shape[2] + layer.ranks[:, rows])
        counts += np.bincount(bins.ravel(), minlength=counts.size).reshape(shape)
    below, total = counts.cumsum(axis=2), counts.sum(axis=2, keepdims=True)
    under_share, over_share = ratio(below, total), ratio(total - below, total)
    for k, name, things, under in layer.each_level():
        for z, (zone, where) in enumerate(ZONES.items(), start=1):
            if zone not in wanted:
                continue
            yield Column(
                f"{name}_at_{zone}",
                f"share of {where} covered by {things}",
                (under_share if under else over_share)[:, z, k],
                partial(lambda k, z: layer.sets(k, zones == z), k, z),
            )


def covariances(layer: Layer, k: int) -> Iterator[Column]:
    """The set covariance C(d) at level k: how often two points d apart both lie in the set.

    Its mean and range over four directions are given; 0 where the mask is too small for a pair.
    """
    _, name, things, _ = list(layer.each_level())[k]
    sets = layer.sets(k)
    for lag in LAGS:
        by_direction = []
        for down, right in OFFSETS.values():
            steps = round(lag / np.hypot(down, right))
            offset = down * steps, right * steps
            both, tried = (count_true_pairs(inside, *offset) for inside in (sets, layer.mask))
            by_direction.append(ratio(both, tried))
        # Sorted, so that the sum is the same however the picture is turned.
        chances = np.sort(by_direction, axis=0)
        chance = f"chance that two points {lag} px apart both lie in {things}"
        for what, meaning, values in (
            ("covariance", chance, chances.sum(axis=0) / 4),
            ("grain", f"difference between directions in the {chance}", chances[-1] - chances[0]),
        ):
            yield Column(f"{name}_{what}{lag}", meaning, values, partial(layer.sets, k))
