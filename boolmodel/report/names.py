"""Names by which a reader finds images and regions, and which give away little of their paths."""

from collections import Counter
from collections.abc import Iterable

from boolmodel.core.dataset import Sample


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """The shortest ending of each path that no other path has.

    >>> list(short_names(["/ann/P01/40x/1.png", "/ann/P02/40x/1.png", "/ann/P02/2.png"]).values())
    ['P01/40x/1.png', 'P02/40x/1.png', '2.png']
    """
    split = {path: tuple(path.replace("\\", "/").split("/")) for path in paths}
    endings = Counter(parts[k:] for parts in set(split.values()) for k in range(len(parts)))
    names = {}
    for path, parts in split.items():
        start = max((k for k in range(len(parts)) if endings[parts[k:]] == 1), default=0)
        names[path] = "/".join(parts[start:])
    return names


class Names:
    """The names of some samples, and of the regions that are cut from them."""

    def __init__(self, samples: Iterable[Sample]) -> None:
        self._short = short_names(sample.name for sample in samples if sample.image is not None)

    def of(self, sample: Sample) -> str:
        """How the user can find an image, a region of one, or a row of a table."""
        if sample.image is None:
            return f"{'test row' if sample.is_test else 'row'} {sample.origin + 1}"
        name = self._short[sample.name] or sample.place
        return name if sample.mask_value is None else f"{name}, region {sample.mask_value}"

    def of_group(self, group: object) -> str:
        """A group's name. An image that has no group is one by itself, under its path."""
        name = str(group).removeprefix("test ")
        return str(group).removesuffix(name) + self._short.get(name, name)
