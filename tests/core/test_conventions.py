"""scikit-learn's conventions, data frames and threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import boolmodel as bm
from boolmodel.files.images import write_image

pytestmark = pytest.mark.filterwarnings("ignore::boolmodel.errors.Note")

IMAGES, LABELS = bm.sample_textures(9, size=32)
Y = np.repeat([0, 1], 20)


@pytest.fixture
def sklearn():
    for part in "base", "model_selection", "pipeline", "preprocessing":
        pytest.importorskip(f"sklearn.{part}")
    return pytest.importorskip("sklearn")


def inside_and_outside():
    """Bright or dark discs, on a larger ground that says the opposite half of the time."""
    rng, disc = np.random.default_rng(0), np.hypot(*(np.mgrid[:32, :32] - 16)) < 6
    grey = [np.where(disc, 60 + 120 * y, rng.uniform(20, 230)) for y in Y]
    return [rng.normal(each, 4).astype(np.uint8) for each in grey], [disc] * len(Y)


def search(sklearn):
    classifier = bm.TextureClassifier(bm.Haralick(normalize="none"), bm.C45())
    return sklearn.model_selection.GridSearchCV(classifier, {"descriptor__levels": [8]}, cv=2)


def test_our_classifiers_are_seen_as_classifiers(sklearn):
    assert all(
        sklearn.base.is_classifier(c()) for c in (bm.C45, bm.TableClassifier, bm.TextureClassifier)
    )
    assert sklearn.model_selection.cross_val_score(bm.C45(), Y[:, None] + 0.5, Y, cv=2).min() == 1


def test_a_search_with_routing_scores_with_the_masks(sklearn):
    images, masks = inside_and_outside()
    with sklearn.config_context(enable_metadata_routing=True):
        assert search(sklearn).fit(images, Y, masks=masks).best_score_ > 0.9


@pytest.mark.filterwarnings("ignore:One or more of the test scores are non-finite")
@pytest.mark.parametrize("scoring", [None, "accuracy", "roc_auc"])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_a_search_without_routing_gives_no_score_but_the_remedy(sklearn, in_pipeline, scoring):
    """scikit-learn passes the masks to `fit` alone, and a score of whole images would be wrong."""
    images, masks = inside_and_outside()
    searching, given = search(sklearn).set_params(scoring=scoring), {"masks": masks}
    if in_pipeline:
        steps = sklearn.pipeline.Pipeline([("descriptor", bm.Haralick()), ("tree", bm.C45())])
        searching, given = searching.set_params(estimator=steps), {"descriptor__masks": masks}
    with pytest.warns(UserWarning, match="enable_metadata_routing=True"):
        searching.fit(images, Y, **given)
    assert np.isnan(searching.cv_results_["mean_test_score"]).all()
    with pytest.raises(bm.BoolmodelError, match="enable_metadata_routing=True"):
        searching.predict(images)
    with pytest.raises(bm.BoolmodelError, match="enable_metadata_routing=True"):
        searching.set_params(error_score="raise").fit(images, Y, **given)


def test_a_search_takes_a_dataset(sklearn, tmp_path):
    for k, (image, mask) in enumerate(zip(*inside_and_outside(), strict=True)):
        write_image(tmp_path / f"{Y[k]}/{k}.png", image)
        write_image(tmp_path / f"{Y[k]}/{k}_mask.png", mask)
    dataset = bm.read_dataset(tmp_path)
    assert search(sklearn).fit(dataset, dataset.labels).best_score_ > 0.9


def test_weights_are_routed_when_asked_for(sklearn):
    X, weights = np.zeros((40, 1)), 1 + 9.0 * Y
    with sklearn.config_context(enable_metadata_routing=True):
        tree = bm.C45().set_fit_request(sample_weight=True)
        steps = sklearn.base.clone(sklearn.pipeline.make_pipeline(tree))
        assert steps.fit(X, Y, sample_weight=weights).predict(X[:1]).tolist() == [1]
        assert steps.score(X, Y) == 0.5


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_pipeline_keeps_the_names_of_the_features(sklearn, library):
    pytest.importorskip(library)
    descriptor = bm.Combined([bm.Haralick(), bm.RandomSet(2)])
    steps = sklearn.pipeline.make_pipeline(descriptor, sklearn.preprocessing.StandardScaler())
    table = sklearn.base.clone(steps.set_output(transform=library)).fit_transform(IMAGES)
    assert list(table.columns) == list(descriptor.get_feature_names_out())


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("kind", [bm.C45, bm.TableClassifier])
def test_frames_are_matched_by_name(library, kind):
    frame = pytest.importorskip(library).DataFrame
    columns = {"a": Y + 0.5, "b": np.random.default_rng(0).normal(size=40), "c": ["x", None] * 20}
    model = kind().fit(frame(columns), Y)
    assert model.score(frame(dict(reversed(columns.items()))), Y) == 1
    assert (model.n_features_in_, model.feature_names_in_.tolist()) == (3, ["a", "b", "c"])
    assert not hasattr(kind().fit(Y[:, None] + 0.5, Y), "feature_names_in_")


def test_the_hidden_cells_of_a_masked_table_are_missing():
    X = np.ma.masked_equal(np.where(Y == 0, -9999.0, 1.0)[:, None], -9999)
    assert bm.C45().fit(X, Y).attributes_used_ == []


@pytest.mark.parametrize("learner", ["tree", "ensemble"])
def test_threads_may_share_a_model(learner, tmp_path):
    bm.TextureClassifier(learner=learner).fit(IMAGES, LABELS).save(tmp_path / "m.json")
    alone, shared = bm.load(tmp_path / "m.json"), bm.load(tmp_path / "m.json")
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda image: shared.predict_proba([image])[0], IMAGES))
    assert np.array_equal(together, [alone.predict_proba([image])[0] for image in IMAGES])
