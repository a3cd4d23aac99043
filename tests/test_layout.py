"""The directions in which the folders may depend on each other."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from itertools import takewhile
from pathlib import Path

import boolmodel

PACKAGE = Path(boolmodel.__file__).parent
# Each row imports only from the rows above it. errors.py and table.py count as core/.
ROWS = [
    {"core"},
    {"geometry"},
    {"germgrain", "texture", "regions"},
    {"tree"},
    {"linear"},
    {"files"},
    {"evaluation"},
    {"classifier"},
    {"maps", "papers"},
    {"report"},
    {"cli"},
]
GROUND = {path.stem for path in PACKAGE.glob("*.py")} | {"__version__"}
# scikit-learn is imported only in the methods that scikit-learn itself calls.
LIBRARIES = {
    "core": {"sklearn"},
    "texture": {"sklearn"},
    "files": {"PIL", "tifffile", "imagecodecs", "python_calamine"},
    "report": {"PIL"},
}
MATHEMATICS = {"geometry", "germgrain", "texture", "regions", "tree", "linear", "evaluation"}
DISK = {"os", "pathlib", "shutil", "tempfile"}


def imports_of(path):
    """Our own folders by their names, and other packages by theirs."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                yield (prefix + alias.name).removeprefix("boolmodel.").partition(".")[0]


def test_nothing_flows_back():
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py", PACKAGE / "__main__.py"}:
        part = "core" if path.parent == PACKAGE else path.relative_to(PACKAGE).parts[0]
        allowed = {"numpy", *LIBRARIES.get(part, ()), *sys.stdlib_module_names}
        if part != "reference":  # It imports nothing of ours, and nothing of ours imports it.
            above = takewhile(lambda row, part=part: part not in row, ROWS)
            allowed |= {part, *GROUND}.union(*above)
        assert set(imports_of(path)) <= allowed - (DISK if part in MATHEMATICS else set()), path


def test_no_files_import_each_other_in_a_circle():
    def module(path):
        return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)

    def imported(path):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))

    graph = {module(path): set(imported(path)) for path in PACKAGE.rglob("*.py")}
    assert set(TopologicalSorter(graph).static_order()) >= graph.keys()  # A circle raises.


def test_learners_know_nothing_of_images():
    for path in [*PACKAGE.glob("tree/*.py"), *PACKAGE.glob("linear/*.py")]:
        assert not set(imports_of(path)) & {"geometry", "germgrain", "texture", "regions"}, path


def test_numpy_alone_is_enough_to_learn_save_and_predict(tmp_path):
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["PIL", "sklearn", "scipy", "pandas", "tifffile"]))
import boolmodel
images, labels = boolmodel.sample_textures(3)
boolmodel.TextureClassifier().fit(images, labels).save({str(tmp_path / "m.json")!r})
print(*boolmodel.load({str(tmp_path / "m.json")!r}).predict(images[:1]))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() in boolmodel.sample_textures(1)[1], done.stderr
