"""Measures what compare.py does not: memory, growth, small files, and the commands other than `run`.

    python budgets.py DIR --product PATH [--csv-log-cleaner PATH] [NAME ...]

DIR holds the `orders` and `xml` workloads, and needs 10 GB to spare. Loads have two threads, but for the timing of matching. Needs GNU time.
"""

import argparse
import gzip
import json
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from peers import run_polars
from workloads import COUNTRIES, ORDERS, WORKLOADS

Argument = str | Path


@dataclass(frozen=True)
class Bench:
    folder: Path
    product: Path
    cleaner: Path | None

    @property
    def scratch(self) -> Path:
        return self.folder / "budgets"

    @property
    def orders(self) -> Path:
        return self.folder / "orders/in/data0000.csv"

    @property
    def rules(self) -> Path:
        return self.folder / "orders/rules.yaml"

    def write(self, name: str, text: str) -> Path:
        (self.scratch / name).write_text(text)
        return self.scratch / name

    def measure(self, label: str, *command: Argument, runs: int = 1, stdin: Path | None = None) -> float:
        """Prints and returns the median seconds, with the peak memory."""
        seconds, peak = [], self.scratch / "peak"
        for _ in range(runs):
            shutil.rmtree(self.scratch / "out", ignore_errors=True)
            with open(stdin or "/dev/null", "rb") as source, open(self.scratch / "stdout", "wb") as sink:
                start = time.perf_counter()
                timed = ["time", "-q", "-f", "%M", "-o", peak, *command]
                code = subprocess.run(
                    timed, stdin=source, stdout=sink, stderr=subprocess.DEVNULL, check=False
                ).returncode
                seconds.append(time.perf_counter() - start)
        median = statistics.median(seconds)
        print(f"{label:48} {median:7.3f} s {int(peak.read_text()) / 1024:5.0f} MiB  exit {code}", flush=True)
        return median

    def load(self, label: str, source: Path, rules: Path | None, *flags: str, runs: int = 1) -> float:
        command = [self.product, "run", source, "--out", self.scratch / "out", "--quiet", *flags]
        command += [] if "--threads=1" in flags else ["--threads=2"]
        return self.measure(label, *map(str, command + (["--rules", rules] if rules else [])), runs=runs)


def repeated(path: Path, opening: bytes, body: bytes, times: int, closing: bytes = b"") -> Path:
    with open(path, "wb") as out:
        out.writelines([opening, *[body] * times, closing])
    return path


def growth(bench: Bench) -> None:
    header, body = bench.orders.read_bytes().split(b"\n", 1)
    invalid = bench.write("invalid.yaml", bench.rules.read_text().replace("email, type: string", "email, type: int"))
    for times in (1, 10):
        source = repeated(bench.scratch / "orders.csv", header + b"\n", body, times)
        for suffix in ("csv", "parquet"):
            bench.load(f"orders x{times} to {suffix}", source, bench.rules, "--format", suffix)
            bench.load(f"orders x{times} to {suffix}, a column invalid", source, invalid, "--format", suffix)
    bench.measure("inspect, orders x10", bench.product, "inspect", source, runs=5)


def streams(bench: Bench) -> None:
    """Each input holds over 2 GB of text."""
    header, body = bench.orders.read_bytes().split(b"\n", 1)
    xml = b"".join((bench.folder / "xml/in/data.xml").read_bytes().splitlines(keepends=True)[2:-1])
    objects = pl.read_csv(bench.orders, n_rows=500_000, infer_schema=False).write_json().encode()[1:-1]
    inputs = {
        "gzip": (gzip.compress(header + b"\n"), gzip.compress(body, 1), 8, b""),
        "XML": (b"<orders>", xml, 13, b"</orders>"),
        "JSON array": (b"[", objects + b",", 18, objects + b"]"),
    }
    for name, parts in inputs.items():
        source = repeated(bench.scratch / "stream", *parts)
        bench.load(f"2 GB of {name}", source, bench.rules)
        bench.measure(f"inspect, 2 GB of {name}", bench.product, "inspect", source, runs=5)
    bomb = repeated(bench.scratch / "stream", b"", gzip.compress(b"\n" * (64 << 20)), 160)
    bench.load("refusing a gzip of 10 GiB", bomb, bench.rules)


def small(bench: Bench) -> None:
    with open(bench.orders) as lines:
        three_rows = "".join(next(lines) for _ in range(4))
    bench.load("three rows", bench.write("three.csv", three_rows), bench.rules, runs=21)

    sets = "".join(f"  s{n}: {{table: data, match: {{headers: [key{n}]}}}}\n" for n in range(10_000))
    rules = bench.write("many.yaml", f"{bench.rules.read_text()}rule_sets:\n{sets}")
    (bench.scratch / "many").mkdir()
    for n in range(5000):
        bench.write(f"many/{n}.csv", three_rows.replace("\n", f",key{n}\n"))
    one = bench.load("10,000 rule sets, one file", bench.scratch / "many/0.csv", rules, "--threads=1", runs=3)
    many = bench.load("10,000 rule sets, 5,000 files", bench.scratch / "many", rules, "--threads=1", runs=3)
    print(f"  so {(many - one) / 5000 * 1000:.3f} ms a file")


def commands(bench: Bench) -> None:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        run_polars(WORKLOADS["orders"], bench.orders.parent, bench.scratch / "polars.csv")
        seconds.append(time.perf_counter() - start)
        (bench.scratch / "polars.csv").unlink()
    print(f"{'Polars, the plain job':48} {statistics.median(seconds):7.3f} s")
    steps = "name: {steps: [{case: upper}]}, email: {steps: [{extract: '@.*'}]}, amount: {steps: [{multiply: 100}]}"
    rules = bench.write("steps.yaml", f"{bench.rules.read_text()}rule_sets: {{s: {{table: data, map: {{{steps}}}}}}}")
    bench.load("steps on three columns", bench.orders, rules, runs=3)
    bench.load("no rules", bench.orders, None, runs=3)
    bench.measure("cat", bench.product, "cat", bench.orders, runs=3)

    extras: dict[str, dict[str, object]] = {"enum": {"legal_vals": COUNTRIES}, "date": {"format": "%Y-%m-%d"}}
    columns = [{"name": name, "column_type": kind.title()} | extras.get(kind, {}) for name, kind in ORDERS.items()]
    flags: list[Argument] = [
        "-j",
        bench.write("schema.json", json.dumps({"columns": columns})),
        "-l",
        bench.scratch / "log",
    ]
    bench.measure("clean", bench.product, "clean", *flags, stdin=bench.orders, runs=3)
    if bench.cleaner:
        bench.measure("csv_log_cleaner", bench.cleaner, *flags, stdin=bench.orders)


SUITES: dict[str, Callable[[Bench], None]] = {
    "growth": growth,
    "streams": streams,
    "small": small,
    "commands": commands,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--product", type=Path, required=True)
    parser.add_argument("--csv-log-cleaner", type=Path)
    args = parser.parse_intermixed_args()
    for suite in args.names or SUITES:
        bench = Bench(args.dir.resolve(), args.product, args.csv_log_cleaner)
        shutil.rmtree(bench.scratch, ignore_errors=True)
        bench.scratch.mkdir()
        SUITES[suite](bench)
        shutil.rmtree(bench.scratch)
