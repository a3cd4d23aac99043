"""The pixels behind a row of features, read again so that they can be shown."""

from boolmodel.arrays import Array
from boolmodel.classifier import TextureClassifier
from boolmodel.errors import BoolmodelError
from boolmodel.files.features import regions_of
from boolmodel.files.samples import Sample, load_samples


def read_regions(
    sample: Sample, classifier: TextureClassifier, *, segment: bool = False
) -> dict[int | None, tuple[Array, Array | None]]:
    """The image and mask of each region that `measure_samples` measures, in its order.

    They come by label; None stands for the only region.
    """
    [loaded] = load_samples([sample], classifier.channel, classifier.page)
    if isinstance(loaded, BoolmodelError):
        raise loaded
    cell_side = classifier.seen_.side if segment else None
    regions = regions_of(*loaded, classifier.descriptor_.margin(), cell_side)
    return regions if sample.mask_value is None else {sample.mask_value: regions[sample.mask_value]}
