"""`predict`: classify new images or rows with a saved model."""

import argparse
import sys
from functools import partial
from pathlib import Path

from boolmodel.cli import options
from boolmodel.cli.terminal import Commands, add_command, workers
from boolmodel.core.predictions import UNFAMILIAR, UNSURE, Predictions
from boolmodel.errors import BoolmodelError, note, raise_all
from boolmodel.files.fields import LABEL_IMAGES, relative_path, with_saved_cells
from boolmodel.files.output import csv_lines, write_lines, write_text
from boolmodel.report.predictions import predictions_page


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "predict", predict, "classify images, fields or table rows")
    add = partial(options.add_output, parser)
    options.add_shared(parser, "model", "input")
    add("-o", "--output", help="a .csv file (default: standard output)")
    add("--regions", metavar="CSV", help="also write a row for each cell of each field")
    add("--groups", metavar="CSV", help="also write a call for each group")
    add("--report", metavar="HTML", help="also show the calls and each field's cells")
    options.add_shared(parser, "--min-confidence", "--segment", "--jobs")
    options.add_reading_options(parser, *options.READING, default="as in training")


def predict(args: argparse.Namespace) -> None:
    classifier = options.saved_classifier(args)
    dataset = options.input_for(classifier, args)
    if args.groups and dataset.groups is None:
        raise BoolmodelError(f"{args.input} has no groups; add a column 'group', or give --group")
    with workers(args.jobs) as executor:
        answers = classifier.classify(
            dataset,
            segment=args.segment,
            min_confidence=args.min_confidence,
            keep_pixels=bool(args.report),
            executor=executor,
        )
    problems = [answers.causes[row] for row in answers.unreadable]
    if len(problems) == len(answers):
        raise_all(problems)

    if args.regions:
        _write_regions(args.regions, answers.by_region)
    if args.report:
        title = f"Predictions for {args.input.resolve().name} by {args.model.name}"
        write_text(args.report, predictions_page(title, classifier, answers))
    if args.groups:
        write_lines(args.groups, csv_lines(answers.by_group().columns()))
    if args.output:
        write_lines(args.output, csv_lines(answers.columns()))
        print(f"wrote {len(answers):,} rows to {args.output}", file=sys.stderr)
    else:
        print(*csv_lines(answers.columns()), sep="\n")
    for mark in UNSURE, UNFAMILIAR:
        if count := answers.review.count(mark):
            note(f"{count:,} of {len(answers):,} rows are {mark}; see their cause")
    raise_all([f"{problem} (its row has no class)" for problem in problems])


def _write_regions(path: Path, answers: Predictions) -> None:
    """Write the answer for each region, in a manifest that `train` reads once it is labelled."""
    columns, regions = answers.columns(), answers.samples
    if any(region.image for region in regions):
        regions = with_saved_cells(regions, path.parent / LABEL_IMAGES)
        # `image` stays as the user wrote it, so `base_folder` says where such names start.
        bases = [Path(*r.image.absolute().parts[: -len(Path(r.name).parts)]) for r in regions]
        files = zip((r.mask for r in regions), bases, strict=True)
        columns["label"] = [None] * len(regions)
        columns["mask"] = [mask and relative_path(mask, base) for mask, base in files]
        columns["base_folder"] = [relative_path(base, path.parent) for base in bases]
        if any(region.pixel_size for region in regions):
            columns["pixel_size"] = [region.pixel_size for region in regions]
    write_lines(path, csv_lines(columns))
