"""Our descriptor: the Minkowski functionals of threshold sets, over levels and scales.

The papers' slices are thin shells between two grey values, and noise breaks them into crumbs. The
set of all pixels *above* a level is steadier, and is what a Boolean model describes. The image is
first taken apart by scale, so that each set is about structure of one size. The parts are:

    scales, layers               exact smoothing and derivatives, and the pictures that they give
    sets                         the sets of pixels that are cut from those pictures
    curves, contrast, outline    what is measured on a set, on a layer and on the mask
    families, first_families     the features, each as a recipe that says how to measure it
"""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from boolmodel.core.arrays import Bools, Floats
from boolmodel.texture import families, first_families
from boolmodel.texture.batches import Batch
from boolmodel.texture.descriptor import Descriptor, Feature
from boolmodel.texture.recipes import Recipe
from boolmodel.texture.workspace import Workspace
from boolmodel.texture.zones import REACH


@cache
def all_columns() -> dict[str, Recipe]:
    """The recipe of every feature, by name, in the order of the table."""
    recipes = [*families.recipes(), *first_families.recipes()]
    return {recipe.feature.name: recipe for recipe in recipes}


@cache
def _features() -> tuple[Feature, ...]:
    return tuple(recipe.feature for recipe in all_columns().values())


@lru_cache(16)
def _plan(names: tuple[str, ...], has_colour: bool) -> list[tuple[int, Recipe]]:
    """The recipes to follow, each with its column. Those of colour are 0 for a grey image.

    They go layer by layer, so that a very large image need not keep many, or compute them again.
    """
    recipes = enumerate(all_columns()[name] for name in names)
    needed = [(k, r) for k, r in recipes if has_colour or "colour" not in r.feature.needs]
    return sorted(needed, key=lambda step: step[1].layer.order)


class MinkowskiCurves(Descriptor):
    """The shape, the place and the overlap of threshold sets, with contrast, colour and outline.

    It has no settings. The same picture at 8 or 16 bits, flipped or turned a quarter, gives the
    same features. Unlike the other descriptors it looks up to 8 pixels outside the mask. Features
    that are marked `superseded` serve older models; leave them out to measure faster.

    >>> image = np.zeros((48, 58), np.uint8)
    >>> image[14:18, 14:18] = image[29:33, 34:38] = 200
    >>> (row,) = MinkowskiCurves().transform([image], features=["detail4_brightest_count"])
    >>> round(row[0] / 1000 * 39 * 49)  # 4 pixels in from the frame, there are 39 x 49 windows
    2
    """

    def __init__(self) -> None:
        pass

    def describe_features(self) -> list[Feature]:
        return list(_features())

    def _by_name(self) -> dict[str, Recipe]:
        return all_columns()

    def margin(self) -> int:
        return REACH

    def measure(self, batch: Batch, names: Sequence[str]) -> Floats:
        work, table = Workspace(batch), np.zeros((len(names), len(batch.mask)))
        for k, recipe in _plan(tuple(names), batch.pixels.ndim == 4):
            table[k] = recipe.measure(work, *recipe.arguments)
        return table.T

    def pictures(self, batch: Batch, names: Sequence[str]) -> list[Bools | None]:
        work, recipes = Workspace(batch), [all_columns()[name] for name in names]
        return [recipe.show(work, *recipe.arguments) if recipe.show else None for recipe in recipes]
