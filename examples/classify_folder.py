"""Learn from a folder with one subfolder of images per class, score the method, and save a model.

    python examples/classify_folder.py [FOLDER MODEL.json]

Without a folder, simulated textures are written to a temporary one.
"""

import sys
import tempfile
from pathlib import Path

import boolmodel as bm
from boolmodel.files.folders import list_images
from boolmodel.files.images import write_image


def learn(folder, model):
    paths = [
        path for part in sorted(folder.iterdir()) if part.is_dir() for path in list_images(part)
    ]
    images, labels = [bm.read_image(path) for path in paths], [path.parent.name for path in paths]
    # If several images show one patient or slide, pass groups=... to both calls.
    result = bm.cross_validate(bm.TextureClassifier(), images, labels)
    print(f"{result.folds.method}: mean class accuracy {result.mean_class_accuracy:.1%}")
    classifier = bm.TextureClassifier().fit(images, labels)
    print(classifier)
    classifier.save(model)


if len(sys.argv) == 3:
    learn(Path(sys.argv[1]), Path(sys.argv[2]))
elif len(sys.argv) == 1:
    with tempfile.TemporaryDirectory() as scratch:
        for k, (image, label) in enumerate(zip(*bm.sample_textures(per_class=30), strict=True)):
            write_image(Path(scratch, label, f"{k}.png"), image)
        learn(Path(scratch), Path(scratch, "model.json"))
else:
    sys.exit(__doc__)
