"""Similarity matching networks with the scikit-learn API."""

from simmatch import baselines, metrics
from simmatch._files import load, methods
from simmatch._native import __version__
from simmatch._networks import (
    Network,
    NonnegativeICA,
    SimilarityMatching,
    SoftClustering,
    SparseFeatures,
)
from simmatch._pca import StreamingPCA

__all__ = [
    "Network",
    "NonnegativeICA",
    "SimilarityMatching",
    "SoftClustering",
    "SparseFeatures",
    "StreamingPCA",
    "__version__",
    "baselines",
    "load",
    "methods",
    "metrics",
]
