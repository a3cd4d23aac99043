"""Use a saved model inside another program, with NumPy alone."""

import sys
import tempfile
from pathlib import Path

sys.modules["PIL"] = None  # To prove the point: any import of Pillow would now fail.

import boolmodel as bm  # noqa: E402

with tempfile.TemporaryDirectory() as scratch:
    path = Path(scratch, "model.json")
    bm.TextureClassifier(learner="ensemble").fit(*bm.sample_textures(per_class=30)).save(path)
    model = bm.load(path)  # Plain JSON: loading runs no code.

# Any arrays will do, from a camera or a video decoder, say.
frames, truth = bm.sample_textures(per_class=1, rng=99)
for label, probabilities in zip(truth, model.predict_proba(frames), strict=True):
    print(f"{label:14} is taken for {model.classes_[probabilities.argmax()]}")
