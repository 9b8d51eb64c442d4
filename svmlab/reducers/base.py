"""What every reducer shares: validation, and the step from kept indices to kept rows."""

from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from svmlab.arrays import Array, Features, Floats, Ints, Shifted
from svmlab.errors import InputError

Consult: TypeAlias = Callable[[Ints], Floats]
"""Fits a machine on the given rows; returns y·f(x) for all rows. See `consulting.consultant`."""


class Reducer(BaseEstimator):
    """Chooses training rows. Subclasses write `select`; `fit_resample` is for users."""

    consults: ClassVar[bool] = False
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {}

    def select(self, X: Features, y: Ints, consult: Consult | None = None) -> Ints:
        """The sorted indices of the rows to keep. `y` holds class codes; nothing is validated."""
        raise NotImplementedError

    def count(self, X: Features, y: Ints) -> int:
        """How many rows `select` keeps."""
        return len(self.select(X, y))

    def fit(self, X: Any, y: Any) -> Self:
        """Choose the rows, and put their positions in `sample_indices_`."""
        try:
            self._validate_params()
            rows, labels = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
            check_classification_targets(labels)
        except ValueError as error:
            raise InputError(str(error)) from None
        if sparse.issparse(rows):
            rows = Shifted(sparse.csr_array(rows), np.zeros(rows.shape[1]))
        codes = np.unique(labels, return_inverse=True)[1]
        self.sample_indices_ = self.select(rows, codes, self._consultant(rows, labels))
        return self

    def _consultant(self, X: Features, labels: Array) -> Consult | None:
        """The machine to consult outside an experiment. Its class weights name the labels."""
        return None

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The kept rows of `X` and `y`, in their order and in the containers that they came in."""
        kept = self.fit(X, y).sample_indices_
        rows = X.tocsr() if sparse.issparse(X) else X
        return _safe_indexing(rows, kept), _safe_indexing(y, kept)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags
