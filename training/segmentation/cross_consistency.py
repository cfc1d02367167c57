"""Cross-consistency training: an auxiliary decoder must agree with the main one on unlabelled
pictures although it sees perturbed features, which makes the shared encoder robust."""

import copy
import math

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, mse_loss

from training.segmentation.networks.parts import Branch, Segmenter

_RAMP = 0.5  # the paper ramps up over 50 of its 100 epochs


def _uniform(low: float, high: float) -> float:
    return low + (high - low) * torch.rand(()).item()


def feature_noise(maps: Tensor) -> Tensor:
    return maps * (1 + torch.empty_like(maps).uniform_(-0.3, 0.3))


def feature_drop(maps: Tensor) -> Tensor:
    """Hide the most active positions.

    The paper's formula keeps them instead, which would erase nearly the whole map.
    """
    activity = maps.mean(1, keepdim=True)
    return maps * (activity < activity.amax((2, 3), keepdim=True) * _uniform(0.6, 0.9))


def feature_dropout(maps: Tensor) -> Tensor:
    return dropout(maps, _uniform(0.1, 0.7))


PERTURBATIONS = feature_noise, feature_drop, feature_dropout


def ramp(progress: float) -> float:
    return math.exp(-5 * (1 - min(progress / _RAMP, 1)) ** 2)


class CrossConsistency(nn.Module):
    def __init__(self, network: Segmenter) -> None:
        super().__init__()
        self.auxiliary = nn.ModuleList(
            copy.deepcopy(b.get_submodule("decoder")) for b in network.branches
        )

    def forward(self, network: Segmenter, unlabelled: Tensor, progress: float) -> Tensor:
        losses = []
        for branch, auxiliary in zip(network.branches, self.auxiliary, strict=True):
            assert isinstance(branch, Branch)
            *skips, latent = branch.encode(unlabelled)
            with torch.no_grad():
                main = branch.decoder([*skips, latent]).sigmoid()
            for perturb in PERTURBATIONS:
                losses.append(mse_loss(auxiliary([*skips, perturb(latent)]).sigmoid(), main))
        return ramp(progress) * torch.stack(losses).mean()
