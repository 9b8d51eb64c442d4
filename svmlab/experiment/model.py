"""A trained model: everything between a user's file and its predictions."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from svmlab.arrays import Shifted
from svmlab.data.dataset import Raw, is_sparse
from svmlab.data.layout import Layout, read_rows
from svmlab.data.preprocess import Preprocessor
from svmlab.data.table import Column
from svmlab.experiment.domain import Domain, strays
from svmlab.machines.solution import Solution
from svmlab.store.model import blaming_damage, read_model, write_model
from svmlab.threads import one_blas_thread


@dataclass(frozen=True)
class Model:
    layout: Layout
    preprocessor: Preprocessor
    solution: Solution
    domain: Domain
    labels: list[str]  # of the solution's classes; none for regression
    centre: float  # a regression's machine predicts (target − centre) / spread
    spread: float
    temperature: float | None  # None: no probabilities
    about: dict[str, Any]  # how it was trained, and its held-out scores

    def predict(self, raw: Raw) -> pd.DataFrame:
        """`prediction`, any `p_<class>` and `in_domain`, for raw features in the training order."""
        if is_sparse(raw) and not is_sparse(self.domain.reference):
            raw = raw.toarray()
        X = self.preprocessor.transform(raw)
        with one_blas_thread:
            decisions = self.solution.decide(X)
        if self.labels:
            places = np.searchsorted(self.solution.classes, self.solution.labels(decisions))
            table = pd.DataFrame({"prediction": np.array(self.labels, object)[places]})
        else:
            table = pd.DataFrame({"prediction": decisions * self.spread + self.centre})
        if self.temperature is not None:
            from svmlab.experiment.probability import logits, probabilities

            found = probabilities(logits(self.solution, X, decisions), self.temperature)
            names = [f"p_{label}" for label in self.labels]
            table = table.join(pd.DataFrame(found, columns=names))
        return table.assign(in_domain=self.domain.holds(X))

    def predict_file(
        self, path: str | Path, id: Column | None = None, sheet: str | None = None
    ) -> tuple[pd.DataFrame, list[str]]:
        """A row for each of the file's rows, led by its id if it has one, and any warnings."""
        rows, layout = read_rows(path, self.layout, id, sheet), self.layout
        table = self.predict(rows.features)
        notes = strays(self.preprocessor, rows.features, layout.features, layout.first_index)
        if far := int((~table["in_domain"]).sum()):
            notes.insert(0, f"far from the training data: {far:,} of {len(table):,} rows")
        if rows.ids is not None:
            table.insert(0, rows.id_name, rows.ids, allow_duplicates=True)
        return table, [*rows.notes, *(f"{path}: {note}" for note in notes)]

    def save(self, path: str | Path) -> None:
        header = {name: getattr(self, name) for name in _PLAIN} | {"layout": asdict(self.layout)}
        write_model(Path(path), header, {name: getattr(self, name).to_arrays() for name in _PARTS})

    @classmethod
    def load(cls, path: str | Path) -> Model:
        header, arrays = read_model(path := Path(path))
        with blaming_damage(path):
            parts = {name: kind.from_arrays(arrays[name]) for name, kind in _PARTS.items()}
            model = cls(Layout(**header["layout"]), **parts, **{key: header[key] for key in _PLAIN})
            model._check()
        return model

    def _check(self) -> None:
        """Compiled code trusts shapes, so those from a file must agree."""
        scaler, layout, reference = self.preprocessor, self.layout, self.domain.reference
        numeric = (layout.width or len(layout.features)) - len(layout.categories)
        vectors = (scaler.low, scaler.high, scaler.fill, scaler.centre, scaler.spread)
        basis: Any = self.solution.vectors
        if not (
            all(vector.shape == (numeric,) for vector in vectors)
            and [layout.features[place] for place in scaler.levels] == layout.categories
            and basis.shape[1:] == reference.shape[1:] == (scaler.width,)
            and len(self.labels) in (0, len(self.solution.classes))
            and reference.shape[0] > 0
            and np.isfinite([self.centre, self.spread, self.temperature or 1]).all()
        ):
            raise ValueError("its parts do not fit together")
        row = reference[:1]
        self.solution.predict(Shifted(row, np.zeros(scaler.width)) if is_sparse(row) else row)


_PLAIN = ("labels", "centre", "spread", "temperature", "about")
_PARTS: dict[str, Any] = {"preprocessor": Preprocessor, "solution": Solution, "domain": Domain}
