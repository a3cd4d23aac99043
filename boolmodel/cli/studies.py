"""`study`: a paper's experiments, run on any labelled images."""

import argparse
import json
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from boolmodel.classifier import TextureClassifier
from boolmodel.classifier.cutouts import Reader
from boolmodel.classifier.examples import labelled
from boolmodel.cli import options
from boolmodel.cli.terminal import Commands, add_command, workers
from boolmodel.core.arrays import Array, Ints
from boolmodel.core.dataset import Dataset, Sample
from boolmodel.core.parallel import progress
from boolmodel.errors import BoolmodelError, check_number
from boolmodel.evaluation.duplicates import equal_rows, same_image
from boolmodel.evaluation.folds import MAX_REPEATS, make_folds, merge_groups, numbered
from boolmodel.files.inputs import read_input
from boolmodel.files.output import staged, write_text
from boolmodel.files.samples import load_samples
from boolmodel.papers.conditions import plan_conditions
from boolmodel.papers.experiments import hep2_study, polyp_study
from boolmodel.papers.study import Findings, Study, run_times, run_trials
from boolmodel.report.studies import sections, study_page, study_summary, study_text
from boolmodel.texture.random_set import RandomSet

TIMED_IMAGES, TIMED_PIXELS = 344, 2**22


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "study", study, "run a paper's experiments on labelled images")
    add = parser.add_argument
    add("paper", choices=("hep2", "polyp"), help="the HEp-2 cells paper, or the colon polyps paper")
    add("input", type=Path, metavar="INPUT", help="class folders or a manifest")
    add("-o", "--output", type=Path, metavar="DIR", help="for the plots, a page and the numbers")
    add("--repeats", type=int, default=5, metavar="N", help="draws of rows and folds (default 5)")
    options.add_shared(parser, "--seed", "--jobs", "--json", "--encoding")
    options.add_image_options(parser)


def study(args: argparse.Namespace) -> None:
    check_number("--repeats", args.repeats, 1, MAX_REPEATS, whole=True)
    check_number("--seed", args.seed, 0, 2**32, whole=True)
    dataset = read_input(args.input, encoding=args.encoding)
    if dataset.table is not None:
        raise BoolmodelError(f"{args.input} is a feature table; a study needs the images")
    with ExitStack() as stack:
        if args.output:
            stage = stack.enter_context(staged(args.output, [args.input, *dataset.files]))
            page, numbers = (stage.path(f"{args.paper}.{kind}") for kind in ("html", "json"))
        found = _run_study(args, labelled(dataset))
        summary = json.dumps(study_summary(found))
        if args.output:
            write_text(page, study_page(found))
            write_text(numbers, summary + "\n")
            for part in sections(found):
                if part.chart:
                    write_text(stage.path(f"{args.paper}-{part.name}.svg"), part.chart)
    print(summary if args.json else study_text(found))
    if args.output:
        print(f"wrote {args.output / page.name}, its plots and its numbers", file=sys.stderr)


def _run_study(args: argparse.Namespace, dataset: Dataset) -> Findings:
    paper, remarks = _paper(args, dataset.samples)
    tables = {}
    with workers(args.jobs) as executor:
        for source, descriptor in paper.descriptors.items():
            classifier = TextureClassifier(descriptor, channel=args.channel, page=args.page)
            regions = classifier.measure(dataset, fingerprints=True, executor=executor)
            tables[source] = regions.features
        if regions.groups is None and regions.folds is not None:
            remarks.append("The fold column stands in for groups.")
        # Only equal features make copies here, since random folds are to split a field's cells.
        equal = equal_rows(np.hstack([table.values for table in tables.values()]))
        conditions, how = plan_conditions(
            paper.draws, regions.labels, equal, _groups(regions, equal), args.repeats, args.seed
        )
        classes = numbered(regions.labels)
        outcomes = run_trials(paper.trials, tables, classes, conditions, executor=executor)
    timed = _timed_images(args, dataset.samples) if paper.timed else []
    seconds = run_times(paper.descriptors, timed) if timed else {}
    size = f"{len(classes):,} rows of {classes.max() + 1} classes."
    return Findings(paper, tables, conditions, outcomes, seconds, [size, *how, *remarks])


def _paper(args: argparse.Namespace, samples: Sequence[Sample]) -> tuple[Study, list[str]]:
    if args.paper == "hep2":
        return hep2_study(), []
    loaded = progress(load_samples(samples, args.channel, args.page), "images", len(samples))
    # Files that cannot be read are reported when they are measured.
    if all(files[0].dtype == np.uint8 for files in loaded if isinstance(files, tuple)):
        return polyp_study(), []
    remark = "The paper slices 8-bit values. These have no known white, so each image is stretched."
    return polyp_study("stretch"), [remark]


def _groups(regions: Dataset, equal: Ints) -> Array | None:
    """Each row's group, or else its fold; None if it has neither. Copies of an image share one."""
    same = merge_groups(equal, same_image(regions))
    if regions.groups is not None:
        return merge_groups(numbered(regions.groups), same)
    if len(set(regions.folds or ())) > 1:
        return make_folds(regions.labels, duplicates=same, folds=regions.folds).groups
    return None


def _timed_images(
    args: argparse.Namespace, samples: Sequence[Sample]
) -> list[tuple[Array, Array | None]]:
    """As many random images as the polyps paper has, or fewer if they are large."""
    order = np.random.default_rng(args.seed).permutation(len(samples))[:TIMED_IMAGES]
    images, pixels = [], 0
    reader = Reader(RandomSet(), args.channel, args.page)
    for _, image, mask in reader.cutouts([samples[k] for k in order], {}):
        images.append((image, mask))
        if (pixels := pixels + image.size) > TIMED_PIXELS:
            break
    return images
