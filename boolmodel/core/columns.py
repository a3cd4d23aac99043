"""Recognise a table's identifiers, groups and copies of its class, by their names and values.

An identifier must not be learnt from: in a table sorted by class it predicts the class perfectly,
but it does not generalise. A *source* is the patient, slide, well or image that a row comes from;
its rows must stay in one fold. The same rules apply to files and to data frames.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from boolmodel.core.arrays import Floats
from boolmodel.errors import BoolmodelError, note
from boolmodel.table import Attribute, Table

FEWEST_SOURCES = 5
"""A column with an ambiguous name, such as "case", needs this many values to count as a source."""

_NUMBERED = r"[\W_]?(id|no|nr|num|number|name|code|barcode)\.?"
_SOURCE = (
    r"(?i)((image_)?metadata_)?("
    rf"(patient|subject|participant|donor|animal|specimen|slide|well|image|video)s?({_NUMBERED})?"
    rf"|(case|sample|mouse|field|scan|pat|subj){_NUMBERED}"
    r"|file[\W_]?name)"
)
_MAYBE_SOURCE = r"(?i:((image_)?metadata_)?(case|sample|mouse|plate|pid|subj))|(Image_)?FileName_.+"
_RESERVED = ("group", "fold", "label", "mask_value")
_COUNTER = rf"(?i)(sample|case|record|row|serial|index|key|#|no|nr|number)({_NUMBERED}|\.)?"
# What CellProfiler, scikit-image, QuPath and our own tables write beside their measurements.
# CellProfiler's capitals tell its Parent_Nuclei from somebody's parent_age.
_BOOKKEEPING = (
    r"([A-Z]\w*_)?("
    r"(?i:(image|object)_?number|number_object_number|\w+closestobjectnumber_\w+)"
    r"|(Metadata|FileName|PathName|URL|MD5Digest|ExecutionTime|ModuleError)_.+|Parent_[A-Z]\w*"
    r"|Group_(Index|Number|Length)"
    r"|(Location_\w+|AreaShape_(Center|BoundingBoxM\w+mum))_[XYZ](_\w+)?"
    r")|(?i:(centroid(_weighted)?|weighted_centroid|bbox)(-\d|[ _]([xyz]|row|column)( \w+)?))"
)


def is_called_id(name: str) -> bool:
    """Whether a column has no name (as pandas writes its index) or one like id or PatientID."""
    return re.search(r"^$|^Unnamed: \d+$|(?i:(^|[\W_])id$|^id[\W_])|[a-z]I[Dd]$", name) is not None


def is_called_source(name: str) -> bool:
    """Whether a column's name denotes the patient, slide, well or image that a row comes from.

    >>> [is_called_source(name) for name in ("Patient ID", "Metadata_Well", "patient age")]
    [True, True, False]
    """
    return re.fullmatch(_SOURCE, name.strip()) is not None


def is_bookkeeping(name: str) -> bool:
    """Whether a column is one in which an analysis tool numbers, names or locates its objects."""
    return re.fullmatch(_BOOKKEEPING, name.strip()) is not None


def may_be_source(name: str) -> bool:
    """Whether a column names a source, or would if its values repeat: an id, or a "case"."""
    is_id = is_called_id(name) and not re.match(r"$|Unnamed|(?i:class|label|target|categ)", name)
    return is_id or is_called_source(name) or re.fullmatch(_MAYBE_SOURCE, name.strip()) is not None


def is_continuous(labels: Iterable[object], n_rows: int) -> bool:
    """Whether labels are measurements: over 10 different fractions, and over one for two rows."""
    fractions = {label for label in labels if isinstance(label, float) and label % 1 > 0}
    return len(fractions) > max(n_rows / 2, 10)


def matches_class(values: Floats, labels: Sequence[str | None]) -> bool:
    """Whether a column has one value for each class, and one class for each value.

    With under 10 rows for each value, that may well be chance, and does not count.
    """
    distinct = np.unique(values[~np.isnan(values)])
    if not 1 < len(distinct) <= len(labels) / 10:
        return False
    pairs = {(v, k) for v, k in zip(values, labels, strict=True) if k and not np.isnan(v)}
    return len(pairs) == len(distinct) == len({k for _, k in pairs})


def names_class(attribute: Attribute, values: Floats, labels: Sequence[str | None]) -> bool:
    """Whether most cells of a column hold their row's class, as a path does, and never another's.

    Lest answers like "yes" agree by chance, 10 such rows must lie outside the largest class.
    """
    if attribute.values is None:
        return False
    rows = zip(values, labels, strict=True)
    pairs = Counter((attribute.values[int(v)], k) for v, k in rows if k and not np.isnan(v))
    n_classes = Counter(cell for cell, _ in pairs)
    naming: Counter[str] = Counter()
    for (cell, label), count in pairs.items():
        if _words(label) in _words(cell):
            if n_classes[cell] > 1:
                return False
            naming[label] += count
    is_most = 2 * naming.total() > len(labels) - labels.count(None)
    return is_most and naming.total() - max(naming.values()) >= 10


def _words(text: str) -> str:
    """The words and numbers of a text, each between spaces, so that only whole ones match."""
    return " ".join(["", *re.findall(r"[^\W\d_]+|\d+", text.casefold()), ""])


def group_remark(name: str) -> str:
    """The note for a column that is taken as the group without being called so."""
    return f"the column {name!r} is the group, so rows that share it share a fold"


def coarsest_source(sources: Mapping[str, Sequence[Any]], place: str = "") -> str | None:
    """The name of the coarsest candidate column, to be used as the group; None if none is usable.

    Slides lie within patients, so the patient is the group. A column that has only one value, or a
    new one in each row, is of no use. One with an ambiguous name counts only if no other does.

    >>> coarsest_source({"slide": [1, 1, 2, 3], "patient": ["a", "a", "a", "b"]})
    'patient'
    """
    sizes = {name: len(set(cells)) for name, cells in sources.items()}
    splitting = [name for name, cells in sources.items() if 1 < sizes[name] < len(cells)]
    if "group" in sources:  # It comes first among equals, and no column with gaps replaces it.
        splitting = sorted((n for n in splitting if "" not in sources[n]), key="group".__ne__)
    usable = [name for name in splitting if name == "group" or is_called_source(name)]
    usable = usable or [name for name in splitting if sizes[name] >= FEWEST_SOURCES]
    if not usable:
        return None
    coarsest = min(usable, key=sizes.__getitem__)
    for name in usable:
        if len(set(zip(sources[name], sources[coarsest], strict=True))) > sizes[name]:
            raise BoolmodelError(
                f"{place}the columns {coarsest!r} and {name!r} both say where a row comes from, "
                "and neither lies within the other; choose one with --group, or groups= in Python"
            )
    return coarsest


def is_identifier(attribute: Attribute, values: Floats, *, running_counts: bool) -> bool:
    """Whether a column identifies its rows instead of describing them.

    That holds for a tool's bookkeeping, and for whole numbers or text under the name of an id or a
    source. From five rows on, it also holds for text that is over 90 % distinct and, if
    `running_counts`, for a running number or distinct whole numbers under a name like "Sample no."
    """
    name, known = attribute.name, values[~np.isnan(values)]
    if is_bookkeeping(name):
        return True
    if (known[:100] % 1).any():  # Fractions are measurements, also in a column called "slide".
        return False
    if is_called_id(name) or is_called_source(name) or name.strip().lower() in _RESERVED:
        return True
    if len(known) < 5:
        return False
    if attribute.values is not None:
        return len(np.unique(known)) > 0.9 * len(known) and 2 * len(known) > len(values)
    if not running_counts or len(np.unique(known)) < len(values) or (values % 1).any():
        return False
    running = values.max() == values.min() + (len(values) - 1)
    in_order = (values[1:] > values[:-1]).all()
    called_so = re.fullmatch(_COUNTER, name) is not None
    return bool(called_so or (running and (in_order or len(values) >= 20)))


def identifiers(table: Table, *, named: bool = True) -> list[int]:
    """The indices of the id columns. A table's only column is never a counter."""
    running_counts = named and len(table.attributes) > 1
    return [
        c
        for c, attribute in enumerate(table.attributes)
        if is_identifier(attribute, table.values[:, c], running_counts=running_counts)
    ]


def without_identifiers(table: Table, *, named: bool) -> Table:
    """The table with its ids made missing. The columns stay, so that all keep their positions."""
    if not (found := identifiers(table, named=named)):
        return table
    note(f"left out, as an id or bookkeeping: {quoted_names([table.names[c] for c in found])}")
    values, attributes = table.values.copy(), list(table.attributes)
    values[:, found] = np.nan
    for c in found:
        attributes[c] = Attribute(attributes[c].name, ())  # Ids do not belong in a saved model.
    return Table(values, tuple(attributes))


def quoted_names(names: Sequence[str]) -> str:
    """Up to 20 names in quotes, for a message."""
    more = f" and {len(names) - 20:,} more" if len(names) > 20 else ""
    return ", ".join(map(repr, names[:20])) + more
