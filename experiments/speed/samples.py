"""The data that every contender is given, and the exact answers for them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.fft
import scipy.linalg
from numpy.typing import NDArray
from PIL import Image

Floats = NDArray[np.float64]
DATA = Path(__file__).parents[1] / "data"


class Case(NamedTuple):
    """Samples as rows, and the number of outputs wanted."""

    name: str
    x: Floats
    k: int


def gaussian(rows: int, variances: Floats) -> Floats:
    """Return samples with the given eigenvalues, mixed by a cosine transform."""
    latent = np.random.default_rng(0).standard_normal((rows, len(variances))) * np.sqrt(variances)
    return np.ascontiguousarray(scipy.fft.idct(latent, norm="ortho", overwrite_x=True))


def patches(rows: int, side: int) -> Floats:
    """Return centred patches of the shipped photographs, in random order."""
    rng, parts = np.random.default_rng(0), []
    for path in sorted((DATA / "photos").glob("*.png")):
        picture = np.asarray(Image.open(path).convert("L"), dtype=np.float64)
        picture = (picture - picture.mean()) / picture.std()
        windows = np.lib.stride_tricks.sliding_window_view(picture, (side, side))
        top, left = (rng.integers(size, size=rows // 5) for size in windows.shape[:2])
        parts.append(windows[top, left].reshape(-1, side * side))
    x = rng.permutation(np.concatenate(parts))
    x -= x.mean(axis=1, keepdims=True)
    return np.asarray(x - x.mean(axis=0))


def white_patches(rows: int, side: int, dimensions: int) -> Floats:
    """Return patches whitened to their strongest dimensions."""
    x = patches(rows, side)
    variances, vectors = np.linalg.eigh(x.T @ x / len(x))
    return np.ascontiguousarray(x @ vectors[:, -dimensions:] / np.sqrt(variances[-dimensions:]))


def digits() -> Floats:
    """Return the centred handwritten digits."""
    x = np.loadtxt(DATA / "optdigits_1797.csv", delimiter=",")[:, :64]
    return np.ascontiguousarray(x - x.mean(axis=0))


def subspace_cases(quick: bool) -> Iterator[Case]:
    """Yield five shapes with eigenvalues 1/i, then another spectrum and real data."""

    def harmonic(rows: int, n: int) -> Callable[[], Floats]:
        return lambda: gaussian(rows, 1 / np.arange(1.0, n + 1))

    cases: list[tuple[str, int, Callable[[], Floats]]] = [
        ("", 4, harmonic(200_000, 64)),
        ("", 16, harmonic(20_000, 784)),
        ("", 64, harmonic(20_000, 1024)),
        ("", 64, harmonic(6000, 8192)),
        ("", 256, harmonic(6000, 8192)),
        ("spiked ", 80, lambda: gaussian(10_000, 0.05 + 0.98 ** np.arange(5000.0))),
        ("photos ", 20, lambda: patches(15_000, 48)),
        ("digits ", 10, digits),
    ]
    for kind, k, make in cases[-1:] if quick else cases:
        x = make()
        yield Case(f"{kind}{x.shape[1]} × {k}", x, k)


def principal(x: Floats, k: int) -> Floats:
    """Return the exact principal components as rows."""
    centred, size = x - x.mean(axis=0), min(x.shape)
    wide = size < x.shape[1]
    gram = centred @ centred.T if wide else centred.T @ centred
    vectors = scipy.linalg.eigh(gram, subset_by_index=(size - k, size - 1))[1]
    return np.asarray(np.linalg.qr(centred.T @ vectors if wide else vectors)[0].T)


def projector_error(filters: Floats, basis: Floats) -> float:
    """Return |P - P*| / √k, computed without simmatch."""
    found = np.linalg.qr(filters.T)[0].T
    return float(np.linalg.norm(found - found @ basis.T @ basis) * np.sqrt(2 / len(basis)))
