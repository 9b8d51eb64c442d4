"""Tuning inside one training part: its folds, its score, and its budget on large data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from svmlab.arrays import Floats, Ints
from svmlab.errors import InputError
from svmlab.kernels.gram import Gram, require_memory
from svmlab.kernels.rows import as_rows
from svmlab.machines.base import Machine
from svmlab.machines.classifiers import SVC, NuSVC
from svmlab.reducers.strata import stratified
from svmlab.selection import scores, splits
from svmlab.selection.capacity import capacities
from svmlab.selection.recipe import Recipe, Sample
from svmlab.selection.search import Trial, grid_search, ranked, simplex_search
from svmlab.selection.space import Axes, Setting
from svmlab.selection.splits import Layout, Split
from svmlab.selection.validation import (
    CrossValidation,
    Outputs,
    along_paths,
    doubts,
    failure,
    hinge,
    left_out,
)
from svmlab.spec.method import Tune
from svmlab.spec.metrics import CAPACITY, METRICS

FINALISTS = 6  # the settings that go on to the second round on large data,
GROWTH = 4  # and how many times more rows it has
RARE_ROWS = 20  # a subsample holds this many rows of each class, or all that there are


@dataclass
class Tuner:
    """Scores settings of a recipe on a sample, by `tune.score`."""

    recipe: Recipe
    sample: Sample
    layout: Layout
    tune: Tune
    seed: int
    positive: int | None
    notes: list[str] = field(default_factory=list)
    trace: list[dict[str, Any]] = field(default_factory=list)

    def search(self, branches: list[Axes]) -> list[Trial]:
        """The settings, best first. All are tried on at most `tune.rows` rows, a few on more."""
        rows = self.tune.rows
        judge = _Judge(self, rows)
        if self.tune.search == "simplex":
            trials = [t for axes in branches for t in simplex_search(judge, axes, self.tune.budget)]
        else:
            trials = grid_search(judge, branches)
        best = ranked(trials)
        if rows is None or rows >= self.layout.n:
            return best
        if self.tune.folds == "loo":
            self.notes.append(f"tuned on {rows:,} rows")
            return best
        more = min(GROWTH * rows, self.layout.n)
        self.notes.append(f"tuned on {rows:,} rows, and the best few settings on {more:,}")
        return ranked(_Judge(self, more)([trial.setting for trial in best[:FINALISTS]]))

    def subsample(self, rows: int | None) -> tuple[Sample, Layout]:
        """About `rows` rows: classes in proportion, but rare ones kept large enough to score."""
        if rows is None or rows >= self.layout.n:
            return self.sample, self.layout
        rng, strata = np.random.default_rng([self.seed, 1]), self.layout.strata
        chosen = stratified(strata, max(rows, strata.max() + 1), rng)
        for code in np.flatnonzero(np.bincount(strata[chosen]) < RARE_ROWS):
            members = rng.permutation(np.flatnonzero(strata == code))[:RARE_ROWS]
            chosen = np.union1d(chosen[strata[chosen] != code], members)
        features = self.sample.rows.take(chosen).features()
        sample = Sample(as_rows(features), self.sample.y[chosen], self.sample.coding)
        return sample, self.layout.take(chosen)

    def folds(self, layout: Layout) -> list[Split]:
        """The folds whose training rows can be fitted, with a note if the data fall short."""
        folds, units = self.tune.folds, int(layout.units.max()) + 1 - layout.ordered
        if units < 2:
            found = []
        elif isinstance(folds, int):
            found = splits.kfold(layout, min(folds, units), [self.seed, 2])
            if splits.rare_classes(layout, folds):
                self.notes.append(f"a class has fewer training rows than the {folds} tuning folds")
        else:
            require_memory(16 * units * layout.n, "leave-one-out by refitting")
            found = list(splits.leave_one_out(layout))
        found = [fold for fold in found if self._can_fit(layout.strata[fold[0]])]
        if not found:
            self.notes.append("too few rows for folds, so tuning scored the training rows")
        return found or [(np.arange(layout.n), np.arange(layout.n))]

    def _can_fit(self, classes: Ints) -> bool:
        coding = self.sample.coding
        if coding.normal is not None:
            return coding.normal in classes
        return not coding.n_classes or bool(np.ptp(classes))


class _Judge:
    """Scores settings on one sample of the training part, and adds them to the trace."""

    def __init__(self, tuner: Tuner, rows: int | None) -> None:
        self.tuner, self.recipe = tuner, tuner.recipe
        self.sample, layout = tuner.subsample(rows)
        self.metric = METRICS[str(tuner.tune.score)]
        self.sign = 1 if self.metric.higher_is_better else -1
        self.breaks_ties = tuner.tune.search == "simplex" and self.sample.coding.n_classes > 0
        self.folds: CrossValidation | None = None
        if self.metric.name in CAPACITY:
            if not isinstance(self.recipe.solver, SVC | NuSVC):
                raise InputError(f"tune.score: {self.metric.name} needs the solver smo or nu-svc")
        elif not self._has_shortcuts(layout):
            decide = self.breaks_ties or self.metric.name == "auc"
            self.folds = CrossValidation(self.recipe, self.sample, tuner.folds(layout), decide)

    def _has_shortcuts(self, layout: Layout) -> bool:
        """Whether this is leave-one-out of a bare machine, row by row."""
        recipe = self.recipe
        bare = isinstance(recipe.solver, Machine) and (recipe.reducer is None or recipe.add_back)
        by_row = layout.groups is None and not layout.ordered and self.sample.coding.normal is None
        return self.tuner.tune.folds == "loo" and bare and by_row

    def __call__(self, candidates: list[Setting]) -> list[Trial]:
        if self.folds:
            self.folds.prepare(candidates)
        results = along_paths(self.recipe, candidates, self._path)
        trials = [Trial(s, *result) for s, result in zip(candidates, results, strict=True)]
        self.tuner.trace += map(self._traced, trials)
        return trials

    def _traced(self, trial: Trial) -> dict[str, Any]:
        scored = trial.problem is None and abs(trial.merit) < np.inf
        score = self.sign * trial.merit if scored else None
        entry = {"settings": trial.setting, "score": score, "rows": len(self.sample.y)}
        return entry | {"skipped": trial.problem} if trial.problem else entry

    def _path(self, shared: Setting, path: list[Setting]) -> list[tuple[float, float, str | None]]:
        """Each setting's merit, loss and problem."""
        losses: Floats = np.zeros(len(path))
        try:
            if self.metric.name in CAPACITY:
                outputs, values = self._unfolded(self.recipe.at(shared), path)
            else:
                outputs = self._held_out(shared, path)
                y, decisions = self.sample.y[outputs.rows], outputs.decisions
                positive = self.tuner.positive
                values = scores.score(self.metric.name, y, outputs.predicted, decisions, positive)
                if self.breaks_ties and decisions is not None:
                    losses = hinge(y, decisions)
        except InputError as error:
            outputs, values = failure(error, np.arange(0), len(path)), np.zeros(len(path))
        merits = self.sign * values
        merits[list(outputs.failed)] = np.nan
        problems = map((outputs.doubtful | outputs.failed).get, range(len(path)))
        return list(zip(merits.tolist(), losses.tolist(), problems, strict=True))

    def _held_out(self, shared: Setting, path: list[Setting]) -> Outputs:
        if self.folds:
            return Outputs.pooled(self.folds.folds(shared, path))
        return left_out(self.recipe.at(shared).solver, self.sample, path)

    def _unfolded(self, recipe: Recipe, path: list[Setting]) -> tuple[Outputs, Floats]:
        """Structural risk minimisation: a score from the fit to all the rows."""
        sample = self.sample
        kept = recipe.reduce(sample, sample.rows.index)
        gram = Gram(sample.rows, recipe.kernel(sample, kept)).shared()
        fitted, _ = recipe.fit(gram, sample.y, kept, path)
        outputs = Outputs(kept, np.empty(0), None, fitted.refused, doubts(fitted))
        return outputs, capacities(fitted, gram, sample.y)[self.metric.name]
