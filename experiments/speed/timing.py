"""Running one contender in a process of its own, and finding its best settings."""

from __future__ import annotations

import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

Work = Callable[[], Any]
# A run is repeated until this many seconds have gone, and at most REPEATS times.
PATIENCE, REPEATS = 1.5, 7


class Run(NamedTuple):
    """The best time of one contender, the memory it added, and the quality it reached."""

    name: str
    seconds: float
    megabytes: float | None = None
    quality: float | None = None


class Row(NamedTuple):
    """One comparison. The ratio is the reference's time over simmatch's."""

    job: str
    case: str
    own: Run
    reference: Run
    target: float | None
    # Whether simmatch's quality is what the target asks for.
    good: bool = True

    @property
    def ratio(self) -> float:
        """How many times faster simmatch was."""
        return self.reference.seconds / self.own.seconds


def _peak_megabytes() -> float:
    unit = 1e6 if sys.platform == "darwin" else 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit


def measure(
    name: str, work: Work, quality: Callable[[Any], float] | None = None, threads: int = 1
) -> Run:
    """Time `work` in a forked process, which shares the data but has its own peak memory."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def child() -> None:
        os.environ["RAYON_NUM_THREADS"] = str(threads)
        before, times = _peak_megabytes(), list[float]()
        while len(times) < REPEATS and sum(times) < PATIENCE:
            start = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - start)
            if len(times) == 1:
                megabytes = _peak_megabytes() - before
        sender.send(Run(name, min(times), megabytes, quality(result) if quality else None))

    process = context.Process(target=child)
    process.start()
    sender.close()
    run: Run = receiver.recv()
    process.join()
    return run


def fastest(
    ladders: Iterable[Mapping[str, Work]], quality: Callable[[Any], float], goal: float
) -> Run:
    """Return the fastest run whose quality is at most `goal`.

    Each ladder lists settings in order of rising effort. It is climbed until it reaches the goal,
    or is already slower than the best so far.
    """
    best: Run | None = None
    for ladder in ladders:
        for name, work in ladder.items():
            run = measure(name, work, quality)
            if best and run.seconds > best.seconds:
                break
            if run.quality is not None and run.quality <= goal:
                best = run
                break
    if best is None:
        raise RuntimeError(f"no setting reached {goal}; the last was {run}")
    return best
