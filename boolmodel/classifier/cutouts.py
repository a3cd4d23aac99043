"""From a sample to the pixels of its regions, at the magnification that a model knows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from boolmodel.classifier.appearance import appearance
from boolmodel.classifier.profile import Profile
from boolmodel.core.arrays import Array
from boolmodel.core.dataset import Sample
from boolmodel.errors import BoolmodelError
from boolmodel.evaluation.duplicates import fingerprint
from boolmodel.files.images import channel_index
from boolmodel.files.samples import Channels, load_samples
from boolmodel.regions.cutting import (
    field_cells,
    field_side,
    field_zoom,
    scaled,
    scaled_regions,
    whole_cells,
)
from boolmodel.texture.descriptor import Descriptor
from boolmodel.texture.grey_levels import pixel_scale
from boolmodel.texture.tables import settings_text

SAME_PIXEL_SIZE = 1.03  # Pixel sizes that differ by less than this factor count as equal.
MAX_ZOOMED_PIXELS = 150_000_000

Regions = dict[int | None, tuple[Array, Array | None]]
"""Each region's pixels and mask, by its label; None stands for the only region."""


def checked_zoom(image: Array, zoom: float) -> float:
    """The factor to scale an image by: `zoom`, or 1 if that is near. A huge result is refused."""
    if 1 / SAME_PIXEL_SIZE < zoom < SAME_PIXEL_SIZE:
        return 1.0
    if zoom**2 * image.shape[0] * image.shape[1] > max(MAX_ZOOMED_PIXELS, image.size):
        raise BoolmodelError(f"it would have to be enlarged {zoom:.3g} times; check its pixel size")
    return zoom


class Cutout(NamedTuple):
    """One region of a sample's image, with the pixels around it that the descriptor looks at."""

    sample: Sample
    image: Array
    mask: Array | None


@dataclass(frozen=True)
class Reader:
    """How a classifier gets regions out of samples."""

    descriptor: Descriptor
    channel: Channels = None
    page: int | None = None
    profile: Profile | None = None  # of the training regions, once there are any
    pixel_size: float | None = None  # in microns; images that state another are scaled to it
    segment: bool = False  # whether an image without a mask is searched for cells
    fingerprints: bool = False  # whether each image is fingerprinted, to find its copies

    @property
    def settings(self) -> str:
        """The settings that affect the features, as a table states them; "" for the defaults."""
        # Several channels need no stating, since the names of the features show them.
        channel = None if isinstance(self.channel, tuple) else self.channel
        index = channel_index(channel)
        parts: dict[str, object] = {
            "channel {}": channel if index is None else index,
            "page {}": self.page,
        }
        parts["pixels of {} microns"] = self.pixel_size and f"{self.pixel_size:.3g}"
        stated = [text.format(value) for text, value in parts.items() if value is not None]
        return "; ".join(filter(None, [settings_text(self.descriptor), *stated]))

    def cutouts(self, samples: Sequence[Sample], problems: dict[int, str]) -> Iterator[Cutout]:
        """Yield the regions of each sample. Its fault, if any, goes into `problems[origin]`."""
        last = None
        loading = load_samples(samples, self.channel, self.page)
        for sample, loaded in zip(samples, loading, strict=True):
            if isinstance(loaded, BoolmodelError):
                problems[sample.origin] = str(loaded)
                continue
            if loaded is not last:  # The rows of one field share one pair, which is cut up once.
                try:
                    regions, zoom, side = self._regions(*loaded, sample.pixel_size)
                except BoolmodelError as error:
                    problems[sample.origin] = f"{sample.place}: {error}"
                    continue
                last, image_print = loaded, fingerprint(loaded[0]) if self.fingerprints else b""
                scale = pixel_scale(loaded[0])
            for value in regions if sample.mask_value is None else [sample.mask_value]:
                look = appearance(*regions[value], scale)._replace(
                    fingerprint=image_print, zoom=zoom, field_side=side, pixel_size=self.pixel_size
                )
                look = look._replace(coloured=False) if isinstance(self.channel, tuple) else look
                yield Cutout(sample._replace(mask_value=value, appearance=look), *regions[value])

    def cutout(self, region: Sample) -> Cutout:
        """The pixels behind a row that has been measured, read again so that they can be shown."""
        problems: dict[int, str] = {}
        whole = region if region.mask is not None else region._replace(mask_value=None)
        for found in self.cutouts([whole], problems):
            if found.sample.mask_value == region.mask_value:
                return found
        raise BoolmodelError(problems.get(region.origin, f"{region.place} has changed; run again"))

    def _regions(
        self, image: Array, mask: Array | None, pixel_size: float | None
    ) -> tuple[Regions, float, float | None]:
        """The regions of one image, the factor by which they were scaled, and its `field_side`."""
        margin, profile, values = self.descriptor.margin(), self.profile, None
        is_version_1 = profile is not None and profile.familiarity is None
        zoom = pixel_size / self.pixel_size if pixel_size and self.pixel_size else None
        if mask is None and self.segment and profile:
            if is_version_1:
                cut = field_cells(image, margin, profile.side)
                return {value: (piece, inside) for value, piece, inside in cut}, 1.0, None
            plane = image[..., 0] if isinstance(self.channel, tuple) else image
            mask, values = whole_cells(plane, profile.side / (zoom or 1))
        labels = None if mask is None or mask.dtype == bool else mask
        side = None if labels is None else field_side(labels)
        if zoom is None and side and profile and profile.masked and not is_version_1:
            zoom = field_zoom(side, profile.side, profile.sides[1:3])
        zoom = checked_zoom(image, zoom or 1.0)
        if labels is None:
            return {None: scaled(image, mask, zoom)}, zoom, None
        cut = scaled_regions(image, labels, margin, zoom, values, hide_others=not is_version_1)
        return {value: (piece, inside) for value, piece, inside in cut}, zoom, side and side * zoom
