"""Independent answers: kernels from SciPy, duals from Clarabel, the KKT condition in NumPy."""

import clarabel
import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist


def kernel_matrix(X, Z, kernel="rbf", gamma=1.0, degree=3, coef0=0.0):
    if kernel in ("rbf", "exponential"):
        return np.exp(-gamma * cdist(X, Z, "sqeuclidean" if kernel == "rbf" else "euclidean"))
    if kernel == "linear":
        return X @ Z.T
    inner = gamma * X @ Z.T + coef0
    return inner**degree if kernel == "poly" else np.tanh(inner)


def qp(Q, p, A, b, upper):
    """The minimum of ½aᵀQa + pᵀa with Aa = b and 0 ≤ a ≤ upper."""
    n, A = len(p), np.atleast_2d(A)
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-10
    solution = clarabel.DefaultSolver(
        sparse.triu(Q, format="csc"),
        p,
        sparse.vstack([A, -sparse.eye(n), sparse.eye(n)], format="csc"),
        np.concatenate([b, np.zeros(n), upper * np.ones(n)]),
        [clarabel.ZeroConeT(len(A)), clarabel.NonnegativeConeT(2 * n)],
        settings,
    ).solve()
    assert "Solved" in str(solution.status)
    return solution.obj_val


def coefficients(model, n):
    beta = np.zeros(n)
    beta[model.support_] = model.dual_coef_[0]
    return beta


def violation(K, signs, beta, bounds):
    """m(α) − M(α) of a C-SVC, which must also be feasible."""
    alpha = signs * beta
    assert (alpha >= 0).all() and (alpha <= bounds).all()
    assert abs(beta.sum()) <= 1e-11 * alpha.sum()
    F = signs - K @ beta
    rises = np.where(signs > 0, alpha < bounds, alpha > 0)
    falls = np.where(signs > 0, alpha > 0, alpha < bounds)
    return F[rises].max() - F[falls].min()


def blobs(n, width=3, classes=2, seed=0, spread=1.0):
    """Overlapping classes, each with at least one row."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % classes)
    return rng.normal(size=(n, width)) + spread * rng.normal(size=(classes, width))[y], y
