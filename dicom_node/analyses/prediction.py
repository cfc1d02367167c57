"""From a picture to a model's logits, prepared as the model's manifest asks."""

from dicom_node.imaging.contrast import CONTRASTS
from dicom_node.imaging.picture import Picture, Pixels
from dicom_node.inference.model import Model, Tensor


def network_input(picture: Picture, size: int, contrast: str) -> Pixels:
    return CONTRASTS[contrast](picture.resized(size).pixels)


def predict(model: Model, picture: Picture) -> dict[str, Tensor]:
    pixels = network_input(picture, model.manifest.size, model.manifest.contrast)
    return {name: batch[0] for name, batch in model.run(pixels[None, None]).items()}
