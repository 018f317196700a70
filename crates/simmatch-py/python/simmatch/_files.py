"""Model files, and the list of methods."""

from __future__ import annotations

import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from simmatch import _native
from simmatch._base import Estimator
from simmatch._networks import (
    Network,
    NonnegativeICA,
    SimilarityMatching,
    SoftClustering,
    SparseFeatures,
)
from simmatch._pca import StreamingPCA
from simmatch.baselines import KMeans, OlshausenField, SymmetricNMF

_NAMED: list[type[Estimator]] = [
    StreamingPCA,
    SimilarityMatching,
    SoftClustering,
    SparseFeatures,
    NonnegativeICA,
    KMeans,
    OlshausenField,
    SymmetricNMF,
]


def methods() -> dict[str, dict[str, Any]]:
    """Return each method's summary and default settings, and whether it is online."""
    return {entry.pop("name"): entry for entry in json.loads(_native.methods())}


def load(path: str | PathLike[str]) -> Estimator:
    """Open a model file, or the folder of a fit by the command line, as a fitted estimator."""
    path = Path(path)
    path = path / "model.safetensors" if path.is_dir() else path
    path.stat()
    model = _native.Model.load(path)
    described = json.loads(model.describe())
    spec = described["spec"]
    named = [kind for kind in _NAMED if kind._method == spec["method"]]
    estimator = named[0]() if named else Network(spec["method"])
    settings = spec["settings"]
    parameters = {
        name: settings.pop(key) for name, key in estimator._keys.items() if key in settings
    }
    if hasattr(estimator, "max_passes"):
        parameters["max_passes"] = spec["passes"]
    estimator.set_params(
        n_components=spec["outputs"],
        random_state=spec["seed"],
        settings=settings or None,
        **parameters,
    )
    estimator._model = model
    # A model of two views takes them side by side or apart, so neither width is the only one.
    if spec["method"] != "cca":
        estimator.n_features_in_ = described["inputs"]
        if described["names"] is not None:
            estimator.feature_names_in_ = np.array(described["names"], dtype=object)
    return estimator
