"""What a figure of a two-column data set needs, saved so that drawing it fits nothing."""

from typing import Any

import numpy as np

from svmlab.arrays import Ints, Shifted
from svmlab.experiment.pipeline import Trained
from svmlab.experiment.problem import Problem

GRID = 80
MOST_POINTS = 3000
MARGIN = 0.05


def picture(problem: Problem, trained: Trained, train: Ints, codes: Ints) -> dict[str, Any]:
    """Training points and a grid of decisions, in raw units. Empty for other data sets."""
    data, preprocessor, fitted = problem.data, trained.preprocessor, trained.fitted
    if problem.regression or data.width != 2 or preprocessor.levels:
        return {}
    shown = np.sort(np.random.default_rng(0).permutation(len(train))[:MOST_POINTS])
    scaled = preprocessor.transform(data.take(train[shown]))
    if isinstance(scaled, Shifted):
        return {}
    points = preprocessor.unscale(scaled)
    low, high = points.min(axis=0), points.max(axis=0)
    room = np.where(high > low, MARGIN * (high - low), 1.0)
    x, y = np.linspace(low - room, high + room, GRID).T
    grid = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    predicted, decisions = trained.predict(grid)
    decision = planes = None
    if decisions is not None and decisions.ndim == 1:
        decision = decisions.reshape(GRID, GRID).astype(np.float32)
        if fitted.solution is not None:
            values = fitted.solution.planes(preprocessor.transform(grid))
            if len(values) == 2:
                planes = values.reshape(2, GRID, GRID).astype(np.float32)
    found = {
        "columns": list(data.columns) or ["x1", "x2"],
        "classes": data.classes,
        "points": points,
        "codes": codes[shown],
        "kept": np.flatnonzero(np.isin(shown, fitted.kept)),
        "support": np.flatnonzero(np.isin(shown, fitted.support)),
        "x": x,
        "y": y,
        "predicted": predicted.reshape(GRID, GRID).astype(np.int16),
        "decision": decision,
        "planes": planes,
    }
    return {"picture": found}
