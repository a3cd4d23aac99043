"""Class labels of any type, as a list of classes and an index for each row."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from boolmodel.core.arrays import Array, Ints, to_python
from boolmodel.core.frames import is_missing
from boolmodel.errors import BoolmodelError, raise_all

MAX_CLASSES = 1_000


def encode_labels(y: Any, n_rows: int, declared: Sequence[Any] | None) -> tuple[Array, Ints]:
    """The classes, as declared or else sorted, and each row's index in them; -1 if it has none."""
    if y is None:
        raise BoolmodelError("a learner requires y to be passed, but the target y is None")
    array = np.array(y, object) if isinstance(y, list | tuple) else np.asarray(y)
    if array.shape not in ((n_rows,), (n_rows, 1)):
        raise BoolmodelError(
            f"X has {n_rows} rows but y has shape {array.shape}; give one label a row"
        )
    labels = array.ravel().tolist()
    try:
        present = {to_python(x) for x in set(labels) if isinstance(x, str) or not is_missing(x)}
    except TypeError:
        raise BoolmodelError("each label must be one text or number, not a list") from None
    if not present:
        raise BoolmodelError("there is no labelled row to learn from")
    fractions = sum(isinstance(label, float) and not label.is_integer() for label in present)
    if fractions > max(n_rows / 2, 10):
        raise BoolmodelError("y holds continuous measurements, not classes; group them first")
    if declared is None:
        classes = sorted(present, key=lambda label: (isinstance(label, str), label))
    else:
        classes = [to_python(label) for label in declared]
    check_classes(classes)
    index = {label: i for i, label in enumerate(classes)}
    unknown = sorted(present - index.keys(), key=str)
    raise_all([f"the label {label!r} is not among the declared classes" for label in unknown])
    return np.array(classes), np.array([index.get(label, -1) for label in labels])


def check_classes(classes: list[Any]) -> None:
    """Refuse classes that are not distinct, and all text or all finite numbers."""
    if not 1 <= len(classes) <= MAX_CLASSES:
        raise BoolmodelError(f"there are {len(classes):,} classes; give 1 to {MAX_CLASSES:,}")
    text = all(isinstance(label, str) for label in classes)
    numbers = all(isinstance(label, int | float) and abs(label) < 2**63 for label in classes)
    if not (text or numbers) or len(set(np.array(classes).tolist())) < len(classes):
        raise BoolmodelError("classes must be distinct, and all text or all finite numbers")
