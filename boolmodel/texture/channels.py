"""Measure each channel of a multi-channel image by itself."""

import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats
from boolmodel.errors import BoolmodelError
from boolmodel.texture.batches import Images, as_list
from boolmodel.texture.descriptor import Descriptor, Feature


def prefix(channel: int | str) -> str:
    """What stands before the names of a channel's features.

    >>> prefix(0), prefix("green"), prefix("Alexa 488")
    ('ch0_', 'green_', 'Alexa-488_')
    """
    name = re.sub(r"[\W_]+", "-", str(channel))
    return f"ch{name}_" if name.isdecimal() else f"{name}_"


class PerChannel(Descriptor):
    """A descriptor for (h, w, channels) images. Each channel is measured as a grey image."""

    def __init__(self, descriptor: Descriptor, channels: Sequence[int | str]) -> None:
        self.descriptor = descriptor
        self.channels = channels

    def describe_features(self) -> list[Feature]:
        if not 0 < len(set(map(prefix, self.channels))) == len(self.channels):
            raise BoolmodelError(f"name each channel once, unlike {list(self.channels)}")
        return [
            replace(
                feature,
                name=prefix(channel) + feature.name,
                meaning=f"{feature.meaning}, in channel {channel}",
                title=f"{feature.title} (channel {channel})",
            )
            for channel in self.channels
            for feature in self.descriptor.describe_features()
            if "colour" not in feature.needs
        ]

    def margin(self) -> int:
        return self.descriptor.margin()

    def transform(
        self,
        images: Images,
        masks: Images | None = None,
        *,
        features: Iterable[str] | None = None,
        executor: Executor | None = None,
    ) -> Floats:
        names = self._checked(features)
        images, masks = as_list(list(images), masks)
        table = np.empty((len(images), len(names)))
        for index, columns, own in self._by_channel(names):
            planes = [self._plane(image, index) for image in images]
            table[:, columns] = self.descriptor.transform(
                planes, masks, features=own, executor=executor
            )
        return table

    def measured_sets(
        self, names: Iterable[str], image: Array, mask: Array | None = None
    ) -> dict[str, Bools | None]:
        names = self._checked(names)
        sets: dict[str, Bools | None] = {}
        for index, columns, own in self._by_channel(names):
            found = self.descriptor.measured_sets(own, self._plane(image, index), mask)
            sets |= {names[c]: found[name] for c, name in zip(columns, own, strict=True)}
        return sets

    def _by_channel(self, names: list[str]) -> Iterator[tuple[int, list[int], list[str]]]:
        """Each channel that is needed, the places of its features, and their own names."""
        for index, start in enumerate(map(prefix, self.channels)):
            if columns := [c for c, name in enumerate(names) if name.startswith(start)]:
                yield index, columns, [names[c].removeprefix(start) for c in columns]

    def _plane(self, image: Array, index: int) -> Array:
        if np.shape(image)[2:] != (len(self.channels),):
            raise BoolmodelError(
                f"an image of the channels {list(self.channels)} has the shape "
                f"(h, w, {len(self.channels)}), not {np.shape(image)}"
            )
        return np.asanyarray(image)[..., index]


def visible(image: Array) -> Array:
    """An image to show: two channels as magenta and green, and of more the first three."""
    if np.ndim(image) == 2 or image.shape[2] in (1, 3):
        return image
    return image[..., :3] if image.shape[2] > 3 else image[..., [0, 1, 0]]
