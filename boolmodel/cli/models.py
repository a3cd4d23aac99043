"""`predict`: classify new images or rows with a saved model."""

import argparse
import sys
from pathlib import Path

from boolmodel.classifier import TextureClassifier
from boolmodel.classifier.cells import LABEL_IMAGES, with_cells
from boolmodel.cli import options
from boolmodel.cli.terminal import Commands, add_command, workers
from boolmodel.core.dataset import Sample
from boolmodel.core.predictions import UNFAMILIAR, UNSURE, Predictions
from boolmodel.errors import BoolmodelError, note, raise_all
from boolmodel.files.fields import relative_path
from boolmodel.files.output import check_output, csv_lines, write_lines, write_text
from boolmodel.report.fields import channels_of
from boolmodel.report.predictions import predictions_page


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "predict", predict, "classify images, fields or table rows")
    add = parser.add_argument
    options.add_shared(parser, "model", *options.INPUT)
    add("-o", "--output", type=Path, help="a .csv file (default: standard output)")
    add("--regions", type=Path, metavar="CSV", help="also write a row for each cell of each field")
    add("--groups", type=Path, metavar="CSV", help="also write a call for each group")
    add("--report", type=Path, metavar="HTML", help="also show the calls and each field's cells")
    options.add_shared(parser, "--min-confidence", "--segment")
    options.add_image_options(parser, default="as in training")


def predict(args: argparse.Namespace) -> None:
    classifier = options.saved_classifier(args)
    dataset = options.input_for(classifier, args)
    outputs = [path for path in (args.output, args.regions, args.groups, args.report) if path]
    for output in outputs:
        check_output(output, [args.model, args.input, *dataset.files])
    if len({output.resolve() for output in outputs}) < len(outputs):
        raise BoolmodelError("two outputs name the same file; give each its own")
    if args.groups and dataset.groups is None:
        raise BoolmodelError(f"{args.input} has no groups; add a column 'group', or give --group")
    with workers(args.jobs) as executor:
        answers = classifier.classify(
            dataset, segment=args.segment, min_confidence=args.min_confidence, executor=executor
        )
    problems = [answers.causes[row] for row in answers.unreadable]
    if len(problems) == len(answers):
        raise_all(problems)

    if args.regions:
        _write_regions(args.regions, classifier, answers.by_region)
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


def _write_regions(path: Path, classifier: TextureClassifier, answers: Predictions) -> None:
    """Write the answer for each region, in a manifest that `train` reads once it is labelled."""
    columns, regions = answers.columns(), answers.samples
    if any(region.image for region in regions):
        found = {r.image: Sample(r.image) for r in regions if r.mask_value and not r.mask}
        channel = channels_of(classifier)[0]  # Cells are found in the first.
        cells = with_cells([*found.values()], path.parent / LABEL_IMAGES, channel, classifier.page)
        masks = {cell.image: cell.mask for cell in cells} if found else {}
        # `image` stays as the user wrote it, so `base_folder` says where such names start.
        bases = [Path(*r.image.absolute().parts[: -len(Path(r.name).parts)]) for r in regions]
        files = zip((r.mask or masks.get(r.image) for r in regions), bases, strict=True)
        columns["label"] = [None] * len(regions)
        columns["mask"] = [mask and relative_path(mask, base) for mask, base in files]
        columns["base_folder"] = [relative_path(base, path.parent) for base in bases]
        if any(region.pixel_size for region in regions):
            columns["pixel_size"] = [region.pixel_size for region in regions]
    write_lines(path, csv_lines(columns))
