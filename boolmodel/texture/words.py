"""A texture in a few words, such as "many small round bright objects on a dark ground".

The papers propose to name a texture by the number, size and shape of the objects in its slices, but
give no rule. Ours smooths the region a little, and cuts it into three slices. One may be the
ground; what is brighter and what is darker than that are the objects.
"""

from dataclasses import dataclass

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats
from boolmodel.geometry.components import measure_objects
from boolmodel.geometry.grey import to_grey
from boolmodel.geometry.resampling import gaussian
from boolmodel.texture.batches import as_region
from boolmodel.texture.random_set import RandomSet

TONES = ("dark", "grey", "bright")
SIGMA = 1.0
CRUMB = 4  # an object of fewer pixels is not counted
MANY = 10  # objects
LARGE = 12.0  # pixels across
RAGGED = 1.6  # u^2 / (4 pi A) is about 1.1 for a disc, and 2 for a bar five times its width
GROUND = 1 / 3  # of the region, in one piece


@dataclass(frozen=True)
class Blobs:
    """The objects of one tone. `width` and `raggedness` are medians over them.

    >>> str(Blobs("bright", count=40, width=5.0, raggedness=1.0))
    'many small round bright objects'
    """

    tone: str  # "dark" or "bright"
    count: int
    width: float  # the diameter of a disc of the same area, in pixels
    raggedness: float  # u^2 / (4 pi A), for contour length u and area A

    @property
    def words(self) -> tuple[str, str, str, str]:
        """Number, size, shape and tone."""
        return (
            "one" if self.count == 1 else "a few" if self.count < MANY else "many",
            "small" if self.width < LARGE else "large",
            "round" if self.raggedness < RAGGED else "ragged",
            self.tone,
        )

    def __str__(self) -> str:
        return " ".join([*self.words, "object" if self.count == 1 else "objects"])


@dataclass(frozen=True)
class Description:
    """The bright and the dark objects, and the tone of the ground if there is one."""

    blobs: tuple[Blobs, ...]
    ground: str | None

    def __str__(self) -> str:
        objects = " and ".join(map(str, self.blobs)) or "no clear objects"
        return objects + (f" on a {self.ground} ground" if self.ground else "")


def describe_texture(image: Array, mask: Array | None = None) -> Description:
    """The symbolic description of a region. It needs no model, and no model uses it.

    >>> image = np.full((40, 40), 200)
    >>> image[5:10, 5:10] = image[25:30, 20:25] = 50
    >>> str(describe_texture(image))
    'a few small round dark objects on a bright ground'
    """
    region = as_region(image, mask, 0)
    inside = np.broadcast_to(region.mask, region.pixels.shape[:2])
    if is_noise(to_grey(region.pixels, inside), inside):
        return Description((), None)
    slices = RandomSet(slices=3, smooth=SIGMA).slice_images(region.pixels, inside)
    largest = [_areas_and_contours(binary)[0].max(initial=0) for binary in slices]
    has_ground = max(largest) > GROUND * inside.sum()
    ground = int(np.argmax(largest)) if has_ground else 1
    sides = {"bright": slices[ground + 1 :], "dark": slices[:ground][::-1]}
    found = (_clearest_blobs(tone, beyond) for tone, beyond in sides.items())
    return Description(tuple(filter(None, found)), TONES[ground] if has_ground else None)


def _clearest_blobs(tone: str, beyond: Bools) -> Blobs | None:
    """The objects in the slices on one side of the ground, which are given from it outwards.

    Round objects that a halo joins, such as nucleoli, come apart in the furthest slice.
    """
    whole, cores = _blobs(tone, beyond), _blobs(tone, beyond[1:])
    if whole and cores and cores.count > whole.count and cores.raggedness < RAGGED:
        return cores
    return whole


def _blobs(tone: str, slices: Bools) -> Blobs | None:
    area, contour = _areas_and_contours(np.logical_or.reduce(slices))
    if not len(area):
        return None
    width, raggedness = np.sqrt(4 * area / np.pi), contour**2 / (4 * np.pi * area)
    return Blobs(tone, len(area), _median(width), _median(raggedness))


def is_noise(grey: Array, inside: Bools) -> bool:
    """Whether a region is flat but for independent noise, which slicing would turn into objects.

    Smoothing leaves 1 / (4 pi sigma^2) of the variance of such noise. We ask for twice as much.
    """
    values = np.where(inside, grey - np.median(grey[inside]), 0)
    smooth = gaussian(values, SIGMA)[inside] / gaussian(inside, SIGMA)[inside]
    return bool(smooth.var() <= 2 * values[inside].var() / (4 * np.pi * SIGMA**2))


def _median(values: Floats) -> float:
    return float(np.median(values))


def _areas_and_contours(binary: Bools) -> tuple[Floats, Floats]:
    portions = list(measure_objects(np.pad(binary, 1).view(np.uint8)))
    area = np.concatenate([objects.area for objects in portions])
    contour = np.concatenate([objects.contour for objects in portions])
    return area[area >= CRUMB], contour[area >= CRUMB]
