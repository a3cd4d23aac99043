"""Feature tables: how they were measured, and which of their columns a learner is offered."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from boolmodel.core import registry
from boolmodel.table import Table
from boolmodel.texture.descriptor import (
    Combined,
    Descriptor,
    Feature,
    PerChannel,
    in_channel,
    prefix,
)
from boolmodel.texture.minkowski_curves import MinkowskiCurves

TRACE = 0.25
"""A channel with less than this share of the brightest one's light holds only a trace of it."""


def _simple_descriptors(descriptor: Descriptor) -> list[Descriptor]:
    if isinstance(descriptor, PerChannel):
        return _simple_descriptors(descriptor.descriptor)
    if isinstance(descriptor, Combined):
        return [simple for part in descriptor.descriptors for simple in _simple_descriptors(part)]
    return [descriptor]


def descriptor_to_record(descriptor: Descriptor) -> list[dict[str, Any]]:
    """The kind and every setting of each descriptor that is combined in this one, as JSON data."""
    return [part.settings_record() for part in _simple_descriptors(descriptor)]


def descriptor_from_record(record: list[Any]) -> Descriptor:
    """The descriptor that `descriptor_to_record` described."""
    parts = [Descriptor.from_settings_record(entry) for entry in record]
    return parts[0] if len(parts) == 1 else Combined(parts)


def settings_text(descriptor: Descriptor) -> str:
    """The settings that differ from their defaults, as a feature table states them.

    >>> from boolmodel import Haralick, RandomSet
    >>> settings_text(Combined([RandomSet(), Haralick(levels=8, distances=[1])]))
    'haralick levels=8'
    """
    texts = []
    for part in _simple_descriptors(descriptor):
        defaults = part.default_settings()
        changed = [
            re.sub(r"\.0\b", "", f"{name}={json.dumps(value)}")
            for name, value in part.settings_record()["settings"].items()
            if name not in defaults or value != defaults[name]
        ]
        if changed:
            texts.append(" ".join([registry.short_name(type(part)), *changed]))
    return " + ".join(sorted(texts))


def declarations(names: Iterable[str]) -> dict[str, Feature]:
    """The features behind the column names of a table from a file or a data frame.

    No single name has a meaning. Columns are recognised only if all those are present that the
    default descriptor gives for a grey image, in any released version, with or without a
    channel's prefix. Whole objects came after version 2, so they may be absent.

    >>> declarations(["shape_area", "glcm_contrast1"])
    {}
    """
    present, known = set(names), MinkowskiCurves().features_by_name().values()
    grey = [feature for feature in known if "colour" not in feature.needs]
    version_2 = [f.name for f in grey if not f.superseded and f.family != "objects"]
    version_1 = [f.name for f in grey if f.superseded or f.family in ("brightness", "place")]
    found: dict[str, Feature] = {}
    for head in {""} | {name.partition("_")[0] for name in present}:
        channel = re.sub(r"^ch(?=\d+$)", "", head)
        start = prefix(channel) if head else ""
        if all(start + name in present for name in version_2):
            features = list(known)
        elif all(start + name in present for name in version_1):
            # Nothing in such a table supersedes them.
            features = [replace(feature, superseded=False) for feature in known]
        else:
            continue
        features = [in_channel(feature, channel) for feature in features] if head else features
        found |= {feature.name: feature for feature in features if feature.name in present}
    return found


def declared(table: Table) -> Table:
    """The table with each `attribute.feature` filled in that `declarations` recognises."""
    bare = [a.name for a in table.attributes if a.feature is None and a.values is None]
    if not (features := declarations(bare) if bare else {}):
        return table
    attributes = (replace(a, feature=features.get(a.name, a.feature)) for a in table.attributes)
    return Table(table.values, tuple(attributes))


def applicable(features: Iterable[Feature], *, masked: bool) -> list[Feature]:
    """The features worth measuring. Without masks, a frame is only where a texture was cut."""
    return [f for f in features if not f.superseded and (masked or "mask" not in f.needs)]


def offered(table: Table) -> Table:
    """The `declared` table, less the columns that do not apply. A user's own columns all stay.

    The table itself shows whether its regions had masks or colour, since the features that need
    surroundings or colour are otherwise 0.
    """
    table = declared(table)
    features = {c: a.feature for c, a in enumerate(table.attributes) if a.feature}

    def share_with(need: str) -> float:
        columns = [c for c, feature in features.items() if need in feature.needs]
        return float(table.values[:, columns].any(axis=1).mean()) if columns else 1.0

    lacking = {"mask"} if share_with("surroundings") <= 0.5 else set()
    if not share_with("colour") or _is_of_one_dye(table):
        lacking.add("colour")
    dropped = {c for c, f in features.items() if f.superseded or f.needs & lacking}
    kept = [c for c in range(len(table.attributes)) if c not in dropped]
    return table.columns(kept) if kept else table


def _is_of_one_dye(table: Table) -> bool:
    """Whether nearly all regions are lit in the same single channel, as in green fluorescence.

    The traces in the other channels come from the camera or the display, not from the specimen.
    A hue e = (a - b) / (a + b) gives the ratio of two channels, a / b = (1 + e) / (1 - e).
    """
    hues = "colour_red50", "colour_green50"
    if not set(hues) <= {a.name for a in table.attributes if a.feature}:
        return False
    excess = table.named(hues).values.T.clip(-0.999, 0.999)
    red_to_green, green_to_blue = (1 + excess) / (1 - excess)
    light = np.array([red_to_green, np.ones(len(table)), 1 / green_to_blue])
    lit = light > TRACE * light.max(axis=0)
    return bool((lit & (lit.sum(axis=0) == 1)).mean(axis=1).max() >= 0.98)
