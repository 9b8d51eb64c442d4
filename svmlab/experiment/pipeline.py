"""Scale, tune, reduce and fit on some rows; then predict in the user's units."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from svmlab.arrays import Array, Floats, Ints
from svmlab.data.dataset import Raw
from svmlab.data.preprocess import Preprocessor
from svmlab.experiment.problem import Problem, Recipe
from svmlab.selection.fitting import Context, Fitted, fit_method
from svmlab.selection.scores import score_all


@dataclass(frozen=True)
class Trained:
    """A regression's machine predicts (target − centre) / spread."""

    preprocessor: Preprocessor
    fitted: Fitted
    regression: bool
    centre: float = 0.0
    spread: float = 1.0

    def predict(self, raw: Raw) -> tuple[Array, Floats | None]:
        """Class codes and any decision values, or values in the target's units."""
        X = self.preprocessor.transform(raw)
        if self.regression:
            return self.fitted.predict(X) * self.spread + self.centre, None
        return self.fitted.outputs(X)


def fit_rows(
    problem: Problem, recipe: Recipe, rows: Ints, index: int = 0, y: Array | None = None
) -> Trained:
    """Learn from `rows` alone. `index` numbers the split; `y` replaces those rows' targets."""
    data, y = problem.data, problem.y[rows] if y is None else y
    raw = data.take(rows)
    preprocessor = Preprocessor.fit(raw, recipe.scale)
    centre, spread = 0.0, 1.0
    if problem.regression:
        target = Preprocessor.fit(y[:, None])
        centre, spread = float(target.centre[0]), float(target.spread[0])
        y = (y - centre) / spread
    context = Context(
        seed=int(np.random.SeedSequence([recipe.seed, index]).generate_state(1)[0]),
        groups=None if data.groups is None else data.groups[rows],
        ordered=recipe.ordered,
        positive=problem.positive,
        normal=problem.normal,
        n_classes=len(data.classes),
    )
    X = preprocessor.transform(raw)
    fitted = fit_method(X, y, recipe.solver, recipe.reducer, recipe.tune, context)
    return Trained(preprocessor, fitted, problem.regression, centre, spread)


def score(
    problem: Problem, y: Array, predicted: Array, decisions: Floats | None
) -> dict[str, float]:
    """Every held-out score of the problem's task."""
    return score_all(problem.data.task, y, predicted, decisions, problem.positive)
