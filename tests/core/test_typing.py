"""What a type checker sees of the package from a user's program."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import boolmodel

PROGRAM = """
import numpy as np
import boolmodel as bm

images, labels = bm.sample_textures(2)
masks = [image > 0 for image in images]
print(bm.load("images.json").classify(images, masks, min_confidence=0.9).predicted)
print(bm.load("table.json").predict(np.ones((2, 3))), bm.load("table.json").predict([[1, "red"]]))
model = bm.load("table.json")
if isinstance(model, bm.TableClassifier):
    print(model.learner_)

# With --strict, an ignore that is not needed is an error. So these mistakes must be caught.
bm.load("images.json").clasify(images)  # type: ignore[union-attr]
bm.load("images.json").classify(images).predicte  # type: ignore[union-attr]
bm.lode  # type: ignore[attr-defined]
"""


def test_a_users_program_passes_mypy(tmp_path):
    pytest.importorskip("mypy")
    every_name = "".join(f"bm.{name}\n" for name in boolmodel.__all__)
    (tmp_path / "program.py").write_text(PROGRAM + every_name)
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "program.py"],
        cwd=tmp_path,
        env=os.environ | {"MYPYPATH": str(Path(boolmodel.__file__).parents[1])},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
