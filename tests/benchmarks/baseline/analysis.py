import warnings
from dataclasses import replace
from unittest.mock import patch

import torch
from pydicom import dcmread

from dicom_node.config import Config, Inference
from dicom_node.inference.backend import load_backend
from dicom_node.pipeline import Choice, CtImages, Pipeline
from tests.benchmarks.baseline.networks import Eager
from tests.benchmarks.baseline.results import report, segmentation
from tests.support.radiomics import Reference

pipeline = None


def load(threads):
    global pipeline
    warnings.simplefilter("ignore")
    torch.set_num_threads(threads)
    backend = load_backend(Inference(backend="onnxruntime"))
    eager = replace(backend, models={name: Eager(x) for name, x in backend.bundles.items()})
    for target, theirs in {
        "pipeline.run.load_backend": lambda _: eager,
        "pipeline.run.stored_values": lambda dataset: dataset.pixel_array,
        "imaging.ct.slices.stored_values": lambda dataset, _: dataset.pixel_array,
        "pipeline.run.hashes_of": lambda *_: ("", ""),
        "analyses.covid.radiomics.features": Reference().features,
    }.items():
        patch(f"dicom_node.{target}", theirs).start()
    pipeline = Pipeline(Config())


def of_radiograph(dataset, names=None):
    findings = pipeline.examine(dataset, Choice(names)).findings
    return segmentation([dataset], findings), report(dataset, findings)


def of_series(files):
    images = CtImages()
    for dataset in map(dcmread, files):
        dataset.pixel_array  # noqa: B018  A tutorial loads the volume.
        images.add(dataset, dataset)
    found = pipeline.examine_ct(next(images.acquisitions()))[1]
    sources = [found.slices[image].origin for image in found.findings.segments[0].images]
    return segmentation(sources, found.findings), report(found.dataset, found.findings)
