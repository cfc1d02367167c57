import torch

from dicom_node.analyses.pectus.landmarks import STRUCTURES
from dicom_node.analyses.view.pixels import OUTPUTS
from training.classifier import Classifier, MappingClassifier
from training.encoders import MOBILE
from training.export import load_weights
from training.segmentation.networks.pyramid import pyramid

NETWORKS = {
    "view": lambda: Classifier(OUTPUTS, False),
    "heart-lungs": lambda: pyramid(False),
    "covid": lambda: MappingClassifier(MOBILE, 3, False),
    "chest-wall": lambda: pyramid(False, len(STRUCTURES)),
    "pectus": lambda: MappingClassifier(MOBILE, 3, False, fine=True),
}


class Eager:
    def __init__(self, bundle, device="cpu"):
        self.manifest, self.network = bundle.manifest, NETWORKS[bundle.manifest.name]().eval()
        load_weights(self.network, bundle)
        self._where = device, torch.float16 if device == "cuda" else torch.float32
        self.network.to(*self._where)

    @torch.no_grad()
    def run(self, batch):
        outputs = self.network(torch.from_numpy(batch).to(*self._where))
        outputs = outputs if isinstance(outputs, tuple) else [outputs]
        arrays = (output.cpu().float().numpy() for output in outputs)
        return dict(zip(self.manifest.outputs, arrays, strict=True))
