"""A scikit-learn classifier is compared with scikit-learn's own scoring, on the same folds."""

import numpy as np
import pytest
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import boolmodel as bm
from boolmodel.core.estimator import clone
from boolmodel.errors import Note

pd = pytest.importorskip("pandas")

FOLDS = np.arange(120) % 3


class Cautious(LogisticRegression):
    """Names the last class from a probability of 0.2 on."""

    def predict(self, X):
        return np.where(self.predict_proba(X)[:, -1] > 0.2, self.classes_[-1], self.classes_[0])


def data(classes=2):
    y = np.repeat(np.arange(classes), [90, 30] if classes == 2 else [60, 36, 24])
    return np.random.default_rng(0).normal(size=(120, 3)) + np.eye(3)[y], y


def theirs(classifier, X, y, method="predict"):
    return cross_val_predict(classifier, X, y, cv=PredefinedSplit(FOLDS), method=method)


def ours(classifier, X, y):
    return bm.cross_validate(classifier, X, y, folds=FOLDS)


def test_its_own_predict_counts_and_the_confidence_is_that_of_its_answer():
    X, y = data()
    result, shares = ours(Cautious(), X, y), theirs(Cautious(), X, y, "predict_proba")
    expected = theirs(Cautious(), X, y)
    assert (expected != shares.argmax(axis=1)).any()
    assert result.predicted[0].tolist() == expected.tolist()
    assert np.allclose(result.answers.confidence, shares[np.arange(120), expected])
    model = bm.TableClassifier(Cautious(), balance="none").fit(X, y)
    assert bm.evaluate(model, X, y).error_rate == np.mean(Cautious().fit(X, y).predict(X) != y)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("shape", ["ovr", "ovo"])
def test_without_probabilities_the_auc_is_that_of_the_decision_function(classes, shape):
    X, y = data(classes)
    result = ours(SVC(decision_function_shape=shape), X, y)
    margins = theirs(SVC(), X, y, "decision_function")
    truth = y if classes == 2 else np.eye(3)[y]
    assert result.auc == pytest.approx(roc_auc_score(truth, margins))
    assert result.predicted[0].tolist() == theirs(SVC(), X, y).tolist()
    assert np.isnan(result.columns()["confidence"]).all()
    assert result.summary()["calibration_error"] is None
    assert "AUC" in result._repr_html_()


def test_declared_classes_may_be_in_another_order_or_absent():
    X, y = data()
    model = bm.TableClassifier(RidgeClassifier(), balance="none").fit(X, y, classes=[1, 7, 0])
    margins, scores = RidgeClassifier().fit(X, y).decision_function(X), model.responses(X).scores
    assert np.allclose(scores, np.c_[margins, np.full(120, -np.inf), -margins])


def test_a_fitted_classifier_with_a_warm_start_leaks_nothing():
    X, y = data()
    forest = RandomForestClassifier(5, warm_start=True, random_state=0)
    expected = theirs(forest, X, y).tolist()
    assert ours(forest.fit(X, y), X, y).predicted[0].tolist() == expected


def test_nested_settings_are_set_on_a_clone_alone():
    model = bm.TextureClassifier(learner=bm.TableClassifier(make_pipeline(SVC())))
    name = "learner__learner__svc__C"
    assert clone(model).set_params(**{name: 5}).get_params()[name] == 5
    assert model.get_params()[name] == 1


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "classifier",
    [
        make_pipeline(make_pipeline(RidgeClassifier())),
        GridSearchCV(make_pipeline(RidgeClassifier()), {"ridgeclassifier__alpha": [1.0]}, cv=2),
        RidgeClassifier(class_weight="balanced"),
    ],
)
def test_classes_are_balanced_once(classifier, routing):
    X, y = data()
    with sklearn.config_context(enable_metadata_routing=routing):
        found = ours(bm.TableClassifier(classifier), X, y).own.scores[0, :, 1]
    balanced = RidgeClassifier(class_weight="balanced")
    assert np.allclose(found, theirs(balanced, X, y, "decision_function"))


def test_a_note_tells_if_the_weights_cannot_be_given():
    search = GridSearchCV(Pipeline([("last", SVC())]), {"last": [SVC(), KNeighborsClassifier()]})
    for classifier in make_pipeline(KNeighborsClassifier()), search:
        with pytest.warns(Note, match="not balanced"):
            bm.TableClassifier(classifier).fit(*data())


@pytest.mark.filterwarnings("ignore::boolmodel.errors.Note")
def test_ids_are_withheld_and_columns_are_picked_by_name_or_position():
    X, y = data()
    frame = pd.DataFrame({"id": np.arange(120), "a": X[:, 0], "b": X[:, 1], "big": X[:, 2] > 0})
    expected = theirs(LogisticRegression(), frame.drop(columns="id"), y, "predict_proba")
    assert np.allclose(ours(LogisticRegression(), frame, y).probabilities[0], expected)
    frame["colour"] = np.where(X[:, 1] > 0.5, "red", "blue")
    columns = make_column_transformer(
        ("drop", ["id"]),
        (StandardScaler(), [1]),
        (OneHotEncoder(categories=[["red", "blue"]]), ["colour"]),
        remainder="passthrough",
    )
    pipeline = make_pipeline(columns, LogisticRegression())
    expected = theirs(pipeline, frame, y, "predict_proba")
    assert np.allclose(ours(pipeline, frame, y).probabilities[0], expected)


def test_masks_in_the_place_of_labels_are_remembered():
    images, masks = [np.eye(8)], [np.tri(8)]
    with pytest.raises(bm.BoolmodelError, match="fitted with masks"):
        bm.Haralick().fit(images, masks).transform(images)


def test_classify_gives_its_own_answers_and_invents_no_confidence():
    X, y = data()
    for classifier in Cautious(), SVC():
        found = bm.TableClassifier(classifier, balance="none").fit(X, y).classify(X)
        assert found.predicted == classifier.fit(X, y).predict(X).tolist()
    assert np.isnan(found.confidence).all()
    images, labels = bm.sample_textures(per_class=3, size=32)
    table, model = bm.Haralick().transform(images), bm.TextureClassifier(bm.Haralick(), SVC())
    expected = SVC().fit(table, labels).predict(table)
    assert model.fit(images, labels).predict(images).tolist() == expected.tolist()


def test_a_model_fitted_with_masks_says_when_it_measures_without():
    images, labels = bm.sample_textures(per_class=3, size=32)
    model = bm.TextureClassifier(bm.Haralick()).fit(images, labels, [np.tri(32)] * len(images))
    with pytest.warns(Note, match="measured whole"):
        model.features(images)
