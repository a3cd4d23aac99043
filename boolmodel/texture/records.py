"""A descriptor as plain JSON data, and back."""

import json
import re
from typing import Any

from boolmodel.core import registry
from boolmodel.core.estimator import Estimator
from boolmodel.texture.channels import PerChannel
from boolmodel.texture.descriptor import Combined, Descriptor


def descriptor_to_record(descriptor: Descriptor) -> list[dict[str, Any]]:
    """The kind and every setting of each descriptor that is combined in this one."""
    if isinstance(descriptor, PerChannel):
        return descriptor_to_record(descriptor.descriptor)
    if isinstance(descriptor, Combined):
        return [entry for part in descriptor.descriptors for entry in descriptor_to_record(part)]
    return [descriptor.settings_record()]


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
    parts = []
    for record in descriptor_to_record(descriptor):
        defaults = registry.find(record["kind"], Estimator).default_settings()
        changed = [
            re.sub(r"\.0\b", "", f"{name}={json.dumps(value)}")
            for name, value in record["settings"].items()
            if name not in defaults or value != defaults[name]
        ]
        parts += [" ".join([record["kind"], *changed])] * bool(changed)
    return " + ".join(sorted(parts))
