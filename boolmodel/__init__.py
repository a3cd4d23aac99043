"""Classify images by texture and see why.

    files -> regions -> descriptor -> named feature table -> tree -> rules, scores, pictures

Everything here works with NumPy alone, except reading an image file, which needs Pillow.
"""

from boolmodel.classifier import TextureClassifier, cross_validate
from boolmodel.errors import BoolmodelError
from boolmodel.evaluation.pipeline import TableClassifier
from boolmodel.files.images import read_image
from boolmodel.files.masks import read_mask
from boolmodel.files.models import load, save
from boolmodel.germgrain.fit import fit_boolean_model
from boolmodel.germgrain.samples import sample_textures
from boolmodel.germgrain.simulate import simulate_discs
from boolmodel.regions.cells import segment
from boolmodel.texture.descriptor import Combined
from boolmodel.texture.haralick import Haralick
from boolmodel.texture.minkowski_curves import MinkowskiCurves
from boolmodel.texture.random_set import RandomSet
from boolmodel.tree.c45 import C45
from boolmodel.tree.ensembles import Bagging, Boosting

__version__ = "0.1.0"
__all__ = [
    "C45",
    "Bagging",
    "BoolmodelError",
    "Boosting",
    "Combined",
    "Haralick",
    "MinkowskiCurves",
    "RandomSet",
    "TableClassifier",
    "TextureClassifier",
    "cross_validate",
    "fit_boolean_model",
    "load",
    "read_image",
    "read_mask",
    "sample_textures",
    "save",
    "segment",
    "simulate_discs",
]
