"""`explain`: why an image or a row gets its class."""

import argparse
import sys
from functools import partial
from pathlib import Path

from boolmodel.classifier import TextureClassifier, explaining
from boolmodel.classifier.exemplars import Exemplars
from boolmodel.cli import options
from boolmodel.cli.terminal import Commands, add_command, workers
from boolmodel.core.dataset import Dataset
from boolmodel.errors import BoolmodelError, check_choice, check_number
from boolmodel.files.images import write_image
from boolmodel.files.inputs import read_input, read_inputs
from boolmodel.files.models import load
from boolmodel.files.output import check_output, write_text
from boolmodel.report.explanation import explanation_page, explanation_sheet


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "explain", explain, "say why an image or a row gets its class")
    add = parser.add_argument
    options.add_shared(parser, "model")
    add("input", type=Path, metavar="IMAGE", help="an image; with --row, a manifest or a table")
    add("-o", "--output", type=Path, help="also write it with pictures, as .html or .png")
    add("--mask", type=Path, help="the region of the image, or a label image")
    add("--mask-value", type=int, metavar="K", help="which region of a label image or a field")
    add("--row", type=int, metavar="N", help="which row, from 1, in the order of `predict`")
    summary = "what the model learnt from; adds the most similar examples, and low and high ones"
    add("--training", type=Path, nargs="+", default=[], metavar="INPUT", help=summary)
    options.add_shared(parser, "--segment", "--min-confidence", *options.READING, "--jobs")
    options.add_image_options(parser, default="as in training")


def explain(args: argparse.Namespace) -> None:
    classifier = options.saved_classifier(args)
    dataset = options.input_for(classifier, args)
    if args.row is None and len(dataset) != 1:
        raise BoolmodelError(
            f"{args.input} has {len(dataset):,} rows or images; choose one with --row"
        )
    row = 1 if args.row is None else args.row
    check_number("--row", row, 1, len(dataset), whole=True)
    suffix, chosen = args.output and args.output.suffix.lower(), dataset.rows([row - 1])
    training = _training(args) if args.training else None
    if args.output:
        files = [*dataset.files, *args.training, *(training.files if training else [])]
        check_output(args.output, [args.model, args.mask, args.input, *files])
        kinds = [".html", ".htm", ".png"] if dataset.table is None else [".html", ".htm"]
        check_choice(f"the ending of {args.output}", suffix, kinds)
    if dataset.table is not None and (args.mask or args.mask_value is not None):
        raise BoolmodelError(f"masks are for images, and {args.input} is a feature table")
    if args.mask:
        chosen = chosen.having(mask=[args.mask], mask_value=[None])
    if chosen.samples[0].mask and args.mask_value is not None:
        chosen = chosen.having(mask_value=[args.mask_value])

    exemplars = None
    if training:
        # --channel and --page are about the new image; the training images are read as they were.
        with workers(args.jobs) as executor:
            exemplars = Exemplars(TextureClassifier.around(load(args.model)), training, executor)
    why = explaining.explain(
        classifier,
        chosen,
        training=exemplars,
        mask_value=args.mask_value,
        segment=args.segment,
        min_confidence=args.min_confidence,
    )
    if args.output:
        title = why.region.sample.image.name if why.region else f"{args.input.name}, row {row}"
        if suffix == ".png":
            write_image(args.output, explanation_sheet(title, why))
        else:
            write_text(args.output, explanation_page(title, why))
        print(f"wrote {args.output}", file=sys.stderr)
    print(why)


def _training(args: argparse.Namespace) -> Dataset:
    """Read --training with its own pixel sizes, since --pixel-size is that of the new image."""
    how = options.reading(args)
    how.pop("pixel_size", None)
    return read_inputs(args.training, partial(read_input, **how))
