"""The reducers' rules, written the slow and obvious way on a full distance matrix."""

import numpy as np

SLACK = 1 + 1e-9


def euclidean(X):
    return np.sqrt(((X[:, None] - X[None]) ** 2).sum(axis=2))


def in_feature_space(K):
    return np.sqrt(np.maximum(np.diag(K)[:, None] + np.diag(K)[None] - 2 * K, 0))


def knn(D, y, k=5, threshold=0.5, rows=None):
    rows = np.arange(len(y)) if rows is None else rows
    keep = np.ones(len(rows), bool)
    for place, i in enumerate(rows):
        others = rows[rows != i]
        if len(others):
            voters = others[D[i, others] <= np.sort(D[i, others])[:k][-1] * SLACK]
            keep[place] = np.mean(y[voters] == y[i]) >= threshold
    for label in set(y):
        if keep[y[rows] == label].sum() < k + 1:
            keep[y[rows] == label] = True
    return rows[keep]


def _near(D, rows, among, k, quantile, theta):
    nearest = [np.sort(D[i, among[among != i]])[:k] for i in rows]
    means = np.array([distances.mean() if len(distances) else 0 for distances in nearest])
    if theta is None:
        theta = np.quantile(means, quantile, method="inverted_cdf")
    return means <= theta * SLACK


def bp(D, y, k=3, threshold=0.5, prune="first", **limits):
    rows = knn(D, y, k, threshold) if prune == "first" else np.arange(len(y))
    kept = []
    for label in set(y):
        own, others = rows[y[rows] == label], rows[y[rows] != label]
        near = _near(D, own, own, k, limits.get("own_quantile", 0.95), limits.get("theta1"))
        near &= _near(D, own, others, k, limits.get("other_quantile", 0.7), limits.get("theta2"))
        kept.extend(own[near] if near.any() else own)
    kept = np.sort(kept)
    return kept if prune == "first" else knn(D, y, k, threshold, kept)
