"""Training of the dense networks that the node runs in NumPy."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from dicom_node.analyses.covid.heads import Array, Dense
from training.loop import DEVICE, Budget, Objective, Run, fit

_BATCH = 128
_MOST_STEPS = 600

Loss = Callable[[Tensor, Tensor], Tensor]


class _Layers(Objective):
    def __init__(self, widths: Sequence[int], dropout: float, batch: Callable[..., Tensor]) -> None:
        super().__init__()
        self.network, self.batch = nn.Sequential(), batch
        for inputs, outputs in pairwise(widths):
            if self.network:
                self.network.extend(nn.Sequential(nn.ReLU(), nn.Dropout(dropout)))
            self.network.append(nn.Linear(inputs, outputs))

    def forward(self, rng: Generator, progress: float) -> Tensor:
        return self.batch(self.network, rng)

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.NAdam(self.parameters(), weight_decay=1e-4)


def train_dense(
    inputs: Array,
    targets: Array,
    *,
    chosen: Array,
    widths: Sequence[int],
    loss: Loss,
    run: Run,
    dropout: float = 0,
    chances: Array | None = None,
) -> Dense:
    mean, deviation = inputs[:, chosen].mean(axis=0), inputs[:, chosen].std(axis=0)
    dense = Dense(chosen, mean, deviation + 1e-6, np.array(widths), np.empty(0))
    x, y = (torch.from_numpy(a).to(DEVICE) for a in (dense.standardised(inputs), targets))

    def batch(network: nn.Module, rng: Generator) -> Tensor:
        rows = rng.choice(len(x), _BATCH, p=chances)
        return loss(network(x[rows]).float(), y[rows])

    torch.manual_seed(run.seed)
    objective = _Layers([len(chosen), *widths], dropout, batch)
    budget = Budget(min(run.budget.steps, _MOST_STEPS))
    fit(objective, replace(run, budget=budget, learning_rate=1e-3), str(x.shape))
    parameters = nn.utils.parameters_to_vector(objective.parameters()).detach().cpu().numpy()
    return replace(dense, parameters=parameters)
