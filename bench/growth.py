"""Loads each input at two sizes, the larger ten times the smaller, and prints how time and memory grow.

    python growth.py DIR --product PATH [NAME ...]

Time is CPU time, the least of two runs. Needs GNU time.
"""

import argparse
import gzip
import io
import json
import resource
import shutil
import subprocess
import tarfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import fastavro
import polars as pl

RULES = "limits: {hold_above: 1}\ntables: {t: {columns: [{name: id, type: int}, {name: note, type: string}]}}\n"
HEADER = b"id,note\n"
ROW, OBJECT = b"123456,a parcel that came late\n", b'{"id": 123456, "note": "a parcel that came late"}'


@dataclass(frozen=True)
class Case:
    make: Callable[[int], bytes]
    count: int
    rules: Callable[[int], str] | None = lambda _: RULES
    flags: tuple[str, ...] = ()


def zipped(members: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def tarred(content: bytes) -> bytes:
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo("a.csv")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return out.getvalue()


def frame(rows: int) -> pl.DataFrame:
    return pl.select(id=pl.int_range(rows)).with_columns(note="parcel " + pl.col("id").cast(pl.String))


def parquet(rows: int) -> bytes:
    frame(rows).write_parquet(out := io.BytesIO())
    return out.getvalue()


def avro(rows: int) -> bytes:
    fields = [{"name": "id", "type": "long"}, {"name": "note", "type": "string"}]
    fastavro.writer(
        out := io.BytesIO(), {"type": "record", "name": "t", "fields": fields}, frame(rows).iter_rows(named=True)
    )
    return out.getvalue()


def text(rows: int) -> bytes:
    return frame(rows).write_csv().encode()


def rule_sets(count: int) -> str:
    return (
        RULES + "rule_sets:\n" + "".join(f"  s{n}: {{table: t, match: {{headers: [key{n}]}}}}\n" for n in range(count))
    )


def rule_sets_by_path(count: int) -> str:
    return (
        RULES + "rule_sets:\n" + "".join(f"  s{n}: {{table: t, match: {{path: 'a/p{n}/*'}}}}\n" for n in range(count))
    )


CASES = {
    "csv": Case(text, 2_000_000),
    "csv_to_parquet": Case(text, 4_000_000, flags=("--format=parquet",)),
    "utf16": Case(lambda n: text(n).decode().encode("utf-16"), 1_000_000),
    "fixed_width": Case(lambda n: b"id     note\n" + ROW.replace(b",", b" ") * n, 1_000_000, flags=("--widths=7,30",)),
    "gzip": Case(lambda n: gzip.compress(text(n), 1), 2_000_000),
    "zip": Case(lambda n: zipped({"a.csv": text(n)}), 2_000_000),
    "tar": Case(lambda n: tarred(text(n)), 2_000_000),
    "jsonl": Case(lambda n: (OBJECT + b"\n") * n, 1_000_000),
    "json": Case(lambda n: b'{"rows": [' + (OBJECT + b",\n") * n + OBJECT + b"]}", 300_000),
    "xml": Case(lambda n: b"<a>" + b"<b><id>123456</id><note>a late parcel</note></b>\n" * n + b"</a>", 300_000),
    "avro": Case(avro, 500_000),
    "parquet": Case(parquet, 2_000_000),
    "every_line_opens_a_quote": Case(lambda n: HEADER + ROW * 100 + b'1,"open\n' * n, 200_000),
    "one_open_quote": Case(lambda n: HEADER + ROW * 100 + b'1,"open\n' + ROW * n, 1_000_000),
    "quotes_reopen": Case(lambda n: HEADER + ROW * 100 + b'a","b\n' * n + b'1,"', 200_000),
    "rows_inside_cells": Case(lambda n: HEADER + ROW * 100 + (b'1,"' + ROW * 2_000 + b'"\n') * n, 300),
    "repairs_cascade": Case(lambda n: HEADER + ROW * 100 + b'1,"\n' * n, 200_000, flags=("--chunk-size=8KiB",)),
    "growing_cell": Case(lambda n: HEADER + ROW * 100 + (b'1,"' + ROW * n + b'"\n') * 10, 50_000),
    "ragged": Case(lambda n: HEADER + ROW * 100 + (b'1,5" disk,x\n' + b"1\n" * 99) * n, 5_000),
    "new_keys": Case(lambda n: b"".join(b'{"id": 1, "note": "a", "k%d": 1}\n' % key for key in range(n)), 1_600),
    "keyed_lists": Case(lambda n: json.dumps({f"k{key}": [{"id": 1}] * 9 for key in range(n)}).encode(), 500, None),
    "members": Case(lambda n: zipped({f"{name}.csv": HEADER + ROW for name in range(n)}), 5_000),
    "unlike_members": Case(lambda n: zipped({f"{name}.csv": b"id,k%d\n1,2\n" % name for name in range(n)}), 500, None),
    "rule_sets": Case(lambda n: zipped({f"{k}": b"id,note,key%d\n1,a,b\n" % k for k in range(n)}), 1_000, rule_sets),
    "rule_sets_by_path": Case(lambda n: zipped({f"p{k}/a": HEADER + ROW for k in range(n)}), 1_000, rule_sets_by_path),
}


def children_cpu_seconds() -> float:
    """`time` gives only hundredths, which is too coarse for the smaller size."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(case: Case, count: int, folder: Path, product: Path) -> tuple[float, float, int]:
    """CPU seconds, peak MiB, and the exit status."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "a").write_bytes(case.make(count))
    command = ["time", "-q", "-f", "%M", "-o", "used", str(product), "run", "a", "--out=out", "--threads=2"]
    if case.rules:
        (folder / "rules.yaml").write_text(case.rules(count))
        command.append("--rules=rules.yaml")
    runs = []
    for _ in range(3):
        shutil.rmtree(folder / "out", ignore_errors=True)
        before = children_cpu_seconds()
        code = subprocess.run([*command, *case.flags], cwd=folder, capture_output=True, check=False).returncode
        runs.append((children_cpu_seconds() - before, int((folder / "used").read_text()) / 1024, code))
    shutil.rmtree(folder)
    return min(runs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--product", type=Path, required=True)
    args = parser.parse_intermixed_args()
    for name in args.names or CASES:
        case = CASES[name]
        (small, small_peak, _), (large, large_peak, code) = (
            measure(case, case.count * times, args.dir / "growth", args.product.resolve()) for times in (1, 10)
        )
        times = f"{small:6.3f} s -> {large:6.3f} s ({large / small:4.1f}x)"
        print(f"{name:26} {times}  {small_peak:4.0f} -> {large_peak:4.0f} MiB  exit {code}", flush=True)
