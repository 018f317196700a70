"""The linear network and PCA, against NumPy, scikit-learn and the matrix-product rate."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg.blas import dger
from sklearn.decomposition import PCA, IncrementalPCA

import interfaces
import simmatch
from samples import Case, Floats, principal, projector_error, subspace_cases
from timing import Row, Run, Work, fastest, measure

# The error at which `pca` counts as converged, and at which batch PCA counts as exact.
CONVERGED, EXACT = 0.01, 1e-4
# Multiplications after which the NumPy loop is stopped. Its time for each sample is constant.
LOOP_WORK = 4e8


def numpy_loop(x: Floats, k: int) -> Floats:
    """The network's rule as its equations are written, with a rank-one update of the inverse."""
    weights, inverse = np.eye(k, x.shape[1]), np.eye(k)
    # Large temporaries would charge the loop for page faults, by up to five times its own time.
    hebbian = np.empty_like(weights)
    for count, sample in enumerate(x, start=17):
        rate = 1 / count
        y = inverse @ (weights @ sample)
        weights *= 1 - rate
        weights += np.outer(rate * y, sample, out=hebbian)
        inverse = inverse / (1 - rate)
        u = inverse @ y
        inverse = inverse - np.outer(rate / (1 + rate * (y @ u)) * u, u)
    return np.asarray(inverse @ weights)


def blas_loop(x: Floats, k: int) -> Floats:
    """The same rule as fast as Python allows: sums with no decay, updated in place by BLAS."""
    sums, inverse = 16 * np.eye(k, x.shape[1], order="F"), np.eye(k, order="F") / 16
    for sample in x:
        y = inverse.dot(sums.dot(sample))
        dger(1.0, y, sample, a=sums, overwrite_a=True)
        u = inverse.dot(y)
        dger(-1 / (1 + y.dot(u)), u, u, a=inverse, overwrite_a=True)
    return np.asarray(inverse @ sums)


def product_rate() -> float:
    """Return the flops a second of a large product, by NumPy or faer, whichever is faster."""
    a, b = np.random.default_rng(0).standard_normal((2, 2048, 2048))
    return max(2 * 2048**3 / measure("", lambda: a @ b).seconds, interfaces.library("product")[0])


def network(case: Case, rate: float) -> Iterator[Row]:
    """Compare `sm` with the NumPy loop and with the matrix-product rate."""
    name, x, k = case
    rows, n = x.shape
    own = measure("sm", lambda: interfaces.network(k).partial_fit(x))
    part = x[: int(LOOP_WORK / (n * k))]
    for job, loop, least in [
        ("sm against a NumPy loop", numpy_loop, 100 if (n, k) == (64, 4) else 30),
        ("sm against a hand-tuned BLAS loop", blas_loop, None),
    ]:
        peer = measure("", partial(loop, part, k))
        yield Row(job, name, own, peer._replace(seconds=peer.seconds * rows / len(part)), least)
    ideal = Run(f"{rate / 1e9:.0f} GFLOP/s", rows * (4 * n * k + 6 * k * k) / rate)
    target = 1 / 1.5 if k >= 64 else 1 / 2 if n == 784 else None
    yield Row("sm against the matrix-product rate", name, own, ideal, target)


def components(kind: Any, x: Floats, *arguments: Any, **settings: Any) -> Any:
    """Fit a new estimator and return its components."""
    return kind(*arguments, **settings).fit(x).components_


def fastest_batch(x: Floats, k: int) -> int:
    """Return the batch size at which IncrementalPCA takes the least time for each sample."""

    def seconds(size: int) -> float:
        model = IncrementalPCA(k).partial_fit(x[:size])
        start = time.perf_counter()
        model.partial_fit(x[-size:])
        return (time.perf_counter() - start) / size

    sizes = [1 << power for power in range(4, 14) if k <= 1 << power <= len(x)]
    sizes = [size for size in sizes if size * x.shape[1] * min(size, x.shape[1]) < 1e10]
    return min(sizes, key=lambda size: min(seconds(size), seconds(size)))


def solvers(x: Floats, k: int) -> Iterator[dict[str, Work]]:
    """Yield each of scikit-learn's PCA solvers with its settings."""
    fit = partial(components, PCA, x, k, random_state=0)
    if x.shape[1] <= 2500:
        yield {"covariance_eigh": partial(fit, svd_solver="covariance_eigh")}
    for spare in sorted({10, k // 2 + 10, k + 10}, reverse=True):
        randomized = partial(fit, svd_solver="randomized", n_oversamples=spare)
        yield {
            f"randomized, {spare} spare, {steps} steps": partial(randomized, iterated_power=steps)
            for steps in [1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 26, 32]
        }
    arpack = partial(fit, svd_solver="arpack")
    yield {f"arpack, tol {tol}": partial(arpack, tol=tol) for tol in [0.1, 0.01, 1e-3, 0.0]}


def pca(case: Case) -> Iterator[Row]:
    """Compare `pca` and batch PCA with scikit-learn."""
    name, x, k = case
    error, batch = partial(projector_error, basis=principal(x, k)), fastest_batch(x, k)
    streaming = partial(components, simmatch.StreamingPCA, x, k)

    own = measure("pca", partial(streaming, max_passes=1), error)
    incremental = partial(components, IncrementalPCA, x, k, batch_size=batch)
    peer = measure(f"batches of {batch}", incremental, error)
    good = (own.quality or 0) <= max(CONVERGED, (peer.quality or 0) / 2)
    yield Row(
        "pca in one pass against IncrementalPCA", name, own, peer, 5 if k >= 256 else 10, good
    )

    own, peer = measure("pca", streaming, error), fastest(solvers(x, k), error, CONVERGED)
    target, good = 2 if x.shape[1] >= 784 else 1, (own.quality or 0) <= CONVERGED
    yield Row("pca, converged, against scikit-learn", name, own, peer, target, good)

    exact = partial(components, simmatch.Network, x, "batch-pca", k)
    ladder = {
        f"tolerance {tolerance}": partial(exact, settings={"tolerance": tolerance})
        for tolerance in [1e-3, 1e-4, 1e-5, 1e-6]
    }
    own, peer = fastest([ladder], error, EXACT), fastest(solvers(x, k), error, EXACT)
    yield Row("batch-pca against scikit-learn", name, own, peer, 2)


def network_rows(quick: bool) -> Iterator[Row]:
    """Yield the comparisons of the linear network."""
    rate = product_rate()
    for case in subspace_cases(quick):
        yield from network(case, rate)


def pca_rows(quick: bool) -> Iterator[Row]:
    """Yield the comparisons of PCA."""
    for case in subspace_cases(quick):
        yield from pca(case)
