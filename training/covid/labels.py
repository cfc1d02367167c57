"""The loss of both branches."""

from torch import Tensor

_SMOOTHING = 0.03  # labels mined from reports are often wrong


def partial_label_loss(logits: Tensor, possible: Tensor) -> Tensor:
    """Cross-entropy of the answer being any of the classes that are still possible."""
    logarithms = logits.float().log_softmax(1)
    hit = logarithms.masked_fill(~possible, -1e4).logsumexp(1)
    return -((1 - _SMOOTHING) * hit + _SMOOTHING * logarithms.mean(1)).mean()
