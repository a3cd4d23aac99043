"""`demo`, `features` and `train`: the commands that start from examples."""

import argparse
import sys
from functools import partial
from pathlib import Path

from boolmodel.classifier import TextureClassifier, cross_validate
from boolmodel.cli import options
from boolmodel.cli.terminal import Commands, add_command, workers
from boolmodel.errors import BoolmodelError
from boolmodel.files.images import IMAGE_SUFFIXES
from boolmodel.files.inputs import read_input, read_inputs
from boolmodel.files.output import check_output
from boolmodel.files.tables import check_table_name, write_table
from boolmodel.germgrain.samples import sample_textures
from boolmodel.report.text import evaluation_text


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "demo", demo, "do the whole job on simulated textures")
    options.add_shared(parser, "--seed")

    parser = add_command(commands, "features", features, "measure images, and write the table")
    options.add_shared(parser, *options.INPUT)
    parser.add_argument("-o", "--output", type=Path, required=True, help="a .csv or .arff file")
    options.add_descriptor_options(parser)

    parser = add_command(commands, "train", train, "learn from all examples, and save the model")
    summary = "folders, manifests or tables; a later label replaces an earlier one for a region"
    parser.add_argument("inputs", type=Path, nargs="+", metavar="INPUT", help=summary)
    options.add_shared(parser, *options.READING, "--jobs")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the model, a .json file")
    options.add_descriptor_options(parser)
    options.add_learner_options(parser)


def demo(args: argparse.Namespace) -> None:
    images, labels = sample_textures(per_class=40, rng=args.seed)
    print(f"Simulated textures of random discs: {', '.join(dict.fromkeys(labels))}.\n")
    classifier = TextureClassifier()
    print(evaluation_text(cross_validate(classifier, images, labels, folds=5, seed=args.seed)))
    print(f"\nThe tree, learnt from all of them:\n\n{classifier.fit(images, labels)}")
    print("\nFor your own images, with one folder per class: boolmodel evaluate FOLDER")


def features(args: argparse.Namespace) -> None:
    classifier = options.classifier_from(args)
    dataset = read_input(args.input, labelled=False, **options.reading(args))
    if dataset.table is not None:
        raise BoolmodelError(f"{args.input} is a feature table already; give images or a manifest")
    check_table_name(args.output)
    check_output(args.output, [args.input, *dataset.files])
    with workers(args.jobs) as executor:
        regions = classifier.measure(dataset, everything=True, executor=executor)
        write_table(args.output, regions, executor)
    rows, columns = regions.features.values.shape
    print(f"wrote {rows:,} rows of {columns:,} features to {args.output}", file=sys.stderr)


def train(args: argparse.Namespace) -> None:
    classifier = options.classifier_from(args)
    dataset = read_inputs(args.inputs, partial(options.examples_from, args))
    check_output(args.output, [*args.inputs, *dataset.files])
    if args.output.suffix.lower() in {".csv", ".arff", *IMAGE_SUFFIXES}:
        raise BoolmodelError(f"{args.output}: a model is a JSON file; end its name in .json")
    with workers(args.jobs) as executor:
        classifier.fit(dataset, executor=executor).save(args.output)
    used = len(classifier.model_.learner_.attributes_used_)
    print(f"wrote a model that uses {used:,} features to {args.output}", file=sys.stderr)
    for family in classifier.model_.left_out_:
        print(f"left out, as no help on new groups: {family}", file=sys.stderr)
