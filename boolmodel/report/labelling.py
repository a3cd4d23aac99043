"""The page on which a person labels regions: one HTML file that needs no server and no network.

This module gathers the page's data. Its template and scripts are in the folder `label_page`.
"""

import hashlib
import json
import shlex
from base64 import b32encode, b64encode
from collections.abc import Sequence
from functools import cache
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from boolmodel.classifier.extract import Extractor
from boolmodel.classifier.model import TextureClassifier
from boolmodel.core.arrays import Array, Ints
from boolmodel.core.dataset import Dataset, Sample
from boolmodel.core.predictions import Predictions
from boolmodel.files.fields import earlier_cells, field_stem, frame_of_patch, relative_path
from boolmodel.files.images import read_image
from boolmodel.files.manifests import YES
from boolmodel.files.samples import same_files
from boolmodel.files.text import MISSING, value_key
from boolmodel.geometry.components import bounding_boxes
from boolmodel.report.fields import fields_of
from boolmodel.report.names import Names
from boolmodel.report.pictures import (
    CLASS_COLOURS,
    data_url,
    display_range,
    outline,
    resize,
    shrink,
    stretch,
)
from boolmodel.texture.grey_levels import grey_unit

SCRIPTS = "csv", "work", "saving", "selection", "drawing", "controls"
TILE, FIELD, OUTLINES = 176, 1400, 800  # the longest side of each kind of picture, in pixels
SURROUNDINGS = 0.15  # shown on each side of a region, as a share of its size
FIELD_PIXELS = 100_000_000  # of all fields together; where there are many, each is smaller


def labelling_page(
    title: str,
    classifier: TextureClassifier,
    regions: Dataset,
    classes: Sequence[str] = (),
    guesses: Predictions | None = None,
    *,
    order: Ints,
    folder: Path,
) -> str:
    """The whole page, for the `regions` that `classifier` has measured from files.

    It offers `classes`, and those that the regions or the `guesses`, one for each region, name.
    `order` lists the regions with similar ones next to each other. The page is for `folder`.
    """
    known = [*classes, *regions.classes, *(guesses.classes.tolist() if guesses else ())]
    spelling: dict[str, str] = {}
    for name in map(str, known):
        spelling.setdefault(value_key(name), name)

    def spelt(label: object) -> str | None:
        return None if label is None else spelling[value_key(str(label))]

    extractor = classifier.extractor()
    shown, fields = _pictures(extractor, regions.samples)
    header, cells = _manifest_rows(regions.samples, [r.pop("hash") for r in shown], folder)
    names, earlier = Names(regions.samples), earlier_cells(regions.samples)
    for row, (region, sample) in enumerate(zip(shown, regions.samples, strict=True)):
        region |= {"cells": cells[row], "label": spelt(sample.label), "skipped": sample.skipped}
        region["image"] = names.of(sample._replace(mask_value=None))
        region |= {"value": sample.mask_value, "group": sample.group}
        region["time"] = round(1000 * (sample.labelled_at or 0))
        bounds = region.pop("bounds")
        if sample.mask and (alike := earlier.get((field_stem(sample.mask), bounds))):
            region["earlier"] = [(relative_path(mask, folder), str(k)) for mask, k in alike]
    if guesses:
        answers = guesses.predicted, guesses.confidence, guesses.review, guesses.causes
        for region, guess, confidence, review, cause in zip(shown, *answers, strict=True):
            region |= {"guess": spelt(guess), "review": review, "cause": cause}
            region["confidence"] = None if guess is None else round(100 * confidence)
    start = [[region.get(key) for key in ("cells", "label", "time", "guess")] for region in shown]
    data = {
        # The browser keeps the classes and the view under this name, and the marks by region.
        "id": _digest([start, list(spelling.values())]),
        "older_id": _older_id(regions.samples, shown),
        "options": _reading_options(extractor),
        "classes": list(spelling.values()),
        "ordered": bool(classes),
        "colours": CLASS_COLOURS,
        "missing": sorted(MISSING),
        "yes": sorted(YES),
        "header": header,
        "order": order.tolist(),
        "fields": fields,
        "regions": shown,
    }
    return _document(title, data)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _older_id(samples: Sequence[Sample], shown: Sequence[dict[str, Any]]) -> str:
    """The name under which a page of release 0.2.0 kept its work on these regions."""
    real, start = cache(Path.resolve), []
    for sample, region in zip(samples, shown, strict=True):
        paths = [(real(f.parent) / f.name).as_posix() if f else "" for f in sample[:2]]
        _, _, value, _, *others, _ = region["cells"]
        start.append(([*paths, value, *others], region["label"], region["skipped"]))
    return _digest(start)


def _manifest_rows(
    regions: Sequence[Sample], hashes: Sequence[str], folder: Path
) -> tuple[list[str], list[list[str]]]:
    """The header and rows of the file that the page saves, without the columns that it fills in.

    Paths start at `folder`, which is given in full since the browser chooses where to save. A group
    or a fold is needed in every row or in none. So an image without a group is its own, and partial
    folds are dropped.
    """
    files = {file for region in regions for file in (region.image, region.mask) if file}
    paths = {file: relative_path(file, folder) for file in files}
    columns: dict[str, list[object]] = {
        "image": [paths[region.image] for region in regions],
        "mask": [paths.get(region.mask) for region in regions],
        "mask_value": [region.mask_value for region in regions],
        "base_folder": [folder.resolve().as_posix()] * len(regions),
    }
    if any(region.group is not None for region in regions):
        columns["group"] = [r.name if r.group is None else r.group for r in regions]
    if all(region.fold is not None for region in regions):
        columns["fold"] = [region.fold for region in regions]
    if any(region.pixel_size for region in regions):
        columns["pixel_size"] = [region.pixel_size for region in regions]
    columns["pixel_hash"] = list(hashes)
    rows = zip(*columns.values(), strict=True)
    return list(columns), [["" if cell is None else str(cell) for cell in row] for row in rows]


def _reading_options(extractor: Extractor) -> str:
    """The options with which `train` reads the same channels and page."""
    channel = extractor.channel
    given = {
        "--channel": ",".join(map(str, channel)) if isinstance(channel, tuple) else channel,
        "--page": extractor.page,
    }
    return "".join(f" {flag} {shlex.quote(str(x))}" for flag, x in given.items() if x is not None)


def _pictures(
    extractor: Extractor, samples: Sequence[Sample]
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """A record for each region, and one for each field that shows more than a region's tile.

    Every picture is stored at full contrast. Its `gain` dims it to the scale that all share.
    """
    regions: list[dict[str, Any]] = [{} for _ in samples]
    fields: dict[object, dict[str, Any]] = {}
    frames = [None if s.mask else frame_of_patch(s.image) for s in samples]
    sources = [f[0] if f else same_files(s) for s, f in zip(samples, frames, strict=True)]
    side = min(FIELD, int((FIELD_PIXELS / len(set(sources))) ** 0.5))

    for image, labels, values in fields_of(samples, extractor, range(len(samples))):
        black, boxes = _black_level(image), bounding_boxes(labels)
        for row, value in values.items():
            top, left, bottom, right = _square(*boxes[value], labels.shape)
            picture, levels = _full_contrast(image[top:bottom, left:right], black)
            regions[row] = {"tile": data_url(shrink(picture, TILE), quality=88), "gain": levels}
            regions[row]["bounds"] = boxes[value]
            regions[row]["hash"] = _pixel_hash(image, labels, value, boxes[value])
            if not (mask := labels[top:bottom, left:right] == value).all():
                smoothed = resize(mask * np.uint8(255), TILE, smooth=True) > 127
                regions[row]["outline"] = data_url(outline(smoothed))
            if frame := frames[row]:
                _, top, left = frame
                bottom, right = top + bottom, left + right
            elif picture.shape == image.shape and max(picture.shape) <= TILE:
                continue
            if sources[row] not in fields:
                record = _field_record(read_image(frame[0]) if frame else image, side)
                if samples[row].mask or samples[row].cells:
                    small = resize(labels, min(side, OUTLINES))
                    record["outline"] = data_url(
                        outline(small * np.isin(small, [*values.values()]))
                    )
                fields[sources[row]] = record | {"number": len(fields)}
            regions[row]["field"] = fields[sources[row]]["number"]
            regions[row]["box"] = top, left, bottom, right

    white = float(np.quantile([region["gain"] for region in regions], 0.98)) or 1
    for record in *regions, *fields.values():
        record["gain"] = round(record["gain"] / white, 3)
    return regions, list(fields.values())


def _pixel_hash(image: Array, labels: Array, value: int, box: Sequence[int]) -> str:
    """A hash of a region's place, shape and pixels, by which the page knows it under any name.

    Labels files hold it, so it must stay the same in later releases. It is written in base 32,
    since a spreadsheet would take some hexadecimal ones for numbers.
    """
    top, left, bottom, right = box
    mask = labels[top:bottom, left:right] == value
    pixels = image[top:bottom, left:right][mask].astype("<f4")
    hashed = hashlib.sha256(np.array(box, "<i8").tobytes() + mask.tobytes())
    hashed.update(pixels.tobytes())
    return b32encode(hashed.digest()[:10]).decode()


def _field_record(image: Array, side: int) -> dict[str, Any]:
    picture, levels = _full_contrast(image, _black_level(image))
    source = data_url(shrink(picture, side), quality=75)
    return {"picture": source, "gain": levels, "size": image.shape[:2]}


def _square(top: int, left: int, bottom: int, right: int, shape: Sequence[int]) -> tuple[int, ...]:
    """The edges of a square around a box and its surroundings, as far as the image goes."""
    side = int(max(bottom - top, right - left) * (1 + 2 * SURROUNDINGS)) + 2
    top, left = (top + bottom - side) // 2, (left + right - side) // 2
    return max(top, 0), max(left, 0), min(top + side, shape[0]), min(left + side, shape[1])


def _black_level(image: Array) -> float:
    """The value to show as black: 0 for 8 bits, else about the lowest, as cameras add an offset."""
    return 0.0 if image.dtype == np.uint8 else display_range(image)[0]


def _full_contrast(pixels: Array, black: float) -> tuple[Array, float]:
    """The pixels in 8 bits, with the brightest 0.1 % white, and that range in 8-bit grey levels.

    >>> picture, levels = _full_contrast(np.array([[0, 10, 50, 50]], np.uint8), black=0)
    >>> picture.tolist(), levels
    ([[0, 51, 255, 255]], 50.0)
    """
    white = max(display_range(pixels, saturated=0.001)[1], black)
    return stretch(pixels, black, white), (white - black) / grey_unit(pixels.dtype)


def _document(title: str, data: dict[str, Any]) -> str:
    """The template, filled in. The browser is told to load nothing, and to run our script alone."""

    def source(name: str) -> str:
        return (files(__package__) / "label_page" / name).read_text("utf-8")

    script = "\n".join(['"use strict";', *(source(f"{name}.js") for name in SCRIPTS)])
    return Template(source("page.html")).substitute(
        title=escape(title),
        style=source("style.css"),
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # With no "<" in it, no name can end the element that holds the data.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )
