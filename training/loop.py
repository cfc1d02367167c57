"""The seeded, resumable optimisation loop that trains every model."""

import math
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from tqdm import tqdm

from training.data.cases import DataError
from training.precision import mixed_precision

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_WARM_UP = 0.03
_CHECKPOINT_SECONDS = 60


@dataclass(frozen=True)
class Budget:
    """Steps repeat exactly. Minutes of processor time compare methods fairly, and win if given."""

    steps: int
    core_minutes: float | None = None

    def spent(self, steps: int, seconds: float) -> float:
        return seconds / 60 / self.core_minutes if self.core_minutes else steps / self.steps

    def times(self, share: float) -> "Budget":
        minutes = self.core_minutes and self.core_minutes * share
        return Budget(max(int(self.steps * share), 1), minutes)


@dataclass(frozen=True)
class Run:
    folder: Path
    budget: Budget
    seed: int = 0
    learning_rate: float = 2e-3
    leave_out: tuple[str, ...] = ()
    pretrained: bool = True  # whether an encoder starts from ImageNet weights, which are downloaded

    def part(self, name: str) -> "Run":
        return replace(self, folder=self.folder / name)


class Objective(nn.Module):
    """Holds everything that is trained, draws a batch and returns its loss."""

    def forward(self, rng: np.random.Generator, progress: float) -> Tensor:
        raise NotImplementedError

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), weight_decay=0.02, fused=True)


def pictures_to_device(pictures: list[NDArray[np.float32]]) -> Tensor:
    # Channels last is about twice as fast on a CPU; with one channel only the strides can say so.
    return torch.from_numpy(np.stack(pictures)[..., None]).to(DEVICE).permute(0, 3, 1, 2)


def fit(objective: Objective, run: Run, recipe: str) -> int:
    """Train until the budget is spent, from the folder's checkpoint if it has one.

    Returns the number of steps. `recipe` says what else decides the result, so that a checkpoint
    is never continued as something it was not.
    """
    objective.to(DEVICE, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = objective.optimiser()
    checkpoint = run.folder / "checkpoint.pt"
    settings = f"{recipe}, {run.budget}, seed {run.seed}, rate {run.learning_rate}, {run.leave_out}"
    step, seconds = 0, 0.0
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=DEVICE)
        if state["settings"] != settings:
            raise DataError(f"{run.folder} holds another run ({state['settings']}): use a new one")
        objective.load_state_dict(state["objective"])
        optimiser.load_state_dict(state["optimiser"])
        step, seconds = state["step"], state["seconds"]

    def save() -> None:
        state = {"objective": objective.state_dict(), "optimiser": optimiser.state_dict()}
        partial = checkpoint.with_suffix(".partial")
        torch.save(state | {"settings": settings, "step": step, "seconds": seconds}, partial)
        partial.replace(checkpoint)

    run.folder.mkdir(parents=True, exist_ok=True)
    saved_at, average = time.monotonic(), 0.0
    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    done = min(run.budget.spent(step, seconds), 1)
    with tqdm(desc=run.folder.name, total=1, initial=done, bar_format=layout, mininterval=5) as bar:
        while (progress := run.budget.spent(step, seconds)) < 1:
            started = time.process_time()
            # Seeding each step by itself makes a resumed run equal to an unbroken one.
            rng = np.random.default_rng([run.seed, step])
            torch.manual_seed(int(rng.integers(2**31)))
            optimiser.param_groups[0]["lr"] = run.learning_rate * _rate(progress)
            with mixed_precision(DEVICE):
                loss = objective(rng, progress)
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(objective.parameters(), 2.0)
            optimiser.step()
            step, seconds = step + 1, seconds + time.process_time() - started
            average = 0.95 * average + 0.05 * loss.item() if average else loss.item()
            bar.set_postfix(step=step, loss=f"{average:.4f}", refresh=False)
            bar.update(progress - bar.n)
            if time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                save()
                saved_at = time.monotonic()
    save()
    return step


def _rate(progress: float) -> float:
    return min(0.05 + progress / _WARM_UP, 1) * (1 + math.cos(math.pi * progress)) / 2
