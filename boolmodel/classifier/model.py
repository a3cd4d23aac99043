"""A descriptor and a learner joined: from labelled images to predictions and a model file."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np

from boolmodel.classifier.answering import (
    MIN_CONFIDENCE,
    answers,
    causes_to_withhold,
    note_segmenting_and_scaling,
)
from boolmodel.classifier.calls import calls
from boolmodel.classifier.cutouts import Reader
from boolmodel.classifier.examples import as_dataset, labelled
from boolmodel.classifier.measuring import measure, with_pixel_sizes
from boolmodel.classifier.profile import NO_MASK, OTHER_SCALE, Profile
from boolmodel.classifier.table import TableClassifier, as_table_classifier
from boolmodel.classifier.training import learn_profile, measure_examples
from boolmodel.core import registry
from boolmodel.core.arrays import Array, Floats, first_best, to_python
from boolmodel.core.dataset import Dataset
from boolmodel.core.estimator import Classifier, check_masks_reach_scoring, clone
from boolmodel.core.learner import accuracy, labels_of
from boolmodel.core.predictions import NO_CLASS, Predictions
from boolmodel.core.records import field, require
from boolmodel.errors import BoolmodelError, check_number, note, raise_all
from boolmodel.files.images import channel_index
from boolmodel.files.models import save
from boolmodel.files.output import PathLike
from boolmodel.files.samples import Channels
from boolmodel.table import Table
from boolmodel.texture.batches import Images
from boolmodel.texture.descriptor import Descriptor, Feature, PerChannel
from boolmodel.texture.minkowski_curves import MinkowskiCurves
from boolmodel.texture.tables import descriptor_from_record, descriptor_to_record


class TextureClassifier(Classifier):
    """Learns to tell images apart by their texture.

    Its methods take a list of arrays, or the dataset that `read_dataset` gives. A mask that is a
    label image gives a region for each label.

    Args:
        descriptor: None for `MinkowskiCurves`; or a `RandomSet`, a `Haralick`, one of your own, or
            several of them `Combined`.
        learner: "tree" for one readable tree, or "ensemble" for more accuracy. A learner such as
            `C45`, or any scikit-learn classifier, is used with its own settings, and a
            `TableClassifier` adds steps before it.
        channel, page: which part of each file is read. With a list of channels, each is measured
            by itself. An (h, w, channels) array may hold all channels, or just those.

    After `fit`, `model_` is the fitted `TableClassifier`, and `str` gives the tree.

    >>> from boolmodel import sample_textures
    >>> images, labels = sample_textures(per_class=10)
    >>> classifier = TextureClassifier().fit(images, labels)
    >>> classifier.predict(images[:1]).tolist() == labels[:1]
    True
    """

    model_: TableClassifier
    profile_: Profile | None  # of the training regions; None if it learnt from a table

    def __init__(
        self,
        descriptor: Descriptor | None = None,
        learner: Any = "tree",
        *,
        channel: Any = None,
        page: int | None = None,
    ) -> None:
        self.descriptor = descriptor
        self.learner = learner
        self.channel = channel
        self.page = page

    @classmethod
    def around(cls, model: Classifier) -> TextureClassifier:
        """Wrap a fitted `TableClassifier` as this class. One of this class is returned as it is."""
        model.check_fitted()
        if isinstance(model, TextureClassifier):
            return model
        assert isinstance(model, TableClassifier)
        classifier = cls(learner=clone(model))
        classifier.model_, classifier.profile_ = model, None
        return classifier

    @property
    def descriptor_(self) -> Descriptor:
        """The descriptor in use; with several channels, one that measures each of them."""
        if not isinstance(self.descriptor, Descriptor | None):
            raise BoolmodelError(
                f"descriptor must be one such as RandomSet(), not {self.descriptor!r}"
            )
        descriptor, channels = self.descriptor or MinkowskiCurves(), self._channels
        return PerChannel(descriptor, channels) if isinstance(channels, tuple) else descriptor

    @property
    def _channels(self) -> Channels:
        channels: Channels = tuple(self.channel) if isinstance(self.channel, list) else self.channel
        return channels

    @property
    def classes_(self) -> Array:
        return self.model_.classes_

    @property
    def declared(self) -> dict[str, Feature]:
        """The descriptor's features, by name."""
        return {feature.name: feature for feature in self.descriptor_.describe_features()}

    def features(
        self, images: Images, masks: Images | None = None, names: Sequence[str] | None = None
    ) -> Table:
        """The named features of some images; by default, all that `model_` was offered."""
        names = self.model_.columns_ if names is None else names
        return Table.numeric(self.descriptor_.transform(images, masks, features=names), names)

    @property
    def needed_(self) -> list[str]:
        """What a prediction measures: the learner's features, and those that judge familiarity."""
        familiarity = self.profile_ and self.profile_.familiarity
        used = self.model_.learner_.attributes_used_
        return list(dict.fromkeys(used + (familiarity.features if familiarity else [])))

    def reader(self, *, segment: bool | None = False) -> Reader:
        """How the fitted model gets its regions. `segment` is as in `classify`."""
        profile = self.image_profile()
        segment = profile.masked if segment is None else segment
        part = self._channels, self.page
        return Reader(self.descriptor_, *part, profile, profile.pixel_size, segment)

    def measure(
        self,
        dataset: Dataset,
        *,
        everything: bool = False,
        fingerprints: bool = False,
        executor: Executor | None = None,
    ) -> Dataset:
        """Measure the features to learn from; with `everything`, all that the descriptor has."""
        reader = Reader(self.descriptor_, self._channels, self.page, fingerprints=fingerprints)
        return measure_examples(dataset, reader, everything=everything, executor=executor)

    def fit(
        self,
        images: Images | Dataset,
        labels: Any = None,
        masks: Images | None = None,
        groups: Any = None,
        *,
        pixel_size: float | None = None,
        executor: Executor | None = None,
    ) -> TextureClassifier:
        """Learn from `images`, with one of `labels` and perhaps one of `masks` for each.

        A dataset holds its own labels and masks. Give each image's patient or slide as `groups` if
        you can: features that do not carry over from one to another are then left out. With
        `pixel_size`, in microns, the model can scale images of another magnification. `executor` is
        a pool of threads or processes that shares the work.
        """
        steps = as_table_classifier(self.learner)
        steps.check_settings()
        if masks is not None:
            check_masks_reach_scoring()
        examples = labelled(as_dataset(images, labels, masks, groups, pixel_size=pixel_size))
        regions = self.measure(examples, executor=executor)
        self.model_ = steps.fit(regions, executor=executor)
        self.profile_ = learn_profile(regions, self.model_)
        return self

    def classify(
        self,
        images: Images | Dataset,
        masks: Images | None = None,
        *,
        segment: bool | None = None,
        min_confidence: float | None = None,
        pixel_size: float | None = None,
        executor: Executor | None = None,
    ) -> Predictions:
        """What the command `predict` writes. An image of several regions gets their vote.

        An image that is unlike the training images, or cannot be read, gets no class.

        Args:
            images, masks, executor: as for `fit`.
            segment: whether an image without a mask is searched for cells. By default it is, if
                the model learnt from masked regions.
            min_confidence: the probability below which an answer is marked as unsure; by default
                0.75, and none for a model of format version 1.
            pixel_size: in microns. If the model knows its own, the images are scaled to that.
        """
        self.check_fitted()
        dataset = as_dataset(images, masks=masks, pixel_size=pixel_size)
        regions, problems = self.regions_of(dataset, segment, executor)
        return calls(dataset, self.answer(regions, min_confidence, executor), problems)

    def regions_of(
        self, dataset: Dataset, segment: bool | None = None, executor: Executor | None = None
    ) -> tuple[Dataset, dict[int, str]]:
        """Measure the features `needed_` of new regions. Also return the fault of each bad row."""
        if dataset.table is not None:
            self._check_settings_of(dataset)
            return dataset, {}
        reader = self.reader(segment=segment)
        dataset, declared = with_pixel_sizes(dataset, reader.pixel_size), self.declared
        regions, problems = measure(dataset, reader, [declared[n] for n in self.needed_], executor)
        note_segmenting_and_scaling(regions, self.image_profile())
        return regions, problems

    def answer(
        self,
        regions: Dataset,
        min_confidence: float | None = None,
        executor: Executor | None = None,
    ) -> Predictions:
        """Answer for each region of a dataset that holds the features `needed_`."""
        if min_confidence is None:
            min_confidence = 0 if self.model_.measured_with_ is None else MIN_CONFIDENCE
        check_number("min_confidence", min_confidence, 0, 1)
        causes = [""] * len(regions)
        if self.profile_ and len(regions):
            causes = causes_to_withhold(self.model_, self.reader(), regions, executor)
        return answers(self.model_, regions, causes, min_confidence)

    def _check_settings_of(self, table: Dataset) -> None:
        """Refuse a table measured with other settings. Pixel sizes count if both state one."""
        learnt = self.reader().settings if self.profile_ else self.model_.measured_with_
        if learnt is None or (self.model_.measured_with_ is None and not table.measured_with):
            return  # Format version 1 stated nothing.
        texts = [table.measured_with, learnt]
        if not all("microns" in text for text in texts):
            texts = [text.partition("pixels of")[0].removesuffix("; ") for text in texts]
        if texts[0] != texts[1]:
            found = f"was measured with {texts[0]}" if texts[0] else "states no settings"
            raise BoolmodelError(
                f"{table.place} {found}, and the model's examples were measured with "
                f"{texts[1] or 'the defaults'}; run `features` again with the model's settings"
            )

    def predict_proba(self, images: Images | Dataset, masks: Images | None = None) -> Floats:
        """(images, classes) probabilities, in the order of `classes_`."""
        return self._classify_or_refuse(images, masks).probabilities

    def predict(self, images: Images | Dataset, masks: Images | None = None) -> Array:
        """The most probable class of each of the `images`. Only `classify` can withhold one."""
        found = self._classify_or_refuse(images, masks)
        best = np.where(found.winners == NO_CLASS, first_best(found.probabilities), found.winners)
        return self.classes_[best]

    def score(
        self, images: Images | Dataset, labels: Any = None, masks: Images | None = None
    ) -> float:
        """The share of the images predicted rightly."""
        return accuracy(self.predict(images, masks), labels_of(images, labels))

    def _classify_or_refuse(self, images: Images | Dataset, masks: Images | None) -> Predictions:
        """Classify, but raise if any image cannot be judged. Arrays are not searched for cells."""
        found = self.classify(images, masks, segment=None if isinstance(images, Dataset) else False)
        withheld = np.flatnonzero(found.winners == NO_CLASS)
        places = {row: found.samples[row].place or f"row {row + 1}" for row in withheld}
        raise_all(
            [
                found.causes[row] if row in found.unreadable else f"{place}: {found.causes[row]}"
                for row, place in places.items()
                if np.isnan(found.probabilities[row]).any()
                or found.causes[row].startswith((NO_MASK, OTHER_SCALE))
            ]
        )
        if len(withheld):
            note(
                f"{len(withheld):,} of {len(found):,} images are unfamiliar, and `classify` gives "
                f"them no class. Such is {places[withheld[0]]}: {found.causes[withheld[0]]}"
            )
        return found

    def image_profile(self) -> Profile:
        """Return `profile_`, or raise if the model learnt from a table and so has none."""
        self.check_fitted()
        if self.profile_ is None:
            raise BoolmodelError(
                "this model learnt from a table, so it cannot measure images; "
                "give it a table from `features`, or train it on the images"
            )
        return self.profile_

    def save(self, path: PathLike) -> None:
        """Write the model to `path` as JSON. `load` reads it back, and it predicts the same."""
        save(self, path)

    def to_record(self) -> dict[str, Any]:
        """The fitted model as plain data. One that learnt from a table is just its `model_`."""
        self.check_fitted()
        if self.profile_ is None:
            return self.model_.to_record()
        images = {
            "descriptors": descriptor_to_record(self.descriptor or MinkowskiCurves()),
            "channel": to_python(np.array(self.channel, object)),
            "page": to_python(self.page),
            "seen": self.profile_.to_record(),
        }
        return self.model_.to_record() | {"kind": "texture-classifier", "images": images}

    @classmethod
    def from_record(cls, record: Any) -> TextureClassifier:
        """The model that `to_record` described. Anything else is refused."""
        images, steps = field(record, "images", dict), TableClassifier.from_record(record)
        descriptor = descriptor_from_record(field(images, "descriptors", list))
        model = cls(
            descriptor, clone(steps), channel=images.get("channel"), page=images.get("page")
        )
        for channel in model.channel if isinstance(model.channel, list) else [model.channel]:
            channel_index(channel)
        check_number("page", 0 if model.page is None else model.page, 0, 10**9, whole=True)
        model.model_, model.profile_ = steps, Profile.from_record(field(images, "seen", dict))
        given = model.declared.keys() >= {*steps.columns_, *model.needed_}
        require(given, "'descriptors' do not give its features")
        return model

    def __str__(self) -> str:
        return registry.render("model text", self) if hasattr(self, "model_") else repr(self)
