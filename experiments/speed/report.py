"""The files of `results/speed`, and the tables of `docs/performance.md`."""

from __future__ import annotations

import csv
import io
import json
import os
import platform
import re
import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_info

from timing import Row, Run

ROOT = Path(__file__).parents[2]
PACKAGES = ["simmatch", "numpy", "scipy", "scikit-learn", "spams-bin", "faiss-cpu"]
Table = list[list[str]]


def write(path: Path, text: str) -> None:
    """Replace a file in one step."""
    draft = path.with_name(f".{path.name}.partial")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


def hardware() -> dict[str, Any]:
    """Return the processor, and the versions and BLAS kernels of the peers."""
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    names = re.findall(r"model name\s*: (.*)", text)
    kernels = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    return {
        "processor": names[0] if names else platform.machine(),
        "vectors": [flag for flag in ["avx2", "avx512f"] if flag in text.split()],
        "cores": os.cpu_count(),
        "system": platform.system(),
        "packages": {name: version(name) for name in PACKAGES},
        "blas": {
            Path(pool["filepath"]).parent.name: f"{pool['version']}, {pool.get('architecture')}"
            for pool in kernels
        },
    }


def verdict(row: Row) -> str:
    """Say whether the row met its target."""
    if row.target is None:
        return ""
    return "met" if row.good and row.ratio >= row.target else "missed"


def number(value: float | None) -> str:
    """Return three significant digits, or nothing."""
    return "" if value is None else f"{float(f'{value:.3g}'):g}"


def cells(row: Row) -> list[str]:
    """Return one line of a job's table."""

    def both(own: float | None, other: float | None) -> str:
        return " / ".join(number(value) for value in (own, other) if value is not None)

    def whole(run: Run) -> float | None:
        return None if run.megabytes is None else round(run.megabytes)

    own, other = row.own, row.reference
    return [
        row.case,
        both(1e3 * own.seconds, 1e3 * other.seconds),
        both(whole(own), whole(other)),
        both(own.quality, other.quality),
        other.name,
        number(row.ratio),
        f"{number(row.target)} {verdict(row)}".strip(),
    ]


def by_job(rows: list[Row]) -> dict[str, list[Row]]:
    """Group the rows, keeping their order."""
    return {job: [row for row in rows if row.job == job] for job in (row.job for row in rows)}


def markdown(rows: list[Row], delays: Table) -> str:
    """Return one table for each job, then the delays."""
    heading = ["Case", "ms", "MB", "Quality", "Reference", "Ratio", "Target"]
    tables = {job: [heading, *map(cells, own)] for job, own in by_job(rows).items()}
    text = ""
    for title, table in {**tables, "Delay of one sample": delays}.items():
        filled = [column for column in zip(*table, strict=True) if any(column[1:])]
        top, *body = ["| " + " | ".join(line) + " |\n" for line in zip(*filled, strict=True)]
        text += f"### {title}\n\n{top}{'|---' * len(filled)}|\n{''.join(body)}\n"
    return text.replace(" missed |", " **missed** |")


def latex(rows: list[Row]) -> str:
    """Return each job's range of ratios as a tabular for booktabs."""
    lines = []
    for job, own in by_job(rows).items():
        ratios, verdicts = [row.ratio for row in own], [verdict(row) for row in own]
        met = f"{verdicts.count('met')} of {len(verdicts) - verdicts.count('')}"
        lines.append(f"{job} & {number(min(ratios))} & {number(max(ratios))} & {met} \\\\\n")
    top = "Job & Least ratio & Greatest & Targets met \\\\\n"
    body = f"\\toprule\n{top}\\midrule\n{''.join(lines)}\\bottomrule\n"
    return f"\\begin{{tabular}}{{lrrr}}\n{body}\\end{{tabular}}\n"


def as_csv(table: list[list[Any]]) -> str:
    """Return the table as CSV."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(table)
    return text.getvalue()


def draw(rows: list[Row], folder: Path) -> None:
    """Draw the ratios in the style of the other figures."""
    points: list[list[Any]] = [["method", "metric", "case", "q25", "median", "q75"]]
    panels = ""
    for job, own in by_job(rows).items():
        series: dict[str, list[float | None]] = {
            "Measured": [row.ratio for row in own],
            "Target": [row.target for row in own],
        }
        for name, values in series.items():
            shown = [(at, number(value)) for at, value in enumerate(values) if value]
            points += [[name, job, at, value, value, value] for at, value in shown]
        most = max(max(row.ratio, row.target or 0) for row in own)
        panels += f"""[[panel]]
            title = "{job}"
            metric = "{job}"
            across = 2
            height = {0.07 + 0.017 * len(own)}
            points = true
            x.categories = {json.dumps([row.case for row in own])}
            y = {{ label = "Times as fast", range = [0, {1.08 * most}] }}
        """
    write(folder / "data.csv", as_csv(points))
    with tempfile.TemporaryDirectory() as temporary:
        figure = Path(temporary) / "speed.toml"
        figure.write_text(panels, encoding="utf-8")
        command = ["cargo", "run", "--quiet", "-p", "simmatch-experiments", "--", "draw"]
        subprocess.run([*command, figure, "--out", folder.parent], check=True, cwd=ROOT)


def publish(rows: list[Row], delays: Table, folder: Path, cited: bool) -> None:
    """Write every file. Only a whole, cited run changes the manual."""
    folder.mkdir(parents=True, exist_ok=True)
    sides = [f"{side}_{field}" for side in ("simmatch", "reference") for field in Run._fields]
    table: list[list[Any]] = [["job", "case", *sides, "ratio", "target", "verdict"]]
    for row in rows:
        values = [*row.own, *row.reference, row.ratio, row.target]
        texts = [value if isinstance(value, str) else number(value) for value in values]
        table.append([row.job, row.case, *texts, verdict(row)])
    write(folder / "table.csv", as_csv(table))
    write(folder / "delays.csv", as_csv(delays))
    write(folder / "table.tex", latex(rows))
    write(folder / "hardware.json", json.dumps(hardware(), indent=2) + "\n")
    draw(rows, folder)
    if cited:
        page, mark = ROOT / "docs" / "performance.md", "<!-- generated tables -->\n\n"
        before, _, after = page.read_text(encoding="utf-8").split(mark)
        write(page, before + mark + markdown(rows, delays) + mark + after)
