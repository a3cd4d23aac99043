"""Run a study: call `cross_validate` for every trial under every condition, several times over.

A *condition* is one sample size with one kind of fold. A sample has the paper's size or holds all
rows, and its folds are random or keep each group whole. Within a repeat, all trials get the same
rows and folds.
"""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boolmodel.classifier.model import TextureClassifier
from boolmodel.classifier.preprocessing import preselect
from boolmodel.classifier.table import TableClassifier
from boolmodel.classifier.validation import cross_validate
from boolmodel.core.arrays import Floats, Ints
from boolmodel.core.dataset import Dataset, Sample
from boolmodel.core.estimator import clone
from boolmodel.core.parallel import parallel_map, progress
from boolmodel.evaluation.duplicates import same_image
from boolmodel.evaluation.folds import Folds, equal_rows, make_folds, merge_groups, numbered
from boolmodel.evaluation.scores import Scores
from boolmodel.papers.experiments import PAPER_TREE, Method, Study
from boolmodel.papers.slices import compare_slices
from boolmodel.table import Table
from boolmodel.texture.random_set import RandomSet

FOLDS = 5
TIMINGS, TIMED_IMAGES, TIMED_PIXELS = 5, 344, 2**22  # The polyps paper has 344 images.

# Each measure's title, and the factor that gives it in those units. The errors are pooled over the
# folds of a repeat, and the others are means over them.
MEASURES = {
    "error": ("error rate, %", 100),
    "class_error": ("mean class error, %", 100),
    "offered": ("features kept", 1),
    "used": ("features used", 1),
    "depth": ("tests on the longest path", 1),
    "slices": ("mean S", 1),
}

Outcome: TypeAlias = dict[Method, dict[str, float]]
"""What one repeat found: each method's value of the measures that apply to it."""


class Condition(NamedTuple):
    sample: str  # such as "30 + 30"
    folding: str  # "random" or "grouped"


class Repeat(NamedTuple):
    """One random draw of rows, with its folds and the seed for its trees."""

    rows: Ints
    folds: Folds  # of those rows
    seed: int


@dataclass(frozen=True, eq=False)
class Findings:
    """All that a study found, ready to be reported."""

    study: Study
    tables: Mapping[str, Table]  # the features of all rows, by descriptor
    outcomes: Mapping[Condition, Sequence[Outcome]]  # one for each repeat
    seconds: Mapping[str, float]  # per image, by descriptor; empty unless the study is timed
    remarks: Sequence[str]  # on the rows and the folds

    def values(self, method: Method, measure: str) -> Floats:
        """(conditions, repeats): the values of one measure."""
        return np.array([[o[method][measure] for o in own] for own in self.outcomes.values()])


def run_study(
    study: Study,
    dataset: Dataset,
    repeats: int,
    seed: int,
    executor: Executor | None = None,
    **reading: Any,
) -> Findings:
    """Run a study on labelled images. `reading` holds `TextureClassifier`'s channel and page."""
    tables = {}
    for name, descriptor in study.descriptors.items():
        classifier = TextureClassifier(descriptor, **reading)
        regions = classifier.measure(dataset, fingerprints=True, executor=executor)
        tables[name] = regions.features
    # Only equal features make duplicates here, since random folds are to split a field's cells.
    equal = equal_rows(np.hstack([table.values for table in tables.values()]))
    groups = _groups(regions, equal)
    plan, remarks = plan_conditions(study.samples, regions.labels, equal, groups, repeats, seed)
    if regions.groups is None and regions.folds is not None:
        remarks.append("The fold column stands in for groups.")

    classes = numbered(regions.labels)
    tasks = [repeat for own in plan.values() for repeat in own]
    results = parallel_map(executor, partial(run_repeat, study, tables, classes), tasks)
    done = list(progress(results, "repeats", len(tasks)))
    outcomes = {c: done[k * repeats : (k + 1) * repeats] for k, c in enumerate(plan)}
    seconds = _run_times(study, dataset, seed, reading) if study.timed else {}
    size = f"{len(classes):,} rows of {classes.max() + 1} classes."
    return Findings(study, tables, outcomes, seconds, [size, *remarks])


def run_repeat(study: Study, tables: Mapping[str, Table], classes: Ints, repeat: Repeat) -> Outcome:
    """Cross-validate every trial of a study on one draw of rows and folds."""
    rows, folds, seed = repeat
    tables, truth = {name: table.rows(rows) for name, table in tables.items()}, classes[rows]
    pairs = zip(truth.tolist(), folds.numbers[0].tolist(), strict=True)
    samples = tuple(Sample(label=label, fold=fold) for label, fold in pairs)
    tree = clone(PAPER_TREE).set_params(random_state=seed)
    splits = [(train, test) for _, train, test in folds.splits()]
    counted = [p.method for e in study.experiments if e.measure == "offered" for p in e.points]

    found: Outcome = {}
    predicted = {}
    for trial in study.trials:
        table, cut = trial.features(tables), trial.preselect
        model = TableClassifier(
            tree, balance=trial.balance, screen=False, preselect=cut, random_state=seed
        )
        result = cross_validate(model, Dataset(samples, table))
        predicted[trial] = result.predicted[0]
        found[trial] = _errors(result.scores) | {
            "used": float(np.mean([len(run.features) for run in result.runs])),
            "depth": float(np.mean([run.size["depth"] for run in result.runs])),
        }
        if trial in counted:
            kept = [
                table.names if cut is None else preselect(table.rows(train), truth[train], cut)
                for train, _ in splits
            ]
            found[trial]["offered"] = float(np.mean([len(columns) for columns in kept]))
    found["majority"] = _errors(result.scores.majority)

    choices = []
    for train, _ in splits:
        training = {s: trial.features(tables).rows(train) for s, trial in study.candidates.items()}
        groups = None if folds.groups is None else folds.groups[train]
        choices.append(compare_slices(training, truth[train], groups, tree, seed))
    rules: dict[Method, list[int]] = {
        "validated": [choice.validated for choice in choices],
        "convex": [choice.convex for choice in choices],
    }
    for rule, slices in rules.items():
        # The tree for the chosen S has already been learnt from the same training fold.
        answers = np.empty_like(truth)
        for s, (_, test) in zip(slices, splits, strict=True):
            answers[test] = predicted[study.candidates[s]][test]
        scores = Scores.count(truth, answers, len(result.classes))
        found[rule] = _errors(scores) | {"slices": float(np.mean(slices))}
    return found


def _errors(scores: Scores) -> dict[str, float]:
    return {"error": scores.error_rate, "class_error": 1 - scores.mean_class_accuracy}


def plan_conditions(
    samples: Sequence[tuple[int, int]],
    labels: Sequence[str],
    duplicates: Ints,
    groups: Ints | None,
    repeats: int,
    seed: int,
) -> tuple[dict[Condition, list[Repeat]], list[str]]:
    """Draw the rows and folds of each condition, and say in remarks how they were made.

    Each repeat draws its rows anew. Random and grouped folds use those same rows and are equally
    many, so that only the grouping differs. Duplicates always share a fold.
    """
    classes, rng = numbered(labels), np.random.default_rng(seed)
    seeds = rng.integers(2**32, size=repeats).tolist()
    sizes, remarks = _class_sizes(samples, np.bincount(classes))
    drawn = {name: [_draw(classes, own, rng) for _ in seeds] for name, own in sizes.items()}

    count = min(FOLDS, len(np.unique(duplicates)))
    foldings: dict[str, Ints | None] = {"random": None}
    if groups is None:
        remarks.append("Grouped folds cannot be made: no group or fold column parts the rows.")
    else:
        units = merge_groups(duplicates, groups)
        fewest = min(len(np.unique(units[rows])) for draws in drawn.values() for rows in draws)
        if fewest < 2:
            remarks.append("Grouped folds cannot be made: a sample has all its rows in one group.")
        else:
            count, foldings["grouped"] = min(count, fewest), units
            kept = f"each of {units.max() + 1:,} groups whole"
            remarks.append(f"Grouped folds keep {kept}; groups that share an image count as one.")
    if len(foldings) == 1:
        remarks.append("Random folds flatter, if several images are of one patient or slide.")

    def repeat(rows: Ints, units: Ints | None, seed: int) -> Repeat:
        folds = make_folds(
            [labels[row] for row in rows],
            groups=None if units is None else units[rows],
            duplicates=duplicates[rows],
            folds=max(count, 2),
            seed=seed,
        )
        return Repeat(rows, folds, seed)

    plan = {
        Condition(name, folding): [repeat(r, units, s) for r, s in zip(draws, seeds, strict=True)]
        for name, draws in drawn.items()
        for folding, units in foldings.items()
    }
    spread = f"mean (standard deviation) over {repeats} repeats" if repeats > 1 else "no repeats"
    return plan, [f"{count} stratified folds; {spread} (seed {seed}).", *remarks]


def _groups(regions: Dataset, equal: Ints) -> Ints | None:
    """Each row's group, or else its fold; None if it has neither. Duplicates share one."""
    same = merge_groups(equal, same_image(regions))
    if regions.groups is not None:
        return merge_groups(numbered(regions.groups), same)
    if len(set(regions.folds or ())) > 1:
        return make_folds(regions.labels, duplicates=same, fixed=regions.folds).groups
    return None


def _class_sizes(
    samples: Sequence[tuple[int, int]], available: Ints
) -> tuple[dict[str, Ints], list[str]]:
    """The rows to draw of each class, by the sample's name, and remarks on any cut or dropped.

    If one class has too few rows, all classes shrink in proportion.
    """
    found, remarks = {}, []
    for largest, others in samples:
        wanted = np.full(len(available), others)
        wanted[available.argmax()] = largest
        sizes = np.rint(wanted * min(1, (available / wanted).min())).astype(int)
        asked, name = _name(wanted), _name(sizes)
        if sizes.min() < FOLDS or sizes.sum() == available.sum():
            remarks.append(f"The set is too small to draw the paper's sample of {asked} from.")
            continue
        found[name] = sizes
        if name != asked:
            remarks.append(f"The set is too small for the paper's {asked}, so {name} are drawn.")
    return found | {f"all {available.sum():,}": available}, remarks


def _name(sizes: Ints) -> str:
    largest, others, classes = sizes.max(), sizes.min(), len(sizes)
    if classes == 2:
        return f"{largest} + {others}"
    return f"{classes} x {others}" if largest == others else f"{largest} + {classes - 1} x {others}"


def _draw(classes: Ints, sizes: Ints, rng: np.random.Generator) -> Ints:
    parts = [rng.permutation(np.flatnonzero(classes == k))[:size] for k, size in enumerate(sizes)]
    return np.sort(np.concatenate(parts))


def _run_times(
    study: Study, dataset: Dataset, seed: int, reading: Mapping[str, Any]
) -> dict[str, float]:
    """Each descriptor's time in seconds per image, on random images that are already in memory.

    The descriptors take turns, so that a busy machine slows all alike, and the best turn counts.
    """
    order = np.random.default_rng(seed).permutation(len(dataset))[:TIMED_IMAGES]
    samples = [dataset[row] for row in order]
    images, masks, pixels = [], [], 0
    extracted = TextureClassifier(RandomSet(), **reading).extractor().extract(samples)
    for _, image, mask in (region for found in extracted for region in found.regions):
        images.append(image)
        masks.append(mask)
        if (pixels := pixels + image.size) > TIMED_PIXELS:
            break
    seconds = dict.fromkeys(study.descriptors, np.inf)
    for _ in range(TIMINGS):
        for name, descriptor in study.descriptors.items():
            start = time.perf_counter()
            descriptor.transform(images, masks)
            seconds[name] = min(seconds[name], (time.perf_counter() - start) / len(images))
    return seconds
