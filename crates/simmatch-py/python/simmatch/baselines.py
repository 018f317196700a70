"""Batch methods that similarity matching is compared with.

Each takes `n_components`, `random_state` and `settings`; `simmatch.methods()` lists the settings.
"""

from simmatch._base import Clusters, Estimator

__all__ = ["KMeans", "OlshausenField", "SymmetricNMF"]


class KMeans(Clusters):
    """k-means from greedy k-means++ starts. `transform` marks each row's cluster with a 1."""

    _method = "kmeans"


class OlshausenField(Estimator):
    """Sparse coding of whitened rows with a learned dictionary."""

    _method = "olshausen-field"


class SymmetricNMF(Estimator):
    """The offline optimum of nonnegative similarity matching."""

    _method = "symmetric-nmf"
