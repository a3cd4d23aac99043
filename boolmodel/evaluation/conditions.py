"""The conditions of a study: the papers' sample sizes and all rows, in random and grouped folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from boolmodel.arrays import Ints
from boolmodel.evaluation.folds import Folds, make_folds
from boolmodel.evaluation.relatives import linked, numbered

FOLDS = 5


@dataclass(frozen=True)
class Draw:
    """A paper's sample: so many rows of the largest class, and so many of each other one."""

    largest: int
    others: int

    def sizes(self, available: Ints) -> Ints:
        """The rows to draw of each class. Where there are too few, all shrink in proportion.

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
    rows: Ints
    folds: Folds  # of those rows
    seed: int


@dataclass(frozen=True, eq=False)
class Condition:
    sample: str  # such as "30 + 30"
    sizes: Ints  # the rows of each class
    folding: str  # "random" or "grouped"
    repeats: list[Repeat]

    @property
    def majority(self) -> dict[str, float]:
        """The two errors of always answering the largest class."""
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
    """Each sample in random and in grouped folds, and sentences that say how they were made.

    Each repeat draws its rows anew, and both kinds of fold share them. Both are as many, so that
    the trees learn from as many rows, and only the grouping differs. Copies are never parted.
    """
    classes, rng = numbered(labels), np.random.default_rng(seed)
    seeds = rng.integers(2**32, size=repeats).tolist()
    samples, remarks = _samples(draws, np.bincount(classes))
    drawn = {name: [_draw(classes, sizes, rng) for _ in seeds] for name, sizes in samples.items()}

    count, foldings = FOLDS, {"random": copies}
    if groups is None:
        remarks.append("Grouped folds cannot be made: no group or fold column parts the rows.")
    else:
        units = linked(copies, groups)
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
            copies=copies[rows],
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
    """The class sizes of each sample that can be drawn, by its name, and remarks on the others."""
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
