"""What the training regions of a model were like, and what in a new region does not match."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from boolmodel.classifier.familiarity import Familiarity
from boolmodel.classifier.spread import Spread
from boolmodel.core.dataset import PIXEL_SIZES, Appearance
from boolmodel.core.records import field, numbers, require, texts
from boolmodel.errors import BoolmodelError, check_number, note
from boolmodel.texture.grey_levels import DEEP, MID_DEEP, are_comparable, scales_of_set

SIZE_PERCENTS = 1, 10, 90, 99
NO_MASK = "it has no mask, and the model learnt from masked regions; give its mask"
OTHER_SCALE = "the model uses absolute brightness, and the pixels are on another scale"
ODD_SIZE = 1.3
"""A region is of an odd size if it is this many times wider or narrower than those of training."""

TOO_SMALL = 0.6
"""An image narrower than this share of the smallest training side may be of a low magnification."""

FAINT = 1.5
"""A region is too faint, or too like noise, if nearly all of training exceed it by this factor."""

PROMINENCE_MARGIN = 0.1  # how far a region's prominence may fall below that of training


@dataclass(frozen=True, eq=False)
class Profile:
    """The masks, size and pixel type of the training regions.

    A model of format version 1 has only the first three fields, and finds nothing unfamiliar.
    """

    masked: bool  # whether most have a mask
    side: float  # the square root of their median area, in pixels
    scales: tuple[str, ...]  # see `boolmodel.texture.exposure.pixel_scale`
    sides: tuple[float, ...] = ()  # the side at each of SIZE_PERCENTS
    kinds: tuple[str, ...] = ()  # those that occur of "grey", "colour", "masked" and "whole"
    least: tuple[float, ...] = ()  # the brightness, structure and prominence that nearly all reach
    pixel_size: float | None = None  # in microns
    familiarity: Familiarity | None = None
    spread: Spread | None = None  # of the features that a prediction measures

    @classmethod
    def of(cls, looks: Sequence[Appearance]) -> Profile:
        """The profile of some regions, as yet without its `familiarity` and `spread`."""
        areas = [look.area for look in looks]
        smallest, low, high, largest = np.sqrt(np.percentile(areas, SIZE_PERCENTS)).tolist()
        # A new field is not scaled if its cells' side is from `low` to `high`. Training fields
        # were not scaled either, so that range is widened to take in all of them.
        fields = [look.field_side for look in looks if look.field_side]
        low, high = min([low, *(x / 1.1 for x in fields)]), max([high, *(x * 1.1 for x in fields)])
        facts = [(look.brightness, look.structure, look.prominence) for look in looks]
        return cls(
            2 * sum(look.masked for look in looks) > len(looks),
            float(np.median(areas)) ** 0.5,
            scales_of_set(look.scale for look in looks),
            (smallest, max(low, 1), high, largest),
            tuple(sorted({kind for look in looks for kind in _kinds(look)})),
            tuple(np.quantile(facts, 0.002, axis=0, method="lower").tolist()),
            looks[0].pixel_size,
        )

    def misread_scales(self, looks: Sequence[Appearance], needs: set[str]) -> set[str]:
        """The pixel scales of `looks` whose brightness a model with these `needs` would misread.

        If that is all of them, or any for a model of format version 1, an error is raised instead.
        """
        found = {look.scale for look in looks}
        if self.familiarity is None:
            found = {DEEP if scale == MID_DEEP else scale for scale in found}
            if self.masked and not any(look.masked for look in looks):
                note("the model learnt from masked regions, but these images are measured whole")
        scales = scales_of_set(found)
        if "brightness" not in needs or are_comparable(self.scales, scales):
            return set()
        # A dark image may be on the scale of a bright one, and so be misread with it.
        sound = {scale for scale in scales if are_comparable(self.scales, (scale,))}
        if not sound or self.familiarity is None:
            raise BoolmodelError(self.other_scale(scales))
        return found - sound

    def other_scale(self, scales: Sequence[str]) -> str:
        """Why pixels on these scales cannot be judged."""
        return (
            f"{OTHER_SCALE} ({' and '.join(scales)}) than its training images "
            f"({' and '.join(self.scales)}); convert them so that white is the same. 8 bits, full "
            "16 bits and floats from 0 to 1 all go together"
        )

    @property
    def size_remedy(self) -> str:
        """What to do about another magnification."""
        return (
            "give the pixel size" if self.pixel_size else "give pixel sizes both to train and here"
        )

    def mismatch(self, look: Appearance, needs: set[str]) -> str:
        """Why a model with these `needs` cannot judge a region at all; empty if it can."""
        if self.familiarity is None:
            return ""
        colour, masked = _kinds(look)
        if masked == "whole" and masked not in self.kinds:
            return NO_MASK
        if colour not in self.kinds and needs & {"colour", "brightness"}:
            return f"it is a {colour} image, and the model learnt from none; give the same kind"
        side, smallest, largest = look.area**0.5, self.sides[0], self.sides[-1]
        # A texture may be cut at any size that shows it. An object has a size of its own.
        if side < smallest * TOO_SMALL or (self.masked and self.is_odd_size(look)):
            return (
                f"it is about {side:.0f} px wide, and the training regions {smallest:.0f} to "
                f"{largest:.0f}; if the magnification differs, {self.size_remedy}"
            )
        brightness, structure, prominence = self.least
        if FAINT * look.brightness < brightness and are_comparable(self.scales, (look.scale,)):
            return (
                f"it is fainter than the training images: its mean grey is {look.brightness:.3g}, "
                f"and theirs at least {brightness:.3g}"
            )
        # The structure of noise scatters about 1, by 1 / sqrt(area) or so.
        if look.structure < 1 + min(5 / side, (structure - 1) / FAINT) and structure > 1 + 3 / side:
            return "it is flat or pure noise, which no training image was"
        if look.prominence < min(prominence - PROMINENCE_MARGIN, 0):
            return (
                "it is darker against its ground than the training regions were; is the image or "
                "its mask inverted?"
            )
        return ""

    def is_odd_size(self, look: Appearance) -> bool:
        return not self.sides[0] / ODD_SIZE < look.area**0.5 < self.sides[-1] * ODD_SIZE

    def to_record(self) -> dict[str, Any]:
        record = {"masked": self.masked, "side": self.side, "scales": list(self.scales)}
        if self.familiarity is None:
            return record
        more: dict[str, Any] = {"sides": list(self.sides), "kinds": list(self.kinds)}
        more |= {"pixel_size": self.pixel_size, "least": list(self.least)}
        more |= {"spread": self.spread.to_record()} if self.spread else {}
        return record | more | {"familiarity": self.familiarity.to_record()}

    @classmethod
    def from_record(cls, record: Any) -> Profile:
        scales = tuple(texts(record, "scales"))
        require(scales, "'scales' is empty")
        check_number("the model's 'side'", record.get("side"), 1, 10**6)
        basics = field(record, "masked", bool), record["side"], scales
        if "sides" not in record:
            return cls(*basics)
        sides = tuple(numbers(record, "sides", float, 1, 10**6, len(SIZE_PERCENTS)).tolist())
        if (pixel_size := record.get("pixel_size")) is not None:
            check_number("the model's 'pixel_size'", pixel_size, *PIXEL_SIZES)
        familiarity = Familiarity.from_record(field(record, "familiarity", dict))
        least = tuple(numbers(record, "least", float, -1e300, 1e300, 3).tolist())
        spread = Spread.from_record(record["spread"]) if "spread" in record else None
        kinds = tuple(texts(record, "kinds"))
        return cls(*basics, sides, kinds, least, pixel_size, familiarity, spread)


def _kinds(look: Appearance) -> tuple[str, str]:
    return "colour" if look.coloured else "grey", "masked" if look.masked else "whole"
