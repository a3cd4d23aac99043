"""What the training regions of a model were like, and what in a new region does not match."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from boolmodel.classifier.novelty import (
    TRIMMED,
    NoveltyDetector,
    held_out_folds,
    novelty_features,
    outliers,
    points,
)
from boolmodel.classifier.predict import field_numbers
from boolmodel.classifier.shift import ShiftDetector
from boolmodel.core.arrays import Bools, Floats, Ints, percentiles
from boolmodel.core.dataset import PIXEL_SIZES, Appearance, Dataset, Sample
from boolmodel.core.predictions import Cause, Doubt
from boolmodel.core.records import Numbers, Texts, field, read, require, with_nulls
from boolmodel.errors import BoolmodelError, note
from boolmodel.evaluation.folds import members, numbered
from boolmodel.regions.cutting import SAME_SIZE
from boolmodel.table import Table
from boolmodel.texture.grey_levels import DEEP, MID_DEEP, are_comparable, scales_of_set

SIZE_PERCENTS = 1, 10, 90, 99
PERCENTS = 10, 50, 90

ODD_SIZE = 1.3
"""A region is of an odd size if it is this many times wider or narrower than those of training."""

TOO_SMALL = 0.6
"""An image narrower than this share of the smallest training side may be of a low magnification."""

FAINT = 1.5
"""A region is too faint, or too like noise, if nearly all of training exceed it by this factor."""

FAR_BELOW = 5
"""A training region is bad if most of its class has this many times its brightness or structure."""

PROMINENCE_MARGIN = 0.1  # how far a region's prominence may fall below that of training


@dataclass(frozen=True, eq=False)
class Profile:
    """The masks, size, pixel type and features of the training regions.

    Format version 1 recorded only `masked`, `side` and `scales`, and so finds nothing unfamiliar.
    """

    format_version: int
    masked: bool  # whether most have a mask
    side: float  # the square root of their median area, in pixels
    scales: tuple[str, ...]  # see `boolmodel.texture.grey_levels.pixel_scale`
    sides: tuple[float, ...]  # the side at each of SIZE_PERCENTS, in the most extreme class
    kinds: tuple[str, ...] = ()  # those that occur of "grey", "colour", "masked" and "whole"
    least: tuple[float, ...] = ()  # the brightness, structure and prominence that nearly all reach
    pixel_size: float | None = None  # in microns
    novelty: NoveltyDetector | None = None
    spread: Spread | None = None  # of the features that a prediction measures
    shift: ShiftDetector | None = None  # from format version 3, as is the next
    size_ratio: float = 1.0  # the median side of the largest class over that of the smallest

    @classmethod
    def fit(cls, regions: Dataset, used: list[str], classes: list[Any], version: int) -> Profile:
        """The profile of measured regions, for a learner of these `classes` and `used` features.

        Outliers, such as a black frame, are named and left out of all that sets a limit.
        """
        every_look, table = [s.appearance for s in regions if s.appearance], regions.features
        needs = {need for a in table.attributes if a.name in used for need in a.feature.needs}
        features = novelty_features(table, needs)
        spread = Spread.of(table.named(dict.fromkeys(used + features)), regions.labels, classes)
        labels = numbered([*classes, *regions.labels])[len(classes) :]
        facts = np.array([(x.brightness, x.structure, x.prominence) for x in every_look])
        z = points(table, features)
        bad = outliers(z, labels) | _far_below_their_class(facts, labels)
        _name_outliers(regions, np.flatnonzero(bad))

        regions, labels = regions.rows(np.flatnonzero(~bad)), labels[~bad]
        looks = [s.appearance for s in regions if s.appearance]
        areas = np.array([look.area for look in looks])
        sides = np.sqrt([np.percentile(areas[k], [*SIZE_PERCENTS, 50]) for k in members(labels)])
        (smallest, low), (high, largest) = sides[:, :2].min(axis=0), sides[:, 2:4].max(axis=0)
        # A new field is not scaled if its cells' side is from `low` to `high`. Training fields
        # were not scaled either, so that range is widened to take in all of them.
        fields = [look.field_side for look in looks if look.field_side]
        low, high = min([low, *(x / 1.1 for x in fields)]), max([high, *(x * 1.1 for x in fields)])
        groups = numbered(regions.groups or regions.folds or range(len(looks)))
        folds = held_out_folds(labels, groups)
        return cls(
            format_version=version,
            masked=2 * sum(look.masked for look in looks) > len(looks),
            side=float(np.median(areas)) ** 0.5,
            scales=scales_of_set(look.scale for look in every_look),
            sides=tuple(np.maximum([smallest, low, high, largest], 1).tolist()),
            kinds=tuple(sorted({kind for look in every_look for kind in _kinds(look)})),
            least=tuple(np.quantile(facts[~bad], 0.002, axis=0, method="lower").tolist()),
            pixel_size=looks[0].pixel_size,
            novelty=NoveltyDetector.fit(regions, features, labels, folds),
            spread=spread,
            shift=ShiftDetector.fit(regions, z[~bad], labels, folds),
            size_ratio=float(sides[:, 4].max() / sides[:, 4].min()),
        )

    def mismatches(self, regions: Sequence[Sample], needs: set[str]) -> list[Doubt | None]:
        """For each region, why a model with these `needs` cannot judge it; None if it can.

        If the brightness of all of them would be misread, this raises instead.
        """
        looks = [region.appearance for region in regions if region.appearance]
        scales = [look.scale for look in looks]
        if self.format_version == 1:  # It knew no scale between 12 and 16 bits.
            scales = [DEEP if scale == MID_DEEP else scale for scale in scales]
        images = Counter(dict(zip(field_numbers(regions), scales, strict=True)).values())
        misread = self._misread(images) if "brightness" in needs else {}
        if len(misread) == len(images):
            raise BoolmodelError(self._other_scale(scales_of_set(images)).text)
        if self.format_version == 1:
            if self.masked and not any(look.masked for look in looks):
                note("the model learnt from masked regions, but these images are measured whole")
            return [misread.get(scale) for scale in scales]
        return [misread.get(look.scale) or self._mismatch(look, needs) for look in looks]

    def _misread(self, images: Counter[str]) -> dict[str, Doubt]:
        """Given the number of images on each scale, those on which brightness means another thing.

        A dark image is taken to be on a brighter scale of its type if more images are on that. So
        one image with a hot pixel decides nothing about the others.
        """
        doubts = {}
        for scale, count in images.items():
            likely = scales_of_set([scale, *(other for other in images if images[other] > count)])
            own = [other for other in likely if scales_of_set([scale, other]) == (other,)]
            if not are_comparable(self.scales, tuple(own)):
                doubts[scale] = self._other_scale(own)
        return doubts

    def rescaling_doubt(self, region: Sample) -> Doubt | None:
        """Cells that were scaled by their own size are in doubt, if size tells classes apart."""
        look, is_stated = region.appearance, region.pixel_size and self.pixel_size
        if look is None or look.zoom == 1 or is_stated or self.size_ratio <= SAME_SIZE:
            return None
        text = "its field was scaled by the size of its cells, but the classes differ in size"
        return Doubt(Cause.RESCALED, f"{text}; {self.size_remedy}")

    def is_odd_size(self, look: Appearance) -> bool:
        return not self.sides[0] / ODD_SIZE < look.area**0.5 < self.sides[-1] * ODD_SIZE

    @property
    def size_remedy(self) -> str:
        """What to do about another magnification."""
        if self.pixel_size:
            return "give the pixel size"
        return "give pixel sizes both to train and here"

    def _other_scale(self, scales: Sequence[str]) -> Doubt:
        return Doubt(
            Cause.PIXEL_SCALE,
            "the model uses absolute brightness, and the pixels are on another scale "
            f"({' and '.join(scales)}) than its training images ({' and '.join(self.scales)}); "
            "convert them so that white is the same. 8 bits, full 16 bits and floats from 0 to 1 "
            "all go together",
        )

    def _mismatch(self, look: Appearance, needs: set[str]) -> Doubt | None:
        colour, masked = _kinds(look)
        if masked == "whole" and masked not in self.kinds:
            text = "it has no mask, and the model learnt from masked regions; give its mask"
            return Doubt(Cause.NO_MASK, text)
        if colour not in self.kinds and needs & {"colour", "brightness"}:
            text = f"it is a {colour} image, and the model learnt from none; give the same kind"
            return Doubt(Cause.COLOUR, text)
        side, smallest, largest = look.area**0.5, self.sides[0], self.sides[-1]
        # A texture may be cut at any size that shows it. An object has a size of its own.
        if side < smallest * TOO_SMALL or (self.masked and self.is_odd_size(look)):
            return Doubt(
                Cause.SIZE,
                f"it is about {side:.0f} px wide, and the training regions {smallest:.0f} to "
                f"{largest:.0f}; if the magnification differs, {self.size_remedy}",
            )
        brightness, structure, prominence = self.least
        if FAINT * look.brightness < brightness and are_comparable(self.scales, (look.scale,)):
            return Doubt(
                Cause.FAINT,
                f"it is fainter than the training images: its mean grey is {look.brightness:.3g}, "
                f"and theirs at least {brightness:.3g}",
            )
        # The structure of noise scatters about 1, by 1 / sqrt(area) or so.
        if look.structure < 1 + min(5 / side, (structure - 1) / FAINT) and structure > 1 + 3 / side:
            return Doubt(Cause.NOISE, "it is flat or pure noise, which no training image was")
        if look.prominence < min(prominence - PROMINENCE_MARGIN, 0):
            return Doubt(
                Cause.INVERTED,
                "it is darker against its ground than the training regions were; is the image or "
                "its mask inverted?",
            )
        return None

    def to_record(self) -> dict[str, Any]:
        record = {"masked": self.masked, "side": self.side, "scales": list(self.scales)}
        if self.novelty is None or self.spread is None:
            return record
        if self.shift:
            record |= {"shift": self.shift.to_record(), "size_ratio": self.size_ratio}
        return record | {
            "sides": list(self.sides),
            "kinds": list(self.kinds),
            "pixel_size": self.pixel_size,
            "least": list(self.least),
            "spread": self.spread.to_record(),
            "familiarity": self.novelty.to_record(),
        }

    @classmethod
    def from_record(cls, record: Any, version: int, classes: int) -> Profile:
        masked, side = field(record, "masked", bool), field(record, "side", Numbers((), 1, 10**6))
        scales = tuple(field(record, "scales", Texts()))
        require(scales, "'scales' is empty")
        if version == 1:
            return cls(version, masked, side, scales, (side,) * len(SIZE_PERCENTS))
        sides = field(record, "sides", Numbers((len(SIZE_PERCENTS),), 1, 10**6))
        pixel_size = field(record, "pixel_size", Numbers((), *PIXEL_SIZES, nulls=True))
        novelty = NoveltyDetector.from_record(field(record, "familiarity", dict))
        shift, size_ratio = None, 1.0
        if version > 2:
            shift = ShiftDetector.from_record(
                field(record, "shift", dict), classes, len(novelty.features)
            )
            size_ratio = field(record, "size_ratio", Numbers((), 1, 10**6))
        return cls(
            version,
            masked,
            side,
            scales,
            sides=tuple(sides.tolist()),
            kinds=tuple(field(record, "kinds", Texts())),
            least=tuple(field(record, "least", Numbers((3,))).tolist()),
            pixel_size=None if np.isnan(pixel_size) else pixel_size,
            novelty=novelty,
            spread=Spread.from_record(field(record, "spread", dict)),
            shift=shift,
            size_ratio=size_ratio,
        )


def _far_below_their_class(facts: Floats, classes: Ints) -> Bools:
    """Which rows of (brightness, structure, prominence) are far fainter, noisier or darker."""
    # Measured from black, from pure noise and from a perfect inversion. Less than 0.05 is chance.
    amounts, far = np.maximum(facts - (0, 1, -1), 0.05), np.zeros(len(facts), bool)
    for own in members(classes):
        usual = np.quantile(amounts[own], TRIMMED, axis=0)
        far[own] = (FAR_BELOW * amounts[own] < usual).any(axis=1)
    return far


def _name_outliers(regions: Dataset, rows: Ints) -> None:
    names = [regions[k].name or regions[k].place or f"row {k + 1}" for k in rows]
    if names := list(dict.fromkeys(names)):
        listed = ", ".join(names[:10]) + (", ..." if names[10:] else "")
        note(
            f"{len(rows):,} of {len(regions):,} training regions are far from all others, and "
            f"their like will be unfamiliar; check {listed}"
        )


def _kinds(look: Appearance) -> tuple[str, str]:
    return "colour" if look.coloured else "grey", "masked" if look.masked else "whole"


class Quantiles(NamedTuple):
    """The 10th, 50th and 90th percentile of some values."""

    low: float
    median: float
    high: float


@dataclass(frozen=True, eq=False)
class Spread:
    """The `Quantiles` of each feature in each class.

    >>> table = Table.numeric(np.arange(22.0)[:, None], ["area"])
    >>> spread = Spread.of(table, ["small"] * 11 + ["large"] * 11, ["large", "small"])
    >>> spread.of_feature("area", ["large", "small"])["small"]
    Quantiles(low=1.0, median=5.0, high=9.0)
    """

    features: list[str]
    values: Floats  # (PERCENTS, classes, features); NaN if nominal, or if no value is known

    @classmethod
    def of(cls, table: Table, labels: Sequence[Any], classes: Sequence[Any]) -> Spread:
        """The spread of some labelled rows."""
        values = np.full((len(PERCENTS), len(classes), len(table.names)), np.nan)
        for k, name in enumerate(classes):
            if rows := [row for row, label in enumerate(labels) if label == name]:
                values[:, k] = percentiles(table.values[rows], PERCENTS)
        values[..., [attribute.values is not None for attribute in table.attributes]] = np.nan
        # Six digits are plenty for a plot, and keep the model file small.
        return cls(table.names, np.reshape([float(f"{x:.6g}") for x in values.flat], values.shape))

    def of_feature(self, name: str, classes: Sequence[Any]) -> dict[Any, Quantiles]:
        """The quantiles of each class that has them."""
        rows = zip(classes, self.values[..., self.features.index(name)].T, strict=False)
        return {k: Quantiles(*row.tolist()) for k, row in rows if not np.isnan(row).any()}

    def to_record(self) -> dict[str, Any]:
        parts = zip(Quantiles._fields, with_nulls(self.values), strict=True)
        return {"features": self.features, **dict(parts)}

    @classmethod
    def from_record(cls, record: Any) -> Spread:
        values = Numbers(("classes", "p"), nulls=True)
        parts = read(record, features=Texts("p"), low=values, median=values, high=values)
        return cls(parts["features"], np.array([parts[name] for name in Quantiles._fields]))
