"""`map`: where in a frame each class lies."""

import argparse
import re
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from boolmodel.classifier.arguments import as_dataset
from boolmodel.classifier.extract import Extractor, with_pixel_sizes
from boolmodel.cli import options
from boolmodel.cli.terminal import Commands, add_command, workers
from boolmodel.core.arrays import Array, first_best
from boolmodel.core.dataset import Dataset, Sample
from boolmodel.core.predictions import UNFAMILIAR
from boolmodel.errors import BoolmodelError, check_choice, check_number, raise_all
from boolmodel.files.fields import load_frame, masks_for, read_fields
from boolmodel.files.images import write_image
from boolmodel.files.output import StagingArea, atomic, staged, write_csv
from boolmodel.files.samples import load_sample
from boolmodel.regions.windows import MAX_SIZE
from boolmodel.report.document import decimal
from boolmodel.report.maps import ClassMap, class_map, heat_picture
from boolmodel.report.pictures import png_bytes, to_rgb8
from boolmodel.texture.batches import visible


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "map", map_frames, "slide a model over frames; write heat maps")
    add = parser.add_argument
    options.add_shared(parser, "model")
    add("frames", type=Path, nargs="+", metavar="IMAGE", help="images, a folder, or a manifest")
    add("-o", "--output", type=Path, default="maps", metavar="DIR", help="a folder (default: maps)")
    add("--size", type=int, metavar="PX", help="a window's side (default: as in training)")
    add("--stride", type=int, metavar="PX", help="between windows (default: a quarter of the size)")
    add("--class", dest="label", metavar="NAME", help="draw this class only (default: each)")
    add("--masks", type=Path, help="a file or folder that shows where --class truly lies")
    options.add_shared(parser, "--jobs")
    options.add_reading_options(parser, "--pixel-size", "--encoding", default="as in training")


def map_frames(args: argparse.Namespace) -> None:
    classifier = options.saved_classifier(args)
    classifier.image_profile()  # This refuses a model that cannot measure images.
    extractor, classes = classifier.extractor(), [str(label) for label in classifier.classes_]
    _check_options(args, classes)
    frames = _frames(args, extractor)
    inputs = [args.model, *args.frames, *Dataset(tuple(frames)).files]
    lines, scores = [], []
    with staged(args.output, inputs) as stage, workers(args.jobs) as executor:
        for frame, name, (image, truth) in options.each_frame(frames, partial(_load, extractor)):
            try:
                how: dict[str, Any] = {"pixel_size": frame.pixel_size, "executor": executor}
                found = class_map(classifier, image, args.size, args.stride, **how)
            except BoolmodelError as error:
                raise BoolmodelError(f"{frame.place}: {error}") from None
            tally = _write_windows(stage.path(f"{name}-windows.csv"), found, classes)
            _write_pictures(stage, name, image, truth, found, classes, args.label)
            lines.append(f"{frame.name}: windows of {found.size} px: {tally}")
            if truth is not None:
                dice, auc = found.scores(truth, classes.index(args.label))
                scores.append((frame.name, dice, auc))
                lines[-1] += f"; Dice {decimal(dice)}, AUC {decimal(auc)}"
        if scores:
            write_csv(stage.path("scores.csv"), ["image", "dice", "auc"], scores)
    if len(scores) > 1:
        means = np.ma.masked_invalid([row[1:] for row in scores]).mean(axis=0).filled(np.nan)
        lines.append(f"Mean of the frames: Dice {decimal(means[0])}, AUC {decimal(means[1])}")
    print(*lines, sep="\n")
    print(f"wrote {len(stage.names):,} files to {args.output}", file=sys.stderr)


def _check_options(args: argparse.Namespace, classes: list[str]) -> None:
    if args.masks and args.label is None:
        raise BoolmodelError(f"say with --class which the masks mark: {', '.join(classes)}")
    check_choice("--class", classes[0] if args.label is None else args.label, classes)
    for flag, pixels in ("--size", args.size), ("--stride", args.stride):
        check_number(flag, 1 if pixels is None else pixels, 1, MAX_SIZE, whole=True)


def _frames(args: argparse.Namespace, extractor: Extractor) -> list[Sample]:
    """The frames, each with its true mask and its pixel size if there are any."""
    frames = Dataset(tuple(read_fields(args.frames, args.output, args.encoding)))
    if args.masks:
        if len(frames) > 1 and args.masks.is_file():
            raise BoolmodelError(f"{args.masks} is one file: several frames need a folder of masks")
        masks = masks_for([frame.image for frame in frames], args.masks)
        shared = [mask for mask, count in Counter(masks).items() if count > 1]
        raise_all([f"{mask} has the name of several frames: map them apart" for mask in shared])
        frames = frames.having(mask=masks)
    frames = as_dataset(frames, pixel_size=args.pixel_size)
    return list(with_pixel_sizes(frames) if extractor.pixel_size else frames)


def _load(extractor: Extractor, frame: Sample) -> tuple[Array, Array | None]:
    if frame.mask is not None:
        return load_frame(frame, extractor.channel, extractor.page)
    return load_sample(frame, extractor.channel, extractor.page)


def _write_windows(path: Path, found: ClassMap, classes: list[str]) -> str:
    """Write a row for each window, and say how many there are of each class."""
    winners = zip(first_best(found.probabilities).tolist(), found.review, strict=True)
    predicted = [None if mark == UNFAMILIAR else classes[k] for k, mark in winners]
    columns = (
        *found.positions.T.tolist(),
        [found.size] * len(predicted),
        predicted,
        *found.probabilities.T.tolist(),
        found.review,
    )
    header = ["top", "left", "size", "predicted", *(f"probability_{k}" for k in classes), "review"]
    write_csv(path, header, zip(*columns, strict=True))
    counts = Counter(predicted)
    tally = ", ".join(f"{label} {counts[label]:,}" for label in classes)
    return f"{tally}, unfamiliar {counts[None]:,}" if None in counts else tally


def _write_pictures(
    stage: StagingArea,
    name: str,
    image: Array,
    truth: Array | None,
    found: ClassMap,
    classes: list[str],
    only: str | None,
) -> None:
    by_pixel, shown = found.by_pixel(), to_rgb8(visible(image))
    write_image(stage.path(f"{name}-probabilities.npy"), by_pixel)
    for k, label in enumerate(classes):
        if only in (None, label):
            # The number keeps apart names that differ only in what a file name cannot hold.
            word = re.sub(r"[^\w-]+", "_", label)[:40]
            with atomic(stage.path(f"{name}-{k}-{word}.png")) as file:
                file.write(png_bytes(heat_picture(shown, by_pixel[..., k], label, truth)))
