"""The files around `label`: the manifest that its page saves, and where a patch was cut from."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from boolmodel.core.dataset import Sample
from boolmodel.files.staging import RECORD


def manifest_rows(regions: Sequence[Sample]) -> tuple[list[str], list[list[str]]]:
    """The header and rows of a manifest of the regions, less `label` and `skipped`.

    Paths are absolute, since the browser chooses the manifest's folder. A group or a fold is needed
    in every row or in none. So an image without a group is its own, and partial folds are dropped.
    """
    real = cache(Path.resolve)

    def absolute(file: Path | None) -> str | None:
        return None if file is None else (real(file.parent) / file.name).as_posix()

    columns: dict[str, list[object]] = {
        "image": [absolute(region.image) for region in regions],
        "mask": [absolute(region.mask) for region in regions],
        "mask_value": [region.mask_value for region in regions],
    }
    if any(region.group is not None for region in regions):
        columns["group"] = [r.name if r.group is None else r.group for r in regions]
    if all(region.fold is not None for region in regions):
        columns["fold"] = [region.fold for region in regions]
    if any(region.pixel_size for region in regions):
        columns["pixel_size"] = [region.pixel_size for region in regions]
    rows = zip(*columns.values(), strict=True)
    return list(columns), [["" if cell is None else str(cell) for cell in row] for row in rows]


def frame_of_patch(patch: Path) -> tuple[Path, int, int] | None:
    """For a file that `patches` wrote: the overlay of its frame, and its top and left in that."""
    named = re.fullmatch(r"(.*)-([0-9]+)-([0-9]+)", patch.stem)
    if not named or patch.parent.name != "patches" or not (patch.parents[1] / RECORD).exists():
        return None
    overlay = patch.parents[1] / "overlays" / f"{named[1]}.png"
    return (overlay, int(named[2]), int(named[3])) if overlay.is_file() else None
