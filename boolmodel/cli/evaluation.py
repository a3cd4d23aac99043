"""`evaluate` and `compare`: the commands that score."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from boolmodel import classifier as scoring
from boolmodel.classifier import cross_validate
from boolmodel.classifier.examples import with_test
from boolmodel.cli import options
from boolmodel.cli.terminal import Commands, add_command, workers
from boolmodel.core.dataset import Dataset
from boolmodel.errors import BoolmodelError, check_choice
from boolmodel.evaluation.results import SPECIFICITY
from boolmodel.files.output import check_output, csv_lines, write_lines, write_text
from boolmodel.papers.presets import LEARNERS
from boolmodel.report.evaluation import evaluation_page
from boolmodel.report.text import comparison_text, evaluation_text, settings_of

FOR_LEARNING = (
    *("folds", "test_share", "test", "preset", "descriptor", "learner"),
    *options.DESCRIPTOR_SETTINGS,
    *options.STEP_SETTINGS,
    *options.LEARNER_SETTINGS,
)
FOR_A_MODEL = "segment", "min_confidence"


def add_commands(commands: Commands) -> None:
    summary = "score a learner by cross-validation, or a saved model on new data"
    evaluating = add_command(commands, "evaluate", evaluate, summary)
    comparing = add_command(commands, "compare", compare, "score several on the same folds")
    for parser in evaluating, comparing:
        options.add_shared(parser, *options.INPUT, "--json")
        options.add_fold_options(parser)
        options.add_descriptor_options(parser)
        options.add_learner_options(parser, choose=parser is evaluating)
    add = evaluating.add_argument
    add("--report", type=Path, metavar="HTML", help="also write a page with pictures and curves")
    add("--predictions", type=Path, metavar="CSV", help="also write the answer for each test row")
    add(
        "--specificity",
        type=float,
        default=SPECIFICITY,
        metavar="SHARE",
        help=f"at which each class's sensitivity is given (default {SPECIFICITY})",
    )
    saved = evaluating.add_argument_group("a saved model")
    saved.add_argument("--model", type=Path, help="score this on all of INPUT, and learn nothing")
    options.add_shared(saved, "--segment", "--min-confidence")
    comparing.add_argument(
        "--learners",
        nargs="+",
        choices=LEARNERS,
        default=list(LEARNERS),
        metavar="NAME",
        help=f"of {', '.join(LEARNERS)} (default: all)",
    )


def evaluate(args: argparse.Namespace) -> None:
    _refuse_idle_options(args)
    if args.model:
        classifier = options.saved_classifier(args)
        dataset = options.examples_from(args, args.input, classifier.model_.attributes_)
    else:
        classifier, dataset = options.classifier_from(args), _read_with_test(args)
    _check_outputs(args, dataset)
    with workers(args.jobs) as executor:
        how: dict[str, Any] = {"specificity": args.specificity, "executor": executor}
        if args.model:
            how |= {name: getattr(args, name) for name in FOR_A_MODEL}
            result = scoring.evaluate(classifier, dataset, **how)
        else:
            result = cross_validate(classifier, dataset, **_folds(args), **how)
        if args.json:
            text = json.dumps(result.summary() | {"settings": settings_of(classifier, result)})
        else:
            text = evaluation_text(result)
        if args.predictions:
            write_lines(args.predictions, csv_lines(result.columns()))
            print(f"wrote {args.predictions}", file=sys.stderr)
        if args.report:
            if not args.model:
                classifier.fit(result.training_rows, executor=executor)
            scored = f"{args.model.name} on " if args.model else ""
            title = f"Evaluation of {scored}{args.input.absolute().name}"
            write_text(args.report, evaluation_page(title, result, classifier))
            print(f"wrote {args.report}", file=sys.stderr)
    # This comes last, so that the files are written even if a reader such as `head` has left.
    print(text)


def _refuse_idle_options(args: argparse.Namespace) -> None:
    idle = list(options.given(args, FOR_LEARNING if args.model else FOR_A_MODEL))
    if args.model and args.repeats != 1:
        idle.append("repeats")
    if idle:
        why = "with --model, which is learnt already" if args.model else "without --model"
        raise BoolmodelError(f"{options.flag(idle[0])} has no effect {why}; leave it out")


def _check_outputs(args: argparse.Namespace, dataset: Dataset) -> None:
    for output, endings in (args.report, (".html", ".htm")), (args.predictions, (".csv",)):
        if output:
            check_output(output, [args.input, args.test, args.model, *dataset.files])
            check_choice(f"the ending of {output}", output.suffix.lower(), endings)


def compare(args: argparse.Namespace) -> None:
    classifier, dataset = options.classifier_from(args), _read_with_test(args)
    rivals, results = {name: options.steps_from(args, name) for name in args.learners}, {}
    with workers(args.jobs) as executor:
        for name, steps in rivals.items():
            classifier.set_params(learner=steps)
            results[name] = cross_validate(classifier, dataset, **_folds(args), executor=executor)
            dataset = results[name].dataset  # so that the images are measured once
    if args.json:
        print(json.dumps({name: result.summary() for name, result in results.items()}))
    else:
        print(comparison_text(results))


def _read_with_test(args: argparse.Namespace) -> Dataset:
    dataset = options.examples_from(args, args.input)
    if args.test is None:
        return dataset
    like = None if dataset.table is None else dataset.table.attributes
    return with_test(dataset, options.examples_from(args, args.test, like))


def _folds(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("folds", "test_share", "repeats", "seed")}
