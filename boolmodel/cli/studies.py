"""`study`: a paper's experiments, run on any labelled images."""

import argparse
import json
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from boolmodel.classifier.arguments import labelled
from boolmodel.cli import options
from boolmodel.cli.terminal import Commands, add_command, workers
from boolmodel.core.dataset import Sample
from boolmodel.core.parallel import progress
from boolmodel.errors import check_number
from boolmodel.evaluation.folds import MAX_REPEATS
from boolmodel.files.output import staged, write_text
from boolmodel.files.samples import load_samples
from boolmodel.papers.experiments import Study, hep2_study, polyp_study
from boolmodel.papers.study import run_study
from boolmodel.report.studies import sections, study_page, study_summary, study_text


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "study", study, "run a paper's experiments on labelled images")
    add = parser.add_argument
    add("paper", choices=("hep2", "polyp"), help="the HEp-2 cells paper, or the colon polyps paper")
    add("input", type=Path, metavar="INPUT", help="class folders or a manifest")
    add("-o", "--output", type=Path, metavar="DIR", help="for the plots, a page and the numbers")
    add("--repeats", type=int, default=5, metavar="N", help="draws of rows and folds (default 5)")
    options.add_shared(parser, "--seed", "--jobs", "--json")
    options.add_reading_options(parser, "--encoding")


def study(args: argparse.Namespace) -> None:
    check_number("--repeats", args.repeats, 1, MAX_REPEATS, whole=True)
    check_number("--seed", args.seed, 0, 2**32, whole=True)
    dataset = options.announced(options.read_images(args, labelled=True, notes=False))
    with ExitStack() as stack:
        if args.output:
            stage = stack.enter_context(staged(args.output, [args.input, *dataset.files]))
            page, numbers = (stage.path(f"{args.paper}.{kind}") for kind in ("html", "json"))
        dataset, reading = labelled(dataset), {"channel": args.channel, "page": args.page}
        paper, remarks = _paper(args, dataset.samples)
        with workers(args.jobs) as executor:
            found = run_study(paper, dataset, args.repeats, args.seed, executor, **reading)
        found = replace(found, remarks=[*found.remarks, *remarks])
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


def _paper(args: argparse.Namespace, samples: Sequence[Sample]) -> tuple[Study, list[str]]:
    """The study asked for, and a remark if these images make it depart from the paper."""
    if args.paper == "hep2":
        return hep2_study(), []
    loaded = progress(load_samples(samples, args.channel, args.page), "images", len(samples))
    # Files that cannot be read are reported when they are measured.
    if all(files[0].dtype == np.uint8 for files in loaded if isinstance(files, tuple)):
        return polyp_study(), []
    remark = "The paper slices 8-bit values. These have no known white, so each image is stretched."
    return polyp_study("stretch"), [remark]
