"""The page on which a person labels regions: one HTML file that needs no server and no network.

This module gathers the page's data. Its template and scripts are in the folder `label_page`.
"""

import hashlib
import json
import shlex
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from boolmodel.classifier.extract import Extractor
from boolmodel.classifier.model import TextureClassifier
from boolmodel.core.arrays import Array, Ints
from boolmodel.core.dataset import Dataset, Sample
from boolmodel.core.predictions import Predictions
from boolmodel.files.fields import frame_of_patch
from boolmodel.files.images import read_image
from boolmodel.files.manifests import manifest_rows
from boolmodel.files.samples import same_files
from boolmodel.files.text import MISSING, value_key
from boolmodel.report.fields import (
    CLASS_COLOURS,
    Box,
    black_level,
    fields_of,
    full_contrast,
    short_name,
)
from boolmodel.report.pictures import data_url, outline, resize, shrink

SCRIPTS = "csv", "work", "selection", "drawing", "controls"
TILE, FIELD, OUTLINES = 176, 1400, 800  # the longest side of each kind of picture, in pixels
FIELD_PIXELS = 100_000_000  # of all fields together; where there are many, each is smaller


def labelling_page(
    title: str,
    classifier: TextureClassifier,
    regions: Dataset,
    classes: Sequence[str] = (),
    guesses: Predictions | None = None,
    *,
    order: Ints,
) -> str:
    """The whole page, for the `regions` that `classifier` has measured from files.

    It offers `classes`, and those that the regions or the `guesses`, one for each region, name.
    `order` lists the regions with similar ones next to each other.
    """
    known = [*classes, *regions.classes, *(guesses.classes.tolist() if guesses else ())]
    spelling: dict[str, str] = {}
    for name in map(str, known):
        spelling.setdefault(value_key(name), name)

    def spelt(label: object) -> str | None:
        return None if label is None else spelling[value_key(str(label))]

    header, cells = manifest_rows(regions.samples)
    extractor = classifier.extractor()
    shown, fields = _pictures(extractor, regions.samples)
    for row, (region, sample) in enumerate(zip(shown, regions.samples, strict=True)):
        region |= {"cells": cells[row], "label": spelt(sample.label), "skipped": sample.skipped}
        region |= {"image": short_name(sample), "value": sample.mask_value, "group": sample.group}
    if guesses:
        answers = guesses.predicted, guesses.confidence, guesses.review, guesses.causes
        for region, guess, confidence, review, cause in zip(shown, *answers, strict=True):
            region |= {"guess": spelt(guess), "review": review, "cause": cause}
            region["confidence"] = None if guess is None else round(100 * confidence)
    start = [(region["cells"], region["label"], region["skipped"]) for region in shown]
    data = {
        # The browser keeps the work under this name, which only a page of the same input shares.
        "id": hashlib.sha256(json.dumps(start).encode()).hexdigest(),
        "options": _reading_options(extractor),
        "classes": list(spelling.values()),
        "ordered": bool(classes),
        "colours": CLASS_COLOURS,
        "missing": sorted(MISSING),
        "header": header,
        "order": order.tolist(),
        "fields": fields,
        "regions": shown,
    }
    return _document(title, data)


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

    for field in fields_of(samples, extractor, range(len(samples))):
        black = black_level(field.image)
        for row, box in field.boxes.items():
            picture, levels = full_contrast(box.crop(field.image), black)
            regions[row] = {"tile": data_url(shrink(picture, TILE), quality=88), "gain": levels}
            if not (mask := field.mask(row)).all():
                smoothed = resize(mask * np.uint8(255), TILE, smooth=True) > 127
                regions[row]["outline"] = data_url(outline(smoothed))
            if frame := frames[row]:
                _, top, left = frame
                box = Box(top, left, top + box.bottom, left + box.right)
            elif picture.shape == field.image.shape and max(picture.shape) <= TILE:
                continue
            if sources[row] not in fields:
                record = _field_record(read_image(frame[0]) if frame else field.image, side)
                if samples[row].mask or samples[row].cells:
                    labels = resize(field.labels, min(side, OUTLINES))
                    listed = np.isin(labels, [*field.values.values()])
                    record["outline"] = data_url(outline(labels * listed))
                fields[sources[row]] = record | {"number": len(fields)}
            regions[row] |= {"field": fields[sources[row]]["number"], "box": box}

    white = float(np.quantile([region["gain"] for region in regions], 0.98)) or 1
    for record in *regions, *fields.values():
        record["gain"] = round(record["gain"] / white, 3)
    return regions, list(fields.values())


def _field_record(image: Array, side: int) -> dict[str, Any]:
    picture, levels = full_contrast(image, black_level(image))
    source = data_url(shrink(picture, side), quality=75)
    return {"picture": source, "gain": levels, "size": image.shape[:2]}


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
