"""`map`: where in a frame each class lies."""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np

from boolmodel.classifier.arguments import as_dataset
from boolmodel.classifier.extract import with_pixel_sizes
from boolmodel.classifier.model import TextureClassifier
from boolmodel.cli import options
from boolmodel.cli.terminal import Commands, add_command, workers
from boolmodel.core.arrays import Array, first_best
from boolmodel.core.dataset import Dataset, Sample
from boolmodel.core.parallel import progress
from boolmodel.core.predictions import UNFAMILIAR
from boolmodel.errors import BoolmodelError, check_choice, check_number, raise_all
from boolmodel.files.fields import distinct_names, load_frame, masks_for, read_fields
from boolmodel.files.images import write_image
from boolmodel.files.output import atomic, staged, write_csv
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
    classes = [str(label) for label in classifier.classes_]
    _check_options(args, classes)
    problems: list[str] = []
    frames = _frames(args, problems)
    inputs = [args.model, *args.frames, *Dataset(tuple(frames)).files]
    names = distinct_names([frame.image for frame in frames])
    lines, scores = [], []
    with staged(args.output, inputs) as stage, workers(args.jobs) as executor:
        for name in names:
            for file in _file_names(name, classes, args.label):
                stage.check(file)
        if args.masks:
            stage.check("scores.csv")
        for frame, name in progress(zip(frames, names, strict=True), "frames", len(frames)):
            try:
                image, truth, found = _map_frame(args, classifier, frame, executor)
            except BoolmodelError as error:
                problems.append(str(error))
                continue
            windows, array, *pictures = map(stage.path, _file_names(name, classes, args.label))
            tally = _write_windows(windows, found, classes)
            by_pixel, shown = found.by_pixel(), to_rgb8(visible(image))
            write_image(array, by_pixel)
            for label, path in zip(_drawn(classes, args.label), pictures, strict=True):
                heat = by_pixel[..., classes.index(label)]
                with atomic(path) as picture:
                    picture.write(png_bytes(heat_picture(shown, heat, label, truth)))
            lines.append(f"{frame.name}: windows of {found.size} px: {tally}")
            if truth is not None:
                dice, auc = found.scores(truth, classes.index(args.label))
                scores.append((frame.name, dice, auc))
                lines[-1] += f"; Dice {decimal(dice)}, AUC {decimal(auc)}"
        if not lines:
            raise_all(problems)
        if scores:
            write_csv(stage.path("scores.csv"), ["image", "dice", "auc"], scores)
    if len(scores) > 1:
        means = np.ma.masked_invalid([row[1:] for row in scores]).mean(axis=0).filled(np.nan)
        lines.append(f"Mean of the frames: Dice {decimal(means[0])}, AUC {decimal(means[1])}")
    print(*lines, sep="\n")
    print(f"wrote {len(stage.names):,} files to {args.output}", file=sys.stderr)
    raise_all([f"{problem} (it has no map)" for problem in problems])


def _check_options(args: argparse.Namespace, classes: list[str]) -> None:
    if args.masks and args.label is None:
        raise BoolmodelError(f"say with --class which the masks mark: {', '.join(classes)}")
    check_choice("--class", classes[0] if args.label is None else args.label, classes)
    for flag, pixels in ("--size", args.size), ("--stride", args.stride):
        check_number(flag, 1 if pixels is None else pixels, 1, MAX_SIZE, whole=True)


def _frames(args: argparse.Namespace, problems: list[str]) -> list[Sample]:
    """The frames, with their true masks if there are any. What is missing goes to `problems`."""
    fields = Dataset(tuple(read_fields(args.frames, args.output, args.encoding, problems)))
    frames = list(as_dataset(fields, pixel_size=args.pixel_size))
    if not args.masks:
        return frames
    if len(frames) > 1 and args.masks.is_file():
        raise BoolmodelError(f"{args.masks} is one file: several frames need a folder of masks")
    masks = masks_for([frame.image for frame in frames], args.masks, problems)
    masked = [frame._replace(mask=mask) for frame, mask in zip(frames, masks, strict=True) if mask]
    shared = [mask for mask, count in Counter(f.mask for f in masked).items() if count > 1]
    raise_all([f"{mask} has the name of several frames: map them apart" for mask in shared])
    return masked


def _map_frame(
    args: argparse.Namespace,
    classifier: TextureClassifier,
    frame: Sample,
    executor: Executor | None,
) -> tuple[Array, Array | None, ClassMap]:
    """A frame's pixels, its true mask if it has one, and its map."""
    extractor = classifier.extractor()
    load = load_sample if frame.mask is None else load_frame
    image, truth = load(frame, extractor.channel, extractor.page)
    if extractor.pixel_size:
        [frame] = with_pixel_sizes(Dataset((frame,)))
    how: dict[str, Any] = {"pixel_size": frame.pixel_size, "executor": executor}
    try:
        return image, truth, class_map(classifier, image, args.size, args.stride, **how)
    except BoolmodelError as error:
        raise BoolmodelError(f"{frame.place}: {error}") from None


def _drawn(classes: list[str], only: str | None) -> list[str]:
    return classes if only is None else [only]


def _file_names(name: str, classes: list[str], only: str | None) -> Iterator[str]:
    """The files of one frame: its windows, its probabilities, and a picture of each class drawn."""
    yield from (f"{name}-windows.csv", f"{name}-probabilities.npy")
    for label in _drawn(classes, only):
        # The number keeps apart names that differ only in what a file name cannot hold.
        word = re.sub(r"[^\w-]+", "_", label)[:40]
        yield f"{name}-{classes.index(label)}-{word}.png"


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
