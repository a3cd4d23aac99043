"""The configurations that `--preset` names: textbook C4.5, and those of the two papers."""

from dataclasses import dataclass

from boolmodel.classifier.table import TableClassifier
from boolmodel.texture.descriptor import Descriptor
from boolmodel.texture.minkowski_curves import MinkowskiCurves
from boolmodel.texture.random_set import RandomSet
from boolmodel.tree.c45 import C45

PAPER_TREE = C45(criterion="gain", pruning="reduced-error")


@dataclass(frozen=True)
class Preset:
    """A descriptor and what is learnt from its features. Clone them before fitting."""

    descriptor: Descriptor
    steps: TableClassifier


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
