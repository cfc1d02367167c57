"""The node as the libraries' tutorials would have it: stock pynetdicom, eager PyTorch, highdicom.

It borrows our preprocessing, geometry and radiomics, and it keeps nothing on disk, so it is
quicker than such a node would really be.

    python -m tests.benchmarks.baseline PORT PACS_PORT
"""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import patch

import highdicom as hd
import numpy as np
import torch
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pynetdicom import AE, AllStoragePresentationContexts, evt

from dicom_node.analyses.view.pixels import OUTPUTS
from dicom_node.config import Config, Inference
from dicom_node.inference.backend import load_backend
from dicom_node.pipeline import Pipeline
from training.classifier import Classifier, MappingClassifier
from training.encoders import MOBILE
from training.export import load_weights
from training.segmentation.networks.pyramid import pyramid

NETWORKS = {
    "view": lambda: Classifier(OUTPUTS, False),
    "heart-lungs": lambda: pyramid(False),
    "covid": lambda: MappingClassifier(MOBILE, 3, False),
}
NAMES = dict.fromkeys(("manufacturer", "manufacturer_model_name", "software_versions"), "baseline")


class Eager:
    def __init__(self, bundle):
        self.manifest, self.network = bundle.manifest, NETWORKS[bundle.manifest.name]().eval()
        load_weights(self.network, bundle)

    @torch.no_grad()
    def run(self, batch):
        outputs = self.network(torch.from_numpy(batch))
        outputs = outputs if isinstance(outputs, tuple) else [outputs]
        return {name: x.numpy() for name, x in zip(self.manifest.outputs, outputs, strict=True)}


def code(concept):
    return Code(concept.value, concept.scheme, concept.meaning)


def new_series():
    uids = {"series_instance_uid": hd.UID(), "sop_instance_uid": hd.UID()}
    return uids | NAMES | {"series_number": 9000, "instance_number": 1, "device_serial_number": "1"}


def segmentation(source, findings):
    descriptions = [
        hd.seg.SegmentDescription(n, x.organ.meaning, codes.SCT.Organ, code(x.organ), "MANUAL")
        for n, x in enumerate(findings.segments, 1)
    ]
    masks = np.stack([segment.mask for segment in findings.segments], axis=-1)[None]
    return hd.seg.Segmentation([source], masks, "BINARY", descriptions, **new_series())


def report(source, findings):
    def group(concept, value, shapes):
        image = hd.sr.SourceImageForRegion.from_source_image(source)
        places = [hd.sr.CoordinatesForMeasurement("POLYLINE", np.array(x), image) for x in shapes]
        number = hd.sr.Measurement(
            code(concept), value, codes.UCUM.NoUnits, referenced_coordinates=places
        )
        tracking = hd.sr.TrackingIdentifier(hd.UID(), concept.meaning)
        return hd.sr.MeasurementsAndQualitativeEvaluations(tracking, measurements=[number])

    groups = [group(x.concept, x.value, [x.line]) for a in findings.answers for x in a.lengths]
    groups += [group(x.concept, x.value, x.shapes) for a in findings.answers for x in a.quantities]
    device = hd.sr.DeviceObserverIdentifyingAttributes(hd.UID())
    context = hd.sr.ObservationContext(None, hd.sr.ObserverContext(codes.DCM.Device, device))
    content = hd.sr.MeasurementReport(context, codes.LN.XRUnspecifiedBodyRegion, groups)
    return hd.sr.ComprehensiveSR([source], content, **new_series())


def main(port, pacs_port):
    backend = load_backend(Inference(backend="onnxruntime"))
    eager = replace(backend, models={name: Eager(backend.bundles[name]) for name in NETWORKS})
    with patch("dicom_node.pipeline.run.load_backend", return_value=eager):
        pipeline = Pipeline(Config())

    def analyse(dataset):
        findings = pipeline.examine(dataset).findings
        results, ae = [segmentation(dataset, findings), report(dataset, findings)], AE()
        for result in results:
            ae.add_requested_context(result.SOPClassUID)
        association = ae.associate("127.0.0.1", pacs_port)
        for result in results:
            association.send_c_store(result)
        association.release()

    def store(event):
        dataset = event.dataset
        dataset.file_meta = event.file_meta
        worker.submit(analyse, dataset).add_done_callback(lambda job: job.result())
        return 0

    worker, listener = ThreadPoolExecutor(1), AE()
    listener.supported_contexts = AllStoragePresentationContexts
    listener.start_server(("127.0.0.1", port), evt_handlers=[(evt.EVT_C_STORE, store)])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*map(int, sys.argv[1:]))
