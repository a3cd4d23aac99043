"""`explain`: why an image or a row gets its class."""

import argparse
import sys
from functools import partial
from pathlib import Path

from boolmodel.classifier import explaining
from boolmodel.classifier.exemplars import Exemplars
from boolmodel.classifier.model import TextureClassifier
from boolmodel.cli import options
from boolmodel.cli.terminal import Commands, add_command, workers
from boolmodel.core.dataset import Dataset
from boolmodel.errors import BoolmodelError, check_number
from boolmodel.files.images import write_image
from boolmodel.files.inputs import read_inputs
from boolmodel.files.models import load
from boolmodel.files.output import write_text
from boolmodel.report.explanation import explanation_page, explanation_sheet


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "explain", explain, "say why an image or a row gets its class")
    add = parser.add_argument
    options.add_shared(parser, "model")
    add("input", type=Path, metavar="IMAGE", help="an image; with --row, a manifest or a table")
    summary = "also write it with pictures, as .html or .png"
    options.add_output(parser, "-o", "--output", help=summary, endings=[*options.HTML, ".png"])
    add("--mask", type=Path, help="the region of the image, or a label image")
    add("--mask-value", type=int, metavar="K", help="which region of a label image or a field")
    add("--row", type=int, metavar="N", help="which row, from 1, in the order of `predict`")
    add("--against", metavar="CLASS", help="the class to compare it with (default: the runner-up)")
    summary = "what the model learnt from; adds the most similar examples, and low and high ones"
    add("--training", type=Path, nargs="+", default=[], metavar="INPUT", help=summary)
    options.add_shared(parser, "--segment", "--min-confidence", "--jobs")
    options.add_reading_options(parser, *options.READING, default="as in training")


def explain(args: argparse.Namespace) -> None:
    classifier = options.saved_classifier(args)
    chosen = _chosen_row(args, options.input_for(classifier, args))
    as_sheet = args.output and args.output.suffix.lower() == ".png"
    if as_sheet and chosen.table is not None:
        raise BoolmodelError(f"a table has no pictures for {args.output}; end its name in .html")
    why = explaining.explain(
        classifier,
        chosen,
        against=args.against,
        training=_exemplars(args) if args.training else None,
        mask_value=args.mask_value,
        segment=args.segment,
        min_confidence=args.min_confidence,
    )
    if args.output:
        title = chosen[0].image.name if why.region else f"{args.input.name}, row {args.row or 1}"
        if as_sheet:
            write_image(args.output, explanation_sheet(title, why))
        else:
            write_text(args.output, explanation_page(title, why))
        print(f"wrote {args.output}", file=sys.stderr)
    print(why)


def _chosen_row(args: argparse.Namespace, dataset: Dataset) -> Dataset:
    """The one row to explain, with the mask and the region that the options give it."""
    if args.row is None and len(dataset) != 1:
        raise BoolmodelError(
            f"{args.input} has {len(dataset):,} rows or images; choose one with --row"
        )
    row = 1 if args.row is None else args.row
    check_number("--row", row, 1, len(dataset), whole=True)
    if dataset.table is not None and (args.mask or args.mask_value is not None):
        raise BoolmodelError(f"masks are for images, and {args.input} is a feature table")
    chosen = dataset.rows([row - 1])
    if chosen[0].problem:
        raise BoolmodelError(chosen[0].problem)
    if args.mask:
        chosen = chosen.having(mask=[args.mask], mask_value=[None])
    if chosen[0].mask and args.mask_value is not None:
        chosen = chosen.having(mask_value=[args.mask_value])
    return chosen


def _exemplars(args: argparse.Namespace) -> Exemplars:
    """Read --training as it was learnt from. --channel, --page and --pixel-size do not apply."""
    training = read_inputs(args.training, partial(options.read, args, pixel_size=None))
    with workers(args.jobs) as executor:
        return Exemplars(TextureClassifier.around(load(args.model)), training, executor)
