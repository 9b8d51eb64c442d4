import numpy as np
import pytest
from oracles import blobs
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from svmlab import SVC, SVR, NuSVC, OneClassSVM, leave_one_out

X, y = blobs(30, spread=0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("model", "data", "cause"),
    [
        (SVC(kernel="precomputed"), (X, y), "square"),
        (SVR(gamma=1), (X[:1], [1.0]), "two rows"),
        (SVC(), (X, X[:, 0]), "continuous"),
        (SVC(), (X,), "requires y"),
    ],
)
def test_bad_data_is_named(model, data, cause):
    with pytest.raises(ValueError, match=cause):
        leave_one_out(model, *data)


def test_one_class_needs_no_labels():
    model = OneClassSVM(nu=0.3, gamma=0.2, tol=1e-9)
    assert np.array_equal(leave_one_out(model, X), cross_val_predict(model, X, cv=LeaveOneOut()))


def test_degenerate_refits_warn_as_fit_does():
    with pytest.warns(UserWarning, match="margin is zero"):
        leave_one_out(NuSVC(nu=0.05, kernel="linear"), X, y)
