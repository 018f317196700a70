from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[3]


@pytest.fixture(scope="session")
def digits(root):
    table = np.loadtxt(root / "experiments/data/optdigits_1797.csv", delimiter=",")
    return np.ascontiguousarray(table[:, :64]), table[:, 64].astype(int)


@pytest.fixture(scope="session")
def wide():
    """Samples whose covariance is never formed."""
    return np.random.default_rng(0).standard_normal((3000, 1200)) / np.sqrt(np.arange(1, 1201)) + 5


@pytest.fixture(scope="session")
def pca_error():
    """The distance of components from those of an SVD."""

    def error(components, X):
        exact = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[2][: len(components)]
        found = np.linalg.qr(components.T)[0]
        return np.linalg.norm(found @ found.T - exact.T @ exact) / np.sqrt(len(components))

    return error
