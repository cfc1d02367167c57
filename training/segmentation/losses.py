"""Losses over logits, soft masks and a weight that is zero where a mask says nothing.

Each takes tensors of batch x (heart, lungs) x rows x columns.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

Loss = Callable[[Tensor, Tensor, Tensor], Tensor]


def dice(logits: Tensor, masks: Tensor, known: Tensor) -> Tensor:
    predicted, masks = logits.sigmoid() * known, masks * known
    overlap = (predicted * masks).sum((2, 3))
    return 1 - ((2 * overlap + 1) / ((predicted + masks).sum((2, 3)) + 1)).mean()


def bce_dice(logits: Tensor, masks: Tensor, known: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, masks, known) + dice(logits, masks, known)


def focal_dice(logits: Tensor, masks: Tensor, known: Tensor) -> Tensor:
    entropy = binary_cross_entropy_with_logits(logits, masks, reduction="none")
    focal = (logits.sigmoid() - masks).square() * entropy * known
    return focal.mean() + dice(logits, masks, known)


def bce_dice_width(logits: Tensor, masks: Tensor, known: Tensor) -> Tensor:
    """Adds a loss on which columns each organ reaches, since that is all the CTR depends on."""
    reached = masks.amax(2)
    counts = torch.ones_like(reached)
    counts[:, 0] = reached[:, 0].amax(1, keepdim=True)  # no heart mask, no lesson
    counts[:, 1] = known[:, 1].amin(1)
    width = binary_cross_entropy_with_logits(logits.max(2).values, reached, counts)
    return bce_dice(logits, masks, known) + width
