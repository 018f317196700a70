"""Times simmatch and its peers in turn on the same data. Start it with `experiments/speed/run`."""

from __future__ import annotations

import argparse
from pathlib import Path

import interfaces
import nonlinear
import report
import subspace

JOBS = {
    "sm": subspace.network_rows,
    "pca": subspace.pca_rows,
    "sparse": nonlinear.sparse_rows,
    "dictionary": nonlinear.dictionary_rows,
    "kmeans": nonlinear.kmeans_rows,
    "ica": nonlinear.ica_rows,
    "threads": interfaces.thread_rows,
    "interfaces": interfaces.interface_rows,
}


def main() -> None:
    """Run the chosen jobs and write their results."""
    parser = argparse.ArgumentParser(prog="experiments/speed/run", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small cases only")
    parser.add_argument("--only", choices=JOBS, action="append", help="run just this job")
    parser.add_argument("--out", type=Path, help="write to OUT/speed [results, or scratch]")
    options = parser.parse_args()
    cited = not (options.quick or options.only or options.out)
    folder = (options.out or report.ROOT / ("results" if cited else "scratch")).resolve() / "speed"

    print(report.hardware(), flush=True)
    rows = []
    for job in options.only or JOBS:
        for row in JOBS[job](options.quick):
            print(row.job, *report.cells(row), sep=" | ", flush=True)
            rows.append(row)
    report.publish(rows, interfaces.delays(options.quick), folder, cited)
    print(f"wrote {folder}")


if __name__ == "__main__":
    main()
