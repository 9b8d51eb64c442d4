"""Temperature scaling: probabilities whose likeliest class is the one that the machine predicts."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from svmlab.arrays import Features, Floats, Ints
from svmlab.machines.multiclass import pairs_of
from svmlab.machines.solution import BATCH, Solution

LEAD = 1e-6


def logits(solution: Solution, X: Features, decisions: Floats) -> Floats:
    """A score for each class, largest for the predicted one.

    One-vs-one votes hardly tell a sure row from a doubtful one, so there a class scores its worst
    margin against another. Only if no class wins all its pairs must the votes settle the lead.
    """
    if decisions.ndim == 1:
        return np.column_stack([-decisions, decisions])
    if solution.expansion.scheme != "ovo":
        return decisions
    rows, count = decisions.shape
    signs = np.where(np.arange(count - 1) < np.arange(count)[:, None], 1.0, -1.0)
    worst = np.empty((rows, count))
    for start in range(0, rows, BATCH):
        margins = solution.margins(X[start : start + BATCH])
        worst[start : start + BATCH] = (margins[:, pairs_of(count)] * signs).min(axis=2)
    worst[np.arange(rows), decisions.argmax(axis=1)] = worst.max(axis=1) + LEAD
    return worst


def probabilities(scores: Floats, temperature: float) -> Floats:
    return np.exp(log_softmax(scores / temperature, axis=1))


def fit_temperature(scores: Floats, codes: Ints) -> float:
    """The one with the least log loss on held-out logits.

    As in Platt's method, the targets are softened by one row's worth, so that rows without an
    error among them do not claim certainty.
    """
    size = float(np.ptp(scores, axis=1).mean()) or 1.0
    rows, classes = scores.shape
    targets = (np.eye(classes)[codes] * rows + 1 / classes) / (rows + 1)

    def loss(log_temperature: float) -> float:
        return -np.sum(targets * log_softmax(scores / (size * np.exp(log_temperature)), axis=1))

    return size * float(np.exp(minimize_scalar(loss, bounds=(-10, 10), method="bounded").x))
