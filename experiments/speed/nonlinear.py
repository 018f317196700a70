"""Sparse networks, dictionary learning, k-means and FastICA, against their peers."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import faiss
import numpy as np
import spams
from sklearn.cluster import KMeans
from sklearn.decomposition import FastICA, MiniBatchDictionaryLearning
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances_argmin_min

import simmatch
from samples import Case, Floats, digits, white_patches
from timing import Row, Work, fastest, measure

# Contenders are stopped early on purpose.
warnings.simplefilter("ignore", ConvergenceWarning)

AS_THEY_ARE = {"centre": False, "whiten": False}
# How far above the value of a long run an objective may be and still count as the same.
SAME = 1.005


def patch_cases(quick: bool) -> Iterator[Case]:
    """Yield whitened patches of the photographs."""
    for side, n, k in [*([] if quick else [(12, 64, 128), (14, 100, 200)]), (6, 16, 32)]:
        yield Case(f"photos {n} × {k}", white_patches(20_000 if quick else 100_000, side, n), k)


def train_dl(x: Floats, k: int, batch: int) -> Floats:
    """Return SPAMS's dictionary after one pass over x."""
    settings = {"lambda1": 1.0, "mode": 2, "numThreads": 1, "verbose": False}
    return np.asarray(spams.trainDL(x.T, K=k, iter=len(x) // batch, batchsize=batch, **settings).T)


def learn(method: str, x: Floats, k: int, settings: dict[str, Any]) -> Any:
    """Stream x through a network."""
    return simmatch.Network(method, k, random_state=0, settings=settings).partial_fit(x)


def sparse_rows(quick: bool) -> Iterator[Row]:
    """Yield the time for each sample of the rectified and sparse networks."""
    for name, x, k in patch_cases(quick):
        runs = [measure(f"batches of {b}", partial(train_dl, x, k, b)) for b in [250, 1000]]
        peer = min(runs, key=lambda run: run.seconds)
        for method, settings in [("nonnegative", {}), ("sparse", AS_THEY_ARE)]:
            own = measure(method, partial(learn, method, x, k, settings))
            yield Row("Networks against SPAMS trainDL", f"{method}, {name}", own, peer, 10)


def lasso_objective(dictionary: Floats, x: Floats) -> float:
    """Return the mean of ½|x - Wᵀy|² + |y|₁ at the best codes, which SPAMS finds."""
    y = spams.lasso(x.T, D=np.asfortranarray(dictionary.T), lambda1=1.0, mode=2).T.toarray()
    return float((0.5 * ((x - y @ dictionary) ** 2).sum() + np.abs(y).sum()) / len(x))


def own_dictionary(x: Floats, k: int, batch: int) -> Any:
    """Return simmatch's dictionary after one pass over x."""
    settings = {**AS_THEY_ARE, "absolute": True, "passes": 1, "batch_size": batch}
    return (
        simmatch.baselines.OlshausenField(k, random_state=0, settings=settings).fit(x).components_
    )


def mini_batch(x: Floats, k: int, batch: int) -> Any:
    """Return scikit-learn's dictionary after one pass over x."""
    settings = {"max_iter": 1, "fit_algorithm": "cd", "tol": 0, "max_no_improvement": None}
    model = MiniBatchDictionaryLearning(k, batch_size=batch, random_state=0, **settings)
    return model.fit(x).components_


def dictionary_rows(quick: bool) -> Iterator[Row]:
    """Yield the time to the held-out objective that SPAMS reaches on all the samples."""
    for name, x, k in patch_cases(quick):
        objective, x = partial(lasso_objective, x=x[:5000]), x[5000:]
        goal = SAME * (measure("", partial(train_dl, x, k, 250), objective).quality or 0)
        counts = [int(len(x) / 1.4**step) for step in range(7, -1, -1)]
        ladders: dict[str, list[dict[str, Work]]] = {
            label: [
                {
                    f"{label}, {count} samples in batches of {b}": partial(fit, x[:count], k, b)
                    for count in counts
                }
                for b in [128, 256]
            ]
            for label, fit in [
                ("simmatch", own_dictionary),
                ("SPAMS", train_dl),
                ("scikit-learn", mini_batch),
            ]
        }
        own = fastest(ladders["simmatch"], objective, goal)
        peer = fastest(ladders["SPAMS"] + ladders["scikit-learn"], objective, goal)
        yield Row("olshausen-field against SPAMS and scikit-learn", name, own, peer, 2)


def own_centres(x: Floats, k: int, steps: int, seed: int) -> Any:
    """Return simmatch's centres, without the labelling pass of `baselines.KMeans.fit`."""
    settings = {"restarts": 1, "max_iterations": steps}
    return simmatch.Network("kmeans", k, random_state=seed, settings=settings).fit(x).components_


def sklearn_centres(x: Floats, k: int, steps: int, seed: int, init: str) -> Any:
    """Return scikit-learn's centres. Single precision is its faster setting."""
    model = KMeans(k, init=init, n_init=1, max_iter=steps, random_state=seed, copy_x=False)
    return model.fit(x.astype(np.float32)).cluster_centers_


def faiss_centres(x: Floats, k: int, steps: int, seed: int, each: int) -> Any:
    """Return faiss's centres, from at most `each` samples for each of them."""
    model = faiss.Kmeans(x.shape[1], k, niter=steps, seed=seed, max_points_per_centroid=each)
    model.train(x.astype(np.float32))
    return model.centroids


def over_seeds(fit: Any, x: Floats, k: int, steps: int) -> list[Any]:
    """Return the centres from several seeds, since one start can be lucky."""
    return [fit(x, k, steps, seed) for seed in range(5 if x.size > 1e6 else 25)]


def median_inertia(runs: list[Floats], x: Floats) -> float:
    """Return the median over runs of the mean squared distance from the nearest centre."""
    nearest = [pairwise_distances_argmin_min(x, centres.astype(np.float64))[1] for centres in runs]
    return float(np.median([np.mean(distances**2) for distances in nearest]))


def kmeans_rows(quick: bool) -> Iterator[Row]:
    """Yield the time to the inertia of scikit-learn's default k-means."""
    peers = {
        "scikit-learn, k-means++": partial(sklearn_centres, init="k-means++"),
        "scikit-learn, random": partial(sklearn_centres, init="random"),
        "faiss": partial(faiss_centres, each=10**6),
        "faiss, subsampled": partial(faiss_centres, each=256),
    }
    large = [] if quick else [Case("photos 64 × 64", white_patches(100_000, 12, 64), 64)]
    for name, x, k in [*large, Case("digits 64 × 10", digits(), 10)]:
        inertia = partial(median_inertia, x=x)
        default = partial(over_seeds, peers["scikit-learn, k-means++"], x, k, 300)
        goal = SAME * (measure("", default, inertia).quality or 0)
        own, *ladders = [
            {
                f"{label}, {steps} steps": partial(over_seeds, fit, x, k, steps)
                for steps in [2, 3, 5, 7, 10, 14, 20, 28, 40, 56, 80, 120, 300]
            }
            for label, fit in {"simmatch": own_centres, **peers}.items()
        ]
        runs = fastest([own], inertia, goal), fastest(ladders, inertia, goal)
        yield Row("kmeans against scikit-learn and faiss", name, *runs, 2)


def amari(unmixing: Floats, mixing: Floats) -> float:
    """Return how far unmixing @ mixing is from a scaled permutation, from 0 to 1."""
    product, k = np.abs(unmixing @ mixing), len(unmixing)
    excess = sum((product.sum(axis) / product.max(axis) - 1).sum() for axis in [0, 1])
    return float(excess / (2 * k * (k - 1)))


def own_unmixing(x: Floats, tolerance: float) -> Any:
    """Return simmatch's unmixing matrix."""
    settings = {"tolerance": tolerance}
    model = simmatch.Network("fastica", x.shape[1], random_state=0, settings=settings)
    return np.linalg.inv(model.fit(x).components_.T)


def sklearn_unmixing(x: Floats, tolerance: float) -> Any:
    """Return scikit-learn's unmixing matrix. Single precision is its faster setting."""
    model = FastICA(tol=tolerance, whiten_solver="eigh", random_state=0)
    return model.fit(x.astype(np.float32)).components_


def ica_rows(quick: bool) -> Iterator[Row]:
    """Yield the time to the Amari index of a long run, on mixed Laplace sources."""
    for rows, k in [(5000, 5)] if quick else [(50_000, 10), (100_000, 48)]:
        rng = np.random.default_rng(0)
        mixing = np.linalg.qr(rng.standard_normal((k, k)))[0] * np.linspace(1, 3, k)
        x, index = rng.laplace(size=(rows, k)) @ mixing.T, partial(amari, mixing=mixing)
        goal = 1.02 * (measure("", partial(sklearn_unmixing, x, 1e-6), index).quality or 0)
        own, peer = (
            fastest(
                [{f"tolerance 1e-{p}": partial(fit, x, 0.1**p) for p in range(2, 7)}], index, goal
            )
            for fit in [own_unmixing, sklearn_unmixing]
        )
        yield Row("fastica against scikit-learn", f"{k} sources", own, peer, 2)
