"""Each depth of fine-tuning and each of the paper's baselines, cross-validated by patient."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from dicom_node.analyses.pectus.indices import Indices
from dicom_node.imaging.ct.slices import AIR
from dicom_node.imaging.picture import Picture
from dicom_node.inference.onnx_runtime import OnnxRuntimeModel
from training.encoders import timm_encoder
from training.evaluation.pectus.cross_validation import funnels_in
from training.evaluation.statistics import estimate, mean
from training.evaluation.tables import table
from training.loop import DEVICE, Run, pictures_to_device
from training.pectus import classifier
from training.pectus.chests import Chest
from training.pectus.classifier import BLOCKS, Recipe
from training.pectus.landmarks import SIZE
from training.pectus.slices import LabelledSlice, label_of, prepared
from training.pectus.train import folds_of

Slices = Sequence[LabelledSlice]

_ON_FROZEN_FEATURES = {
    "svm": (LinearSVC(), {"C": [1e-4, 1e-2, 1]}),
    "logistic-regression": (LogisticRegression(max_iter=300), {"C": [1e-3, 1e-1, 10]}),
    "tree": (DecisionTreeClassifier(random_state=0), {"max_depth": [4, 7, 10]}),
}
METHODS = [*(f"blocks-{n}" for n in range(BLOCKS + 1)), "random-start", *_ON_FROZEN_FEATURES]


def spline_slices(chest: Chest) -> list[LabelledSlice]:
    slices = []
    for hu, masks in funnels_in(chest):
        for section, image, planes in zip(chest.sections, hu, masks, strict=True):
            if section.in_region and (indices := Indices.of(*(planes - 0.5))):
                view = Picture(image).resampled(section.frame.to_patient(SIZE), (SIZE, SIZE), AIR)
                slices.append(LabelledSlice(chest.patient, prepared(view), label_of(indices), ()))
    return slices


def compare(
    names: Sequence[str], training: Slices, testing: Slices, run: Run, backbone: str, folds: int
) -> str:
    encoder = cache(lambda: timm_encoder(backbone, run.pretrained)[0].to(DEVICE).eval())

    @cache
    def features(each: LabelledSlice) -> np.ndarray:
        with torch.no_grad():
            picture = pictures_to_device([each.pixels.astype(np.float32)])
            maps = torch.nn.functional.adaptive_avg_pool2d(encoder()(4 * picture - 2)[-1], (2, 1))
        return maps.flatten().cpu().numpy()

    rows = {}
    for name in names:
        patients, right = [], []
        for number, held in enumerate(folds_of((each.patient for each in testing), folds)):
            known = [each for each in training if each.patient not in held]
            unseen = [each for each in testing if each.patient in held]
            if name in _ON_FROZEN_FEATURES:
                answers = _frozen(name, known, unseen, features)
            else:
                answers = _tuned(name, known, unseen, run.part(f"{name}-{number}"), backbone)
            patients += [each.patient for each in unseen]
            right += [answer == each.label for answer, each in zip(answers, unseen, strict=True)]
        rows[name] = {"Slice accuracy": estimate(mean, patients, right, digits=2)}
    return table("Methods", rows)


def _tuned(name: str, known: Slices, unseen: Slices, run: Run, backbone: str) -> list[int]:
    is_random = name == "random-start"
    recipe = Recipe(backbone, BLOCKS if is_random else int(name.removeprefix("blocks-")))
    run = replace(run, pretrained=run.pretrained and not is_random)
    model = OnnxRuntimeModel(classifier.train(known, run, recipe))
    pictures = (each.pixels.astype(np.float32)[None, None] for each in unseen)
    return [int(model.run(picture)["classes"].argmax()) for picture in pictures]


def _frozen(
    name: str, known: Slices, unseen: Slices, features: Callable[[LabelledSlice], np.ndarray]
) -> list[int]:
    reduction = make_pipeline(StandardScaler(), PCA(min(128, len(known)), random_state=0))
    components = reduction.fit_transform([features(each) for each in known])
    search = GridSearchCV(*_ON_FROZEN_FEATURES[name], cv=GroupKFold(2))
    search.fit(components, [each.label for each in known], groups=[each.patient for each in known])
    return list(search.predict(reduction.transform([features(each) for each in unseen])))
