"""Temperature scaling: probabilities whose likeliest class is the one that the machine predicts."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from svmlab.arrays import Floats, Ints


def logits(decisions: Floats) -> Floats:
    """A column for each class, also when there are two."""
    return np.column_stack([-decisions, decisions]) if decisions.ndim == 1 else decisions


def probabilities(decisions: Floats, temperature: float) -> Floats:
    return np.exp(log_softmax(logits(decisions) / temperature, axis=1))


def fit_temperature(decisions: Floats, codes: Ints) -> float:
    """The one with the least log loss on held-out decisions.

    As in Platt's method, the targets are softened by one row's worth, so that rows without an
    error among them do not claim certainty.
    """
    scores = logits(decisions)
    size = float(np.ptp(scores, axis=1).mean()) or 1.0
    rows, classes = scores.shape
    targets = (np.eye(classes)[codes] * rows + 1 / classes) / (rows + 1)

    def loss(log_temperature: float) -> float:
        return -np.sum(targets * log_softmax(scores / (size * np.exp(log_temperature)), axis=1))

    return size * float(np.exp(minimize_scalar(loss, bounds=(-10, 10), method="bounded").x))
