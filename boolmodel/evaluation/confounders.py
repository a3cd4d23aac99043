"""Confounders: facts about the images, such as their file format, that may tell the class.

Each is judged by a *baseline*, a small tree that sees that fact alone.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from boolmodel.core.arrays import Array, Ints
from boolmodel.core.dataset import Sample
from boolmodel.errors import note
from boolmodel.evaluation.folds import numbered
from boolmodel.evaluation.scores import accuracy_interval
from boolmodel.table import Table
from boolmodel.tree.c45 import C45

FACTS = "size", "brightness", "shape", "file format", "bit depth"
LEAVES_PER_CLASS = 4  # about the most that a baseline's tree can have
SAME_FORMAT = {".jpeg": ".jpg", ".tiff": ".tif"}


def fact_tables(regions: Sequence[Sample]) -> dict[str, Table]:
    """A table for size and for brightness, and for each other of `FACTS` that varies.

    The shape is the ratio of height to width, and the bit depth includes the number of channels.
    The rows of a feature table have no such facts, and give an empty result.
    """
    looks = [region.appearance for region in regions if region.appearance]
    if not looks:
        return {}
    endings = [getattr(r.image, "suffix", "").lower() for r in regions]  # An array has none.
    columns = (
        [(look.area, *look.shape[:2]) for look in looks],
        [[look.brightness] for look in looks],
        [[look.shape[0] / look.shape[1]] for look in looks],
        _indicators(SAME_FORMAT.get(ending, ending) for ending in endings),
        # The first word of a scale names the type. The rest depends on the brightness.
        _indicators((look.scale.split()[0], look.shape[2:]) for look in looks),
    )
    facts = {name: np.array(rows, float) for name, rows in zip(FACTS, columns, strict=True)}
    return {
        name: Table.numeric(values, map(str, range(values.shape[1])))
        for name, values in facts.items()
        if name in ("size", "brightness") or (values != values[0]).any()
    }


def _indicators(kinds: Iterable[object]) -> Array:
    numbers = numbered(kinds)
    return np.eye(numbers.max() + 1)[numbers]


def baseline_tree(classes: Ints) -> C45:
    """An unfitted small tree for rows with these classes."""
    least = max(len(classes) // (LEAVES_PER_CLASS * len(np.unique(classes))), 2)
    return C45(criterion="gain", min_cases=least, class_weight="balanced")


def accidental(regions: Sequence[Sample]) -> tuple[str, ...]:
    """The facts that come from the camera or the file alone.

    Brightness may be the specimen's own, and so are the size and shape of a masked region.
    """
    masked = any(region.appearance and region.appearance.masked for region in regions)
    return ("file format", "bit depth") if masked else ("size", "shape", "file format", "bit depth")


def tells_the_class(truth: Ints, right: Array, units: Ints) -> bool:
    """Whether a baseline's held-out answers clearly beat guessing, and by half or more.

    A fact that sets just one class apart doubles the mean class accuracy, however many there are.
    """
    recalls = [right[truth == k].mean() for k in np.unique(truth)]
    return bool(
        sum(recalls) >= 1.5 and accuracy_interval(truth, right, units)[0] > 1 / len(recalls)
    )


def warning(fact: str) -> str:
    """What to tell the user of a confounder."""
    return (
        f"the classes differ in the {fact} of their images, which the model may learn in place of "
        f"their texture; give all classes the same {fact}, or the same mixture"
    )


def note_confounders(facts: Iterable[str]) -> None:
    """Issue a `Note` for each."""
    for fact in facts:
        note(warning(fact))
