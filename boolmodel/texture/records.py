"""A descriptor as plain JSON data, and back."""

from typing import Any

import numpy as np

from boolmodel.errors import BoolmodelError
from boolmodel.texture.descriptor import Combined, Descriptor
from boolmodel.texture.haralick import Haralick
from boolmodel.texture.minkowski_curves import MinkowskiCurves
from boolmodel.texture.random_set import RandomSet

DESCRIPTORS: dict[str, type[Descriptor]] = {
    "minkowski": MinkowskiCurves,
    "random-set": RandomSet,
    "haralick": Haralick,
}


def descriptor_to_record(descriptor: Descriptor) -> list[dict[str, Any]]:
    """The kind and every setting of each descriptor that is combined in this one."""
    if isinstance(descriptor, Combined):
        return [entry for part in descriptor.descriptors for entry in descriptor_to_record(part)]
    kinds = {kind: name for name, kind in DESCRIPTORS.items()}
    if type(descriptor) not in kinds:
        raise BoolmodelError(f"a model file cannot describe a {type(descriptor).__name__}")
    settings = {name: np.array(value).tolist() for name, value in descriptor.get_params().items()}
    return [{"kind": kinds[type(descriptor)], "settings": settings}]


def descriptor_from_record(record: list[dict[str, Any]]) -> Descriptor:
    """The descriptor that `descriptor_to_record` described."""
    parts = [DESCRIPTORS[entry["kind"]]().set_params(**entry["settings"]) for entry in record]
    return parts[0] if len(parts) == 1 else Combined(parts)
