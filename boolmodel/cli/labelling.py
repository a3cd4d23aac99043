"""`label`: write a page on which regions are given their classes by eye."""

import argparse
from dataclasses import replace
from itertools import islice
from pathlib import Path

from boolmodel.classifier import TextureClassifier
from boolmodel.classifier.cells import LABEL_IMAGES, are_fields, with_cells
from boolmodel.cli import options
from boolmodel.cli.terminal import Commands, add_command, workers
from boolmodel.core.dataset import Dataset
from boolmodel.errors import BoolmodelError, note, raise_all
from boolmodel.files.inputs import read_input
from boolmodel.files.output import check_output, write_text
from boolmodel.report.fields import channels_of
from boolmodel.report.labelling import labelling_page

MAX_REGIONS = 20_000  # Their pictures can take 300 MB, and a browser reads no text of over 512 MB.


def add_commands(commands: Commands) -> None:
    summary = "write a page on which to label cells or patches, or to correct a model's guesses"
    parser = add_command(commands, "label", label, summary)
    add = parser.add_argument
    add(
        "input",
        type=Path,
        metavar="INPUT",
        help="fields, the folder that `segment` or `patches` wrote, or a manifest",
    )
    add("-o", "--output", type=Path, required=True, help="the page, an .html file")
    add("--classes", nargs="+", default=[], metavar="NAME", help="more can be added on the page")
    add("--model", type=Path, help="show its guesses, the doubtful ones first")
    add(
        "--segment",
        action=argparse.BooleanOptionalAction,
        help="find the cells in images that have no mask (default: if the model learnt from "
        "masked regions; without a model, if they show bright cells on a dark ground)",
    )
    options.add_image_options(parser, default="as in training, else all colours", several=True)
    options.add_shared(
        parser, "--min-confidence", "--group", "--pixel-size", "--encoding", "--jobs"
    )


def label(args: argparse.Namespace) -> None:
    if args.output.suffix.lower() not in (".html", ".htm"):
        raise BoolmodelError(f"{args.output}: the page is an HTML file; end its name in .html")
    classes = [name.strip() for name in args.classes]
    if not all(classes):
        raise BoolmodelError("--classes has a blank name; give each class one")
    classifier = TextureClassifier(channel=args.channel, page=args.page)
    if args.model:
        classifier = options.saved_classifier(args)
        classifier.image_profile()
    dataset = read_input(args.input, labelled=False, **options.reading(args))
    if dataset.table is not None:
        raise BoolmodelError(f"{args.input} is a feature table; give images or a manifest of them")
    check_output(args.output, [args.input, args.model, *dataset.files])

    _check_size(dataset)
    dataset = _check_size(_segmented(dataset, classifier, args))
    with workers(args.jobs) as executor:
        regions = _check_size(classifier.measure(dataset, executor=executor))
        guesses = None
        if args.model:
            answers = classifier.classify(
                dataset, segment=False, min_confidence=args.min_confidence, executor=executor
            )
            raise_all([answers.causes[row] for row in answers.unreadable])
            guesses = answers.by_region
    title = f"Label {args.input.resolve().name}"
    write_text(args.output, labelling_page(title, classifier, regions, classes, guesses))

    tally = f"regions {len(regions):,}, labelled {sum(k is not None for k in regions.labels):,}"
    if guesses:
        tally += f", to review {sum(map(bool, guesses.review)):,}"
    print(f"{args.output}: {tally}")
    print("Next: open it in a browser, label, and save. The page then shows the command to train.")


def _segmented(
    dataset: Dataset, classifier: TextureClassifier, args: argparse.Namespace
) -> Dataset:
    """The dataset with a row for each cell of the fields that have no mask."""
    reading = channels_of(classifier)[0], classifier.page  # Cells are found in the first channel.
    bare, wanted = [sample for sample in dataset if sample.mask is None], args.segment
    if bare and wanted is None:
        wanted = classifier.image_profile().masked if args.model else are_fields(bare, *reading)
        note(
            "images without a mask are searched for cells; --no-segment shows them whole"
            if wanted
            else "images without a mask are shown whole; --segment searches them for cells"
        )
    if not (bare and wanted):
        return dataset
    folder = args.output.parent / LABEL_IMAGES
    cells = tuple(islice(with_cells(dataset.samples, folder, *reading), MAX_REGIONS + 1))
    if len(cells) <= MAX_REGIONS:
        note(f"the cells' outlines are kept in {folder}, where `train` will look for them")
    return replace(dataset, samples=cells)


def _check_size(dataset: Dataset) -> Dataset:
    if len(dataset) > MAX_REGIONS:
        raise BoolmodelError(
            f"{dataset.place} has more regions than the limit of {MAX_REGIONS:,} for one page; "
            "label it in parts, and give `train` all the saved files"
        )
    return dataset
