"""A model file finds the user's class that it was trained with, and no other."""

import json
import sys
from pkgutil import resolve_name

import numpy as np
import pytest

import boolmodel as bm
from boolmodel.core import registry

pytestmark = pytest.mark.filterwarnings("ignore::boolmodel.errors.Note")

IMAGES, LABELS = bm.sample_textures(4, size=32)
SOURCE = """
class Edges(bm.Descriptor):
    def __init__(self, power=1):
        self.power = power

    def describe_features(self):
        return [bm.Feature("step", "mean grey step")]

    def measure_one(self, image, mask):
        return [np.abs(np.diff(image.astype(float))).mean() ** self.power]
"""


def define(module):
    """Run the definition of `Edges` as the module of this name would."""
    names = {"__name__": module, "bm": bm, "np": np}
    exec(SOURCE, names)
    return names["Edges"]


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """A function that saves a model of `Edges`, and then forgets all classes like a new program."""

    def save(module, kind=None):
        path = tmp_path / "m.json"
        monkeypatch.setattr(registry, "_user_classes", {})
        bm.TextureClassifier(define(module)(power=2), bm.C45()).fit(IMAGES, LABELS).save(path)
        if kind:
            path.write_text(path.read_text().replace(f'"{module}:Edges"', f'"{kind}"'))
        monkeypatch.setattr(registry, "_user_classes", {})
        return path

    return save


def test_a_file_names_the_module_and_the_class(saved):
    [entry] = json.loads(saved("lab.edges").read_text())["images"]["descriptors"]
    assert entry == {"kind": "lab.edges:Edges", "settings": {"power": 2}}


def test_a_namesake_does_not_take_over(saved):
    path = saved("ours")
    _, ours, _ = define("__main__"), define("ours"), define("theirs")
    assert type(bm.load(path).descriptor) is ours


def test_a_namesake_in_another_module_does_not_stand_in(saved):
    path = saved("ours")
    define("theirs")
    with pytest.raises(bm.BoolmodelError, match=r"'ours:Edges'.*define or import it"):
        bm.load(path)


@pytest.mark.parametrize(
    ("before", "after"),
    [("__main__", "lab"), ("lab", "__main__"), ("lab", "__mp_main__"), ("__mp_main__", "lab")],
)
def test_a_class_may_move_between_a_script_and_a_module(saved, before, after):
    path = saved(before)
    moved = define(after)
    assert type(bm.load(path).descriptor) is moved


@pytest.mark.parametrize("kind", [None, "Edges"])
def test_a_class_may_be_defined_again(saved, kind):
    path = saved("__main__", kind)
    _, latest = define("__main__"), define("__main__")
    assert type(bm.load(path).descriptor) is latest


def test_the_bare_name_of_a_released_file_is_found(saved):
    path = saved("lab", kind="Edges")
    edges = define("elsewhere")
    assert type(bm.load(path).descriptor) is edges


@pytest.mark.parametrize("kind", ["Edges", "__main__:Edges"])
def test_an_ambiguous_name_is_refused_and_the_remedy_works(saved, kind):
    path = saved("one", kind)
    one, _ = define("one"), define("two")
    with pytest.raises(bm.BoolmodelError, match=r"'one:Edges' or 'two:Edges'.*as 'kind'"):
        bm.load(path)
    path.write_text(path.read_text().replace(f'"{kind}"', '"one:Edges"'))
    assert type(bm.load(path).descriptor) is one


def test_a_file_causes_no_import(saved, tmp_path, monkeypatch):
    (tmp_path / "importable.py").write_text("import boolmodel as bm\n" + SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(bm.BoolmodelError, match="define or import it"):
        bm.load(saved("importable"))
    assert "importable" not in sys.modules


def test_a_table_states_the_class_without_its_module(saved):
    """Released tables do so, and must still match their models."""
    assert json.loads(saved("lab").read_text())["measured_with"] == "Edges power=2"


def test_every_built_in_name_leads_to_its_definition():
    for kind, path in registry.BUILT_IN.items():
        assert registry.kind_of(resolve_name(path)) == kind
    assert all(callable(resolve_name(path)) for path in registry.RENDERERS.values())
