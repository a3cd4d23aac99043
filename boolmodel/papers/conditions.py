"""The rows and folds on which a study is run.

A *condition* is one sample size with one kind of fold. The samples have the papers' sizes or hold
all rows, and the folds are random or keep each group whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from boolmodel.core.arrays import Ints
from boolmodel.evaluation.folds import Folds, make_folds, merge_groups, numbered

FOLDS = 5


@dataclass(frozen=True)
class Draw:
    """The size of a paper's sample: the rows of the largest class, and of each other class."""

    largest: int
    others: int

    def sizes(self, available: Ints) -> Ints:
        """Return how many rows to draw of each class. If any has too few, all shrink alike.

        >>> Draw(283, 61).sizes(np.array([100, 900])).tolist()
        [61, 283]
        >>> Draw(100, 100).sizes(np.array([40, 900, 70])).tolist()
        [40, 40, 40]
        """
        wanted = np.full(len(available), self.others)
        wanted[available.argmax()] = self.largest
        sizes: Ints = np.rint(wanted * min(1, (available / wanted).min())).astype(int)
        return sizes


class Repeat(NamedTuple):
    """One random draw of rows, with its folds and the seed for its trees."""

    rows: Ints
    folds: Folds  # of those rows
    seed: int


@dataclass(frozen=True, eq=False)
class Condition:
    """One sample size with one kind of fold, and the repeated draws of it."""

    sample: str  # such as "30 + 30"
    sizes: Ints  # the rows of each class
    folding: str  # "random" or "grouped"
    repeats: list[Repeat]

    @property
    def majority(self) -> dict[str, float]:
        """The error rate and the mean class error of always answering the largest class."""
        return {
            "error": float(1 - self.sizes.max() / self.sizes.sum()),
            "class_error": 1 - 1 / len(self.sizes),
        }


def plan_conditions(
    draws: Sequence[Draw],
    labels: Sequence[str],
    copies: Ints,
    groups: Ints | None,
    repeats: int,
    seed: int,
) -> tuple[list[Condition], list[str]]:
    """Plan each sample in random and in grouped folds.

    Each repeat draws its rows anew, and both kinds of fold use those same rows. Both kinds also
    have the same number of folds, so that their trees learn from equally many rows and only the
    grouping differs. Copies of an image always share a fold.

    Returns:
        The conditions, and sentences for the report that say how they were made.
    """
    classes, rng = numbered(labels), np.random.default_rng(seed)
    seeds = rng.integers(2**32, size=repeats).tolist()
    samples, remarks = _samples(draws, np.bincount(classes))
    drawn = {name: [_draw(classes, sizes, rng) for _ in seeds] for name, sizes in samples.items()}

    count, foldings = FOLDS, {"random": copies}
    if groups is None:
        remarks.append("Grouped folds cannot be made: no group or fold column parts the rows.")
    else:
        units = merge_groups(copies, groups)
        fewest = min(len(np.unique(units[rows])) for sample in drawn.values() for rows in sample)
        if fewest < 2:
            remarks.append("Grouped folds cannot be made: a sample has all its rows in one group.")
        else:
            count, foldings["grouped"] = min(FOLDS, fewest), units
            kept = f"each of {units.max() + 1:,} groups whole"
            remarks.append(f"Grouped folds keep {kept}; groups that share an image count as one.")
    if len(foldings) == 1:
        remarks.append("Random folds flatter, if several images are of one patient or slide.")
    count = min(count, len(np.unique(copies)))

    def repeat(folding: str, rows: Ints, own_seed: int) -> Repeat:
        folds = make_folds(
            [labels[row] for row in rows],
            groups=foldings[folding][rows] if folding == "grouped" else None,
            duplicates=copies[rows],
            folds=max(count, 2),
            seed=own_seed,
        )
        return Repeat(rows, folds, own_seed)

    conditions = [
        Condition(
            name,
            samples[name],
            folding,
            [repeat(folding, rows, own) for rows, own in zip(sample, seeds, strict=True)],
        )
        for name, sample in drawn.items()
        for folding in foldings
    ]
    spread = f"mean (standard deviation) over {repeats} repeats" if repeats > 1 else "no repeats"
    return conditions, [f"{count} stratified folds; {spread} (seed {seed}).", *remarks]


def _samples(draws: Sequence[Draw], available: Ints) -> tuple[dict[str, Ints], list[str]]:
    """Return the class sizes of each sample by its name, and remarks on any cut or dropped."""
    samples, remarks = {}, []
    for draw in draws:
        sizes = draw.sizes(available)
        asked = _name(draw.largest, draw.others, len(sizes))
        if sizes.min() < FOLDS or sizes.sum() == available.sum():
            remarks.append(f"The set is too small to draw the paper's sample of {asked} from.")
            continue
        name = _name(sizes.max(), sizes.min(), len(sizes))
        samples[name] = sizes
        if name != asked:
            remarks.append(f"The set is too small for the paper's {asked}, so {name} are drawn.")
    return samples | {f"all {available.sum():,}": available}, remarks


def _name(largest: int, others: int, classes: int) -> str:
    if classes == 2:
        return f"{largest} + {others}"
    return f"{classes} x {others}" if largest == others else f"{largest} + {classes - 1} x {others}"


def _draw(classes: Ints, sizes: Ints, rng: np.random.Generator) -> Ints:
    parts = [rng.permutation(np.flatnonzero(classes == k))[:size] for k, size in enumerate(sizes)]
    return np.sort(np.concatenate(parts))
