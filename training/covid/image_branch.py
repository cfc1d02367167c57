"""The convolutional network on the lungs-only region."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from dicom_node.analyses.covid.classifier import CLASSES, COVID
from dicom_node.analyses.covid.heads import Array, softmax
from dicom_node.imaging.picture import Pixels
from dicom_node.inference.bundle import Bundle
from dicom_node.inference.onnx_runtime import OnnxRuntimeModel
from training.classifier import MappingClassifier
from training.covid.chests import SIZE, Chest, possible_classes
from training.covid.labels import partial_label_loss
from training.covid.samples import chances, reframed, source_and_view, varied_region
from training.encoders import MOBILE
from training.export import export
from training.loop import DEVICE, Objective, Run, fit, pictures_to_device

BATCH = 16
LEARNING_RATE = 8e-4


@dataclass(frozen=True)
class Recipe:
    backbone: str = MOBILE
    mask_only: bool = False  # the ablation that shows what the lungs' shape alone gives away
    balance_subtypes: bool = False
    generated: int = 0  # pictures for the scarce COVID-19 subtypes
    super_resolution: bool = False
    second_bin_width: bool = True

    def shown(self, pixels: Pixels) -> Pixels:
        return (pixels > 0).astype(np.float32) if self.mask_only else pixels


class ImageBranch(Objective):
    def __init__(
        self,
        chests: Sequence[Chest],
        groups: Sequence[Hashable],
        generated: Sequence[Pixels],
        recipe: Recipe,
        pretrained: bool,
    ) -> None:
        super().__init__()
        self.network = MappingClassifier(recipe.backbone, len(CLASSES), pretrained)
        self.items, self.recipe = [*chests, *generated], recipe
        labels = [chest.case.label for chest in chests] + ["covid"] * len(generated)
        self.chances = chances(labels, [*groups, *["generated"] * len(generated)])
        covid = tuple(number == COVID for number in range(len(CLASSES)))
        possible = [possible_classes(chest.case) for chest in chests] + [covid] * len(generated)
        self.possible = torch.tensor(possible, device=DEVICE)

    def forward(self, rng: Generator, progress: float) -> Tensor:
        chosen = rng.choice(len(self.items), BATCH, p=self.chances).tolist()
        pictures = [self._draw(self.items[number], rng) for number in chosen]
        return partial_label_loss(
            self.network(pictures_to_device(pictures))[0], self.possible[chosen]
        )

    def _draw(self, item: Chest | Pixels, rng: Generator) -> Pixels:
        pixels = varied_region(item, rng).pixels if isinstance(item, Chest) else item
        return reframed(self.recipe.shown(pixels), rng)


def train(
    chests: Sequence[Chest],
    run: Run,
    recipe: Recipe,
    groups: Sequence[Hashable] = (),
    generated: Sequence[Pixels] = (),
) -> Bundle:
    """Within each class `groups` are balanced: by default, sources and views."""
    torch.manual_seed(run.seed)
    groups = groups or list(map(source_and_view, chests))
    objective = ImageBranch(chests, groups, generated, recipe, run.pretrained)
    notes = {key: str(value) for key, value in vars(recipe).items()} | {
        "pictures": str(len(chests))
    }
    notes["steps"] = str(fit(objective, run, str(notes)))
    outputs = MappingClassifier.outputs(list(CLASSES))
    return export(objective.network, "covid", SIZE, "equalise", outputs, run, notes)


def read(bundle: Bundle, regions: Sequence[Pixels]) -> tuple[Array, Array]:
    """The probabilities and the features of each region."""
    model = OnnxRuntimeModel(bundle)
    outputs = [model.run(pixels[None, None]) for pixels in regions]
    logits, features = (
        np.concatenate([o[key] for o in outputs]) for key in ("classes", "features")
    )
    return softmax(logits), features
