"""Times `clean`, `cat` and `infer` on the inputs that workloads.py wrote, each beside Polars doing the like.

    python commands.py DIR --product PATH [--runs 3] [NAME ...]

Polars casts each column for `clean`, reads and writes text for `cat`, and infers types from every row for `infer`.
It is timed inside this process. Runs alternate, and the median counts.
"""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import polars as pl
from peers import run_polars, utf8
from workloads import COUNTRIES, WALL_CLOCK, WITH_OFFSET, WORKLOADS, Workload, named

Job = Callable[[], object]


def schema(w: Workload) -> str:
    formats = {"date": w.date_format, "timestamp": WITH_OFFSET, "local": WALL_CLOCK}

    def column(name: str, kind: str) -> dict[str, object]:
        if kind in formats:
            return {"name": name, "column_type": "Date", "format": formats[kind]}
        if kind == "enum":
            return {"name": name, "column_type": "Enum", "legal_vals": COUNTRIES}
        return {"name": name, "column_type": kind.title() if kind in ("int", "float", "bool") else "String"}

    return json.dumps({"columns": [column(*declared) for declared in w.columns.items()]})


def jobs(w: Workload, folder: Path, product: Path) -> dict[str, tuple[Job, Job]]:
    """For each command, the product's job and the peer's."""
    source, out = next((folder / "in").iterdir()), folder / "out.csv"
    (folder / "schema.json").write_text(schema(w))

    def ours(*arguments: str | Path) -> Job:
        def run() -> None:
            with open(out, "wb") as sink:
                subprocess.run([product, *arguments], stdout=sink, stderr=subprocess.DEVNULL, check=True)

        return run

    def scan(rows: int | None) -> pl.LazyFrame:
        return pl.scan_csv(utf8(w, source.parent), infer_schema_length=rows, quote_char=None if w.has_strays else '"')

    flags = ["--encoding", w.encoding] if w.encoding == "windows-1252" else []
    both = {
        "cat": (ours("cat", source, *flags), lambda: scan(0).sink_csv(out)),
        "infer": (ours("infer", source, *flags), lambda: scan(None).collect_schema()),
    }
    # `clean` reads only UTF-8, keeps every column, and has no type for money.
    columns = {name: "string" if kind == "money" else kind for name, kind in w.columns.items()}
    whole = replace(w, columns=columns, chosen=(), has_lineage=False)
    clean = ours("clean", "-j", folder / "schema.json", "-l", folder / "log.json", "-i", source)
    return {"clean": (clean, lambda: run_polars(whole, source.parent, out)), **both} if w.encoding == "utf-8" else both


def seconds(job: Job, out: Path) -> float:
    start = time.perf_counter()
    job()
    taken = time.perf_counter() - start
    out.unlink(missing_ok=True)
    return taken


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path)
    parser.add_argument("names", nargs="*", default=["shapes"])
    parser.add_argument("--product", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_intermixed_args()
    for name in named(args.names):
        folder, line = args.dir.resolve() / name, f"{name:13}"
        for command, pair in jobs(WORKLOADS[name], folder, args.product).items():
            runs = [[seconds(job, folder / "out.csv") for job in pair] for _ in range(args.runs)]
            product, peer = (statistics.median(times) for times in zip(*runs, strict=True))
            line += f"  {command} {product:.3f}s, Polars {peer:.3f}s, lead {peer / product:5.2f}x"
        print(line, flush=True)
