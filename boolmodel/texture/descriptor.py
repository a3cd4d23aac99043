"""What all descriptors share: declared features, batching, and scikit-learn's transformer methods.

A descriptor first *declares* its features, which costs nothing, and then measures those that it is
asked for. A feature's name keeps its value for good: a mended feature gets a new name.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boolmodel.core.arrays import Array, Bools, Floats
from boolmodel.core.estimator import Estimator, Transformer, check_masks_reach_scoring
from boolmodel.core.parallel import parallel_map
from boolmodel.errors import BoolmodelError, check_choice
from boolmodel.texture.batches import (
    Batch,
    Images,
    Region,
    as_list,
    as_region,
    as_regions,
    keep_freed_memory,
    plan_batches,
    stack,
    unstack,
)

NEEDS = ("colour", "mask", "surroundings", "brightness")
CONFOUNDERS = ("absolute brightness", "the finest detail", "colour")


@dataclass(frozen=True)
class Feature:
    """A column of the feature table.

    Args:
        name: the column's heading.
        meaning: the exact definition, as a noun phrase that fits "The ... is 0.3". A length is
            written "<number> px", so that a caller who knows the pixel size can convert it.
        family: the kind of measurement, by which reasons are grouped.
        needs: what must hold for the feature to make sense. "colour": the image has some. "mask":
            the region is an object, not a cut from a texture. "surroundings": there are pixels
            outside the mask. "brightness": the exposure is comparable between images.
        title: a short phrase for pictures and trees; by default the meaning.
        confounder: "absolute brightness", "the finest detail" or "colour", if the feature may tell
            the camera or the slide instead of the class. Screening may leave such a group out.
        superseded: whether it is kept only for the models that use it, and offered to no learner.

    >>> Feature("mean", "mean grey level", needs={"brightness"}).title
    'mean grey level'
    """

    name: str
    meaning: str
    family: str = ""
    needs: frozenset[str] = frozenset()
    title: str = ""
    confounder: str = ""
    superseded: bool = False

    def __post_init__(self) -> None:
        for need in self.needs:
            check_choice(f"each of the needs of {self.name}", need, NEEDS)
        if self.confounder:
            check_choice(f"the confounder of {self.name}", self.confounder, CONFOUNDERS)
        implied = {"mask"} if "surroundings" in self.needs else set()
        object.__setattr__(self, "needs", frozenset({*self.needs, *implied}))
        object.__setattr__(self, "title", self.title or self.meaning)


class Descriptor(Estimator, Transformer, ABC):
    """Turns each image into a row of named numbers. It learns nothing, so `fit` is optional.

    To write your own, give `describe_features` and `measure_one`. Ours give `measure` instead,
    which takes many images at once.

    >>> class Mean(Descriptor):
    ...     def describe_features(self):
    ...         return [Feature("mean", "mean grey level")]
    ...     def measure_one(self, image, mask):
    ...         return [image[mask].mean()]
    >>> Mean().transform([np.full((3, 3), 100), np.eye(2)]).tolist()
    [[100.0], [0.5]]
    """

    @abstractmethod
    def describe_features(self) -> list[Feature]:
        """Check the settings, and list the features in the order of their columns."""

    def measure_one(self, image: Array, mask: Bools) -> ArrayLike:
        """One finite number for each feature.

        `image` is (h, w) or (h, w, 3), cut down to the mask's bounding box and `margin()` pixels
        more. `mask` is (h, w), and true throughout if the user gave none.
        """
        raise BoolmodelError(f"{type(self).__name__} needs a method measure_one(image, mask)")

    def margin(self) -> int:
        """How many pixels beyond the mask's bounding box the descriptor looks."""
        return 0

    def least_cost(self) -> int:
        """The size of the histograms that an image needs, however small it is."""
        return 0

    def measure(self, batch: Batch, names: Sequence[str]) -> Floats:
        """The named features of a batch, as (n, names)."""
        declared = self.get_feature_names_out().tolist()
        rows = []
        for pixels, inside, *_ in batch.regions:
            mask = np.broadcast_to(inside, pixels.shape[:2])
            # Copies, so that the user's images are safe from a method that writes to its input.
            row = np.atleast_1d(np.asarray(self.measure_one(pixels.copy(), mask.copy()), float))
            method = f"{type(self).__name__}.measure_one"
            if row.shape != (len(declared),):
                raise BoolmodelError(
                    f"{method} must give one number for each of its {len(declared)} features, "
                    f"not an array of shape {row.shape}"
                )
            if not np.isfinite(row).all():
                k = np.isfinite(row).argmin()
                raise BoolmodelError(
                    f"{method} gave {row[k]} for {declared[k]}; give a finite number for every "
                    "region, such as 0 for a flat one"
                )
            rows.append(row)
        column = {name: k for k, name in enumerate(declared)}
        return np.array(rows)[:, [column[name] for name in names]]

    def pictures(self, batch: Batch, names: Sequence[str]) -> list[Bools | None]:
        """For each name, the pixels that it is about, as (n, h, w); None if it is about all."""
        return [None] * len(names)

    def transform(
        self,
        images: Images,
        masks: Images | None = None,
        *,
        features: Iterable[str] | None = None,
        executor: Executor | None = None,
    ) -> Floats:
        """Measure images.

        Args:
            images: an (n, h, w) or (n, h, w, 3) array, or a list of images of any sizes.
            masks: for each image None, or an (h, w) array that is not 0 inside the region.
            features: the names of the columns to give, in this order; by default all. Only what
                they need is measured, and their values are those of the full table.
            executor: a pool of threads or processes that shares the work.

        Returns:
            The feature table, (n, features), finite throughout.
        """
        names = self._checked(features)
        regions = as_regions(images, masks, self.margin())
        plan = list(plan_batches(regions, self.least_cost())) if names else []
        work = ([regions[index] for index in indices] for indices in plan)
        results = parallel_map(executor, partial(self._measure_regions, names), work)
        table = np.empty((len(regions), len(names)))
        for indices, rows in zip(plan, results, strict=True):
            table[indices] = rows
        return table

    def _measure_regions(self, names: list[str], regions: list[Region]) -> Floats:
        keep_freed_memory()
        return self.measure(stack(regions), names)

    def measured_sets(
        self, names: Iterable[str], image: Array, mask: Array | None = None
    ) -> dict[str, Bools | None]:
        """For each named feature, the (h, w) set of pixels that it measures, if it has one."""
        names = self._checked(names)
        region = as_region(image, mask, self.margin())
        return {
            name: None if sets is None else unstack(sets, region, np.shape(image))
            for name, sets in zip(names, self.pictures(stack([region]), names), strict=True)
        }

    def measured_set(self, name: str, image: Array, mask: Array | None = None) -> Bools | None:
        """The slice or threshold set of `image` that feature `name` measures, if it has one."""
        return self.measured_sets([name], image, mask)[name]

    def _by_name(self) -> Mapping[str, object]:
        """The declared features by name. A descriptor that has many keeps this ready."""
        features = self.describe_features()
        by_name = {feature.name: feature for feature in features}
        if len(by_name) < len(features):
            twice = Counter(feature.name for feature in features).most_common(1)[0][0]
            raise BoolmodelError(f"{self!r} declares {twice} twice; give each feature its own name")
        return by_name

    def _checked(self, names: Iterable[str] | None) -> list[str]:
        """The names as a list, once each is known to be declared. None stands for all."""
        declared = self._by_name()
        if names is None:
            return list(declared)
        names = [names] if isinstance(names, str) else list(names)
        if unknown := [name for name in names if name not in declared]:
            raise BoolmodelError(
                f"{self!r} has no feature {str(unknown[0])!r}; see get_feature_names_out()"
            )
        return names

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """The names of the columns of `transform`."""
        return np.array([feature.name for feature in self.describe_features()], dtype=object)

    def fit(self, images: Images, y: object = None) -> "Descriptor":
        """Nothing is learnt; this is for scikit-learn's pipelines."""
        return self

    def fit_transform(self, images: Images, y: Any = None, masks: Images | None = None) -> Floats:
        """The same as `transform`. The second place takes masks, or a pipeline's unused labels."""
        if masks is None and y is not None and any(np.ndim(entry) > 1 for entry in y):
            masks = y
        if masks is not None:
            check_masks_reach_scoring()
        return self.transform(images, masks)

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils  # Only scikit-learn calls this method, so it is installed.

        return utils.Tags(
            estimator_type=None,
            target_tags=utils.TargetTags(required=False),
            transformer_tags=utils.TransformerTags(),
            input_tags=utils.InputTags(two_d_array=False, three_d_array=True, allow_nan=True),
            requires_fit=False,
        )


class Combined(Descriptor):
    """Several descriptors side by side. Each sees the images just as it would alone."""

    def __init__(self, descriptors: Sequence[Descriptor]) -> None:
        self.descriptors = descriptors

    def describe_features(self) -> list[Feature]:
        features = [feature for part in self.descriptors for feature in part.describe_features()]
        if not features:
            raise BoolmodelError("there is no descriptor to combine")
        name, count = Counter(feature.name for feature in features).most_common(1)[0]
        if count > 1:
            raise BoolmodelError(f"two descriptors give the feature {name}; combine unlike ones")
        return features

    def margin(self) -> int:
        return max(part.margin() for part in self.descriptors)

    def transform(
        self,
        images: Images,
        masks: Images | None = None,
        *,
        features: Iterable[str] | None = None,
        executor: Executor | None = None,
    ) -> Floats:
        names = self._checked(features)
        images, masks = as_list(images, masks)
        table = np.empty((len(images), len(names)))
        for part in self.descriptors:
            if columns := _columns_of(part, names):
                own = [names[k] for k in columns]
                table[:, columns] = part.transform(images, masks, features=own, executor=executor)
        return table

    def measured_sets(
        self, names: Iterable[str], image: Array, mask: Array | None = None
    ) -> dict[str, Bools | None]:
        names = self._checked(names)
        sets: dict[str, Bools | None] = dict.fromkeys(names)
        for part in self.descriptors:
            sets |= part.measured_sets([names[k] for k in _columns_of(part, names)], image, mask)
        return sets


def _columns_of(part: Descriptor, names: list[str]) -> list[int]:
    own = set(part.get_feature_names_out())
    return [k for k, name in enumerate(names) if name in own]
