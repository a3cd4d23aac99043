"""Named configurations: the learners worth comparing, and those of C4.5 and of the two papers."""

from dataclasses import dataclass

from boolmodel.classifier.table import TableClassifier
from boolmodel.texture.descriptor import Descriptor
from boolmodel.texture.minkowski_curves import MinkowskiCurves
from boolmodel.texture.random_set import RandomSet
from boolmodel.tree.c45 import C45
from boolmodel.tree.discretize import DISCRETIZERS
from boolmodel.tree.ensembles import Boosting, Ensemble

ENSEMBLE_TREES = 500

# These are patterns to clone, never to fit.
LEARNERS: dict[str, str | C45 | Ensemble] = {
    "tree": "tree",
    "c45": C45(),
    "tuned-c45": "tuned-c45",
    "id3": C45(criterion="gain", pruning="none", min_cases=1),
    **{name: C45(discretizer=name) for name in DISCRETIZERS},
    "linear": "linear",
    "ensemble": "ensemble",
    "boosting": Boosting(trees=ENSEMBLE_TREES),
}

PAPER_TREE = C45(criterion="gain", pruning="reduced-error")


@dataclass(frozen=True)
class Preset:
    descriptor: Descriptor
    steps: TableClassifier


DEFAULT = Preset(MinkowskiCurves(), TableClassifier())
PRESETS = {
    "c45": Preset(MinkowskiCurves(), TableClassifier(C45(), balance="none", screen=False)),
    "hep2-paper": Preset(
        RandomSet(slices=12, normalize="equalize", features="basic"),
        TableClassifier(PAPER_TREE, balance="none", screen=False),
    ),
    "polyp-paper": Preset(
        RandomSet(slices=12, normalize="none", features="standard"),
        TableClassifier(PAPER_TREE, balance="sample", screen=False),
    ),
}
