"""PCA of a Dask array: fit each chunk, merge in a tree, then refine with further passes.

Tasks never change their arguments, so the scheduler may rerun any of them after losing a worker.
"""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import delayed

from simmatch import _native
from simmatch._base import Floats, unmasked

# Results that one task joins.
FAN_IN = 8


def by_rows(X: Any) -> Any:
    """Return X with whole rows in each chunk."""
    if X.ndim != 2 or X.dtype.kind not in "biuf":
        raise ValueError(f"expected a 2D array of real numbers, not {X.ndim}D of {X.dtype}")
    if np.isnan(X.shape).any():
        raise ValueError("the chunk sizes are unknown; call X.compute_chunk_sizes() first")
    if 0 in X.shape:
        raise ValueError(f"the array of shape {X.shape} has no values to fit")
    return X if X.numblocks[1] == 1 else X.rechunk({0: "auto", 1: -1})


def _tree(parts: list[Any], join: Callable[..., Any]) -> Any:
    while len(parts) > 1:
        parts = [delayed(join)(*parts[at : at + FAN_IN]) for at in range(0, len(parts), FAN_IN)]
    return parts[0].compute()


def _fit_chunk(untrained: _native.Model, chunk: Any, start: int) -> _native.Model:
    model = copy.deepcopy(untrained)
    try:
        model.partial_fit(unmasked(chunk), None)
    except ValueError as error:
        raise ValueError(f"in the chunk that starts at row {start}: {error}") from None
    return model


def _merge(first: _native.Model, *others: _native.Model) -> _native.Model:
    merged = copy.deepcopy(first)
    for other in others:
        merged.merge(other)
    return merged


def _apply(probe: _native.Probe, chunk: Any) -> Floats:
    return probe.apply(chunk)


def _add(*parts: Floats) -> Any:
    return sum(parts[1:], parts[0])


def _transform_chunk(chunk: Any, model: _native.Model) -> Floats:
    return model.transform(unmasked(chunk), None)


def fit(untrained: _native.Model, X: Any) -> _native.Model:
    """Return the model of all chunks."""
    chunks, shared = X.to_delayed().ravel(), delayed(untrained)
    starts = itertools.accumulate(X.chunks[0], initial=0)
    fits = [
        delayed(_fit_chunk)(shared, chunk, start)
        for chunk, start in zip(chunks, starts, strict=False)
    ]
    model: _native.Model = _tree(fits, _merge)

    def sum_over_samples(probe: _native.Probe) -> Any:
        sent = delayed(probe)
        return _tree([delayed(_apply)(sent, chunk) for chunk in chunks], _add)

    model.refine(sum_over_samples)
    return model


def transform(model: _native.Model, X: Any, outputs: int) -> Any:
    """Return the lazy outputs of the model as it is now."""
    frozen, meta = delayed(copy.deepcopy(model)), np.empty((0, 0))
    return da.map_blocks(_transform_chunk, X, frozen, chunks=(X.chunks[0], (outputs,)), meta=meta)
