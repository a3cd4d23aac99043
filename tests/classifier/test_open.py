"""Learners and descriptors that others write, and what a fitted model measures."""

import io
import json

import numpy as np
import pytest

import boolmodel as bm
from boolmodel.classifier.table import TableClassifier

IMAGES, LABELS = bm.sample_textures(8, size=32)


class Steps(bm.Descriptor):
    def __init__(self, lag=1):
        self.lag = lag

    def describe_features(self):
        return [bm.Feature("mean", "mean grey level"), bm.Feature("step", "mean grey step")]

    def measure_one(self, image, mask):
        return [image[mask].mean(), np.abs(image[self.lag :] - 1.0 * image[: -self.lag]).mean()]


def test_a_descriptor_of_ones_own_is_saved_loaded_and_explained(tmp_path):
    classifier = bm.TextureClassifier(bm.Combined([Steps(lag=2), bm.Haralick()])).fit(
        IMAGES, LABELS
    )
    classifier.save(tmp_path / "m.json")
    loaded = bm.load(tmp_path / "m.json")
    assert loaded.descriptor.descriptors[0].lag == 2
    assert np.array_equal(loaded.predict_proba(IMAGES), classifier.predict_proba(IMAGES))
    assert bm.explain(loaded, IMAGES[0]).label == classifier.predict(IMAGES[:1])[0]


@pytest.mark.parametrize("kind", ["Unheard", "os:system", "c45"])
def test_a_file_can_name_only_a_known_descriptor(kind, tmp_path):
    bm.TextureClassifier(Steps()).fit(IMAGES, LABELS).save(tmp_path / "m.json")
    record = json.loads((tmp_path / "m.json").read_text())
    record["images"]["descriptors"][0]["kind"] = kind
    with pytest.raises(bm.BoolmodelError, match="define or import it"):
        bm.load(io.StringIO(json.dumps(record)))


def test_a_fitted_model_measures_only_what_it_needs():
    asked = []

    class Watched(bm.MinkowskiCurves):
        def measure(self, batch, names):
            asked.append(list(names))
            return super().measure(batch, names)

    classifier = bm.TextureClassifier(Watched(), bm.C45()).fit(IMAGES, LABELS)
    asked.clear()
    classifier.predict(IMAGES[:1])
    assert asked == [classifier.needed_] and len(classifier.needed_) < 40


@pytest.mark.parametrize(
    "name", ["svm.SVC", "neighbors.KNeighborsClassifier", "naive_bayes.GaussianNB"]
)
def test_any_scikit_learn_classifier_scores_as_it_does_by_itself(name, tmp_path):
    module, _, kind = name.partition(".")
    guest = getattr(pytest.importorskip(f"sklearn.{module}"), kind)()
    from sklearn.model_selection import PredefinedSplit, cross_val_predict

    folds, classifier = np.arange(len(LABELS)) // 4 % 2, bm.TextureClassifier(Steps(), guest)
    result = bm.cross_validate(classifier, IMAGES, LABELS, folds=folds)
    expected = cross_val_predict(
        guest, Steps().transform(IMAGES), LABELS, cv=PredefinedSplit(folds)
    )
    assert result.classes[result.predicted[0]].tolist() == expected.tolist()
    assert not hasattr(guest, "classes_")
    with pytest.raises(bm.BoolmodelError, match="cannot be saved"):
        classifier.fit(IMAGES, LABELS).save(tmp_path / "m.json")


def test_each_training_fold_is_fitted_with_its_own_groups(monkeypatch):
    given, fit = [], TableClassifier.fit

    def watched(self, X, y, groups=None, **options):
        given.append((X.features.values[:, 0] // 10, groups))
        return fit(self, X, y, groups, **options)

    monkeypatch.setattr(TableClassifier, "fit", watched)
    rows = np.arange(60)
    bm.cross_validate(bm.C45(), rows[:, None] + 0.5, rows % 2, groups=rows // 10, folds=3)
    assert len(given) == 3
    assert all(np.array_equal(patients, groups) for patients, groups in given)
