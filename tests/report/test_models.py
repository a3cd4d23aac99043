"""Models as text and in a notebook."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest

from boolmodel import C45, Haralick, TableClassifier, TextureClassifier, explain, sample_textures
from boolmodel.report.models import model_text
from tests.report.pages import NASTY, Page

IMAGES, LABELS = sample_textures(per_class=10, size=32)
LABELS = [NASTY if label == LABELS[0] else label for label in LABELS]
TABLE = Haralick().transform(IMAGES)


@pytest.fixture(scope="module")
def tree():
    return TextureClassifier().fit(IMAGES, LABELS)


@pytest.mark.parametrize("format", ["text", "rules", "dot", "svg", "python", "importance"])
def test_every_format_has_titles_and_names(run, tree, tmp_path, format):
    tree.save(tmp_path / "model.json")
    text = run("show", tmp_path / "model.json", "--format", format)[1]
    for name in tree.model_.learner_.attributes_used_:
        assert tree.declared[name].title in text and name in text
    assert format != "text" or text.endswith(f"\n\n{tree}\n")
    assert format != "svg" or len(ElementTree.fromstring(text))


def test_c45_and_models_of_tables_keep_their_layout(run, tmp_path):
    classifier = TextureClassifier(Haralick(), C45(class_weight="balanced")).fit(IMAGES, LABELS)
    classifier.save(tmp_path / "model.json")
    _, out, err = run("show", tmp_path / "model.json")
    summary, _, out = out.partition("\n\n")
    assert all(f"\n  {name} has " in summary for name in LABELS)
    assert out == f"{classifier}\n" == f"{classifier.model_.learner_}\n"
    assert "weights, not examples" in err
    model = TableClassifier().fit(TABLE, LABELS)
    assert model_text(TextureClassifier.around(model)) == str(model.learner_)


def test_fragments_are_safe_and_their_styles_stay_inside(tree, tmp_path):
    things = [tree, tree.model_, C45().fit(TABLE, LABELS), tree.classify(IMAGES)]
    for thing in [*things, explain(tree, IMAGES[0])]:
        fragment = thing._repr_html_()
        (tmp_path / "cell.html").write_text(fragment, "utf-8")
        Page(tmp_path / "cell.html").check_safe()
        style = "".join(re.findall(r"<style>(.*?)</style>", fragment, re.DOTALL))
        selectors = [s for rule in re.findall(r"([^{}]+)\{", style) for s in rule.split(",")]
        assert selectors and all(s.strip().startswith(".boolmodel ") for s in selectors)


class Stubborn:
    """The least that counts as a scikit-learn classifier."""

    def fit(self, X, y):
        self.answer = y[0]

    def predict(self, X):
        return np.full(len(X), self.answer)


def test_a_guest_displays_what_is_known_of_it():
    classifier = TextureClassifier(Haralick(), Stubborn()).fit(IMAGES, LABELS)
    assert "Stubborn" in classifier._repr_html_() and "Stubborn" in str(classifier)
