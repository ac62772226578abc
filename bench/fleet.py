"""Measures the fleet on one MinIO and one RabbitMQ, which it starts from PATH.

    python fleet.py DIR --product PATH [--runs 5] [speed|shapes|distant|shares|scale|latency|feeds ...]

DIR holds the `formats` and the `shapes`, as workloads.py writes them. `shapes` runs only if
named, and needs 5 GB in TMPDIR for each run. Linux only: CPU time and memory are read from /proc.
"""

import argparse
import json
import os
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

import polars as pl
from peers import polars_scan, polars_write
from relay import Relay
from workloads import SHAPES, WORKLOADS, Workload

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests" / "fleet"))
from processes import Fleet, finish
from servers import BUCKET, Minio, Rabbit, key

INPUTS = f"s3://{BUCKET}/inputs"
DISTANT_WORKLOADS = ["orders", "small_files", "jsonl", "gzip", "parquet"]


@dataclass
class Bench:
    product: str
    workload: Path
    minio: Minio
    rabbit: Rabbit
    runs: int

    @property
    def upload(self) -> Path:
        return next((self.workload / "in").iterdir())

    @contextmanager
    def fleet(self, *threads: int) -> Iterator[Fleet]:
        """A dispatcher, and a worker for each number of threads."""
        with tempfile.TemporaryDirectory() as folder:
            fleet = Fleet(self.product, self.minio, self.rabbit, Path(folder))
            with closing(fleet):
                fleet.dispatcher("--allow", f"s3://{BUCKET}")
                for count in threads:
                    fleet.worker("--threads", str(count))
                yield fleet

    def load(self, fleet: Fleet, source: str, *flags: str) -> tuple[float, str]:
        """The seconds from starting `submit --wait` to its exit, and the output's prefix. It waits for the sweep."""
        out, rules = f"{fleet.root}/out-{len(fleet.clients)}", str(self.workload / "rules.yaml")
        start = time.perf_counter()
        finish(fleet.begin("submit", source, "--rules", rules, "--out", out, "--wait", *flags), seconds=3600)
        seconds = time.perf_counter() - start
        work = {"Bucket": BUCKET, "Prefix": key(f"{fleet.state}/work/"), "MaxKeys": 1}
        while self.minio.client.list_objects_v2(**work)["KeyCount"]:
            time.sleep(0.2)
        return seconds, out

    def sample(self, size: int) -> bytes:
        """About so many bytes of `orders`, in whole lines."""
        with self.upload.open("rb") as file:
            return file.read(size).rsplit(b"\n", 1)[0] + b"\n"

    def check(self, out: str) -> None:
        written = pl.read_parquet(self.minio.get(f"{out}/data.parquet"))
        assert written.equals(pl.read_parquet(self.workload / "expected.parquet")), "the table has wrong values"

    def discard(self, out: str) -> None:
        for name in self.minio.names(out):
            self.minio.delete(f"{out}/{name}")


def cpu_seconds(*pids: int) -> float:
    fields = [Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split() for pid in pids]
    return sum(int(stat[11]) + int(stat[12]) for stat in fields) / os.sysconf("SC_CLK_TCK")


def fleet_cpu_seconds(fleet: Fleet) -> float:
    clients = resource.getrusage(resource.RUSAGE_CHILDREN)
    return cpu_seconds(*(server.process.pid for server in fleet.servers)) + clients.ru_utime + clients.ru_stime


def run_polars(minio: Minio, w: Workload, source: str, target: str) -> None:
    options = {name.lower(): value for name, value in minio.environment.items() if "METADATA" not in name}
    options["aws_allow_http"] = "true"
    if w.encoding == "utf-8":
        frame = polars_scan(w, source, options)
    else:
        frame = polars_scan(w, minio.get(source).decode(w.encoding).encode())
    polars_write(w, frame, target, options)


def speed(bench: Bench) -> None:
    """Runs alternate, and medians count. Polars is timed inside this process, with no start-up."""
    expected = pl.read_parquet(bench.workload / "expected.parquet")
    store = bench.minio.process.pid
    for suffix in ["csv", "parquet"]:
        with bench.fleet(2) as one, bench.fleet(1, 1) as two:
            figures: dict[str, list[tuple[float, float, float]]] = {}
            for run in range(bench.runs):
                out = f"{one.root}/polars"
                start, cpu, served = time.perf_counter(), time.process_time(), cpu_seconds(store)
                run_polars(bench.minio, WORKLOADS["orders"], f"{INPUTS}/orders.csv", f"{out}/data.{suffix}")
                spent = (time.perf_counter() - start, time.process_time() - cpu, cpu_seconds(store) - served)
                figures.setdefault("Polars", []).append(spent)
                bench.discard(out)
                fleets = [("one worker of two threads", one), ("two workers of one thread", two)]
                # MinIO is slower for whichever comes second.
                for name, fleet in reversed(fleets) if run % 2 else fleets:
                    cpu, served = fleet_cpu_seconds(fleet), cpu_seconds(store)
                    seconds, out = bench.load(fleet, f"{INPUTS}/orders.csv", "--format", suffix)
                    spent = (seconds, fleet_cpu_seconds(fleet) - cpu, cpu_seconds(store) - served)
                    figures.setdefault(name, []).append(spent)
                    if run == 0:
                        table = bench.minio.get(f"{out}/data.{suffix}")
                        read = pl.read_csv(table, schema=expected.schema) if suffix == "csv" else pl.read_parquet(table)
                        assert read.equals(expected), "the table has wrong values"
                    bench.discard(out)
            for name, runs in figures.items():
                wall, own, minio = (statistics.median(column) for column in zip(*runs, strict=True))
                spread = f"{min(runs)[0]:.2f} to {max(runs)[0]:.2f}"
                print(f"to {suffix:8}{name:27}{wall:.2f} s ({spread}), {own:.2f} CPU s, MinIO {minio:.2f} CPU s")
            peaks = (f"{worker.peak_mebibytes():.0f}" for worker in one.servers[1:] + two.servers[1:])
            print(f"to {suffix:8}the workers' peaks: {', '.join(peaks)} MiB")


def shapes(bench: Bench) -> None:
    """Each shape to each format, by one worker of two threads and by Polars. The Parquet table's values are checked."""
    for name, w in SHAPES.items():
        # MinIO frees what is deleted only later, so each shape has one of its own.
        with tempfile.TemporaryDirectory() as folder, closing(Minio(Path(folder))) as minio:
            shape, line = replace(bench, workload=bench.workload.parent / name, minio=minio), f"{name:13}"
            source = f"{INPUTS}/{shape.upload.name}"
            minio.put(source, shape.upload.read_bytes())
            with shape.fleet(2) as fleet:
                for suffix in ["csv", "parquet", "jsonl"]:
                    runs = [beside_polars(shape, fleet, w, source, suffix) for _ in range(bench.runs)]
                    ours, peers = (statistics.median(times) for times in zip(*runs, strict=True))
                    line += f"  {suffix} {ours:.3f} s, Polars {peers:.3f} s, lead {peers / ours:.2f}x"
            print(line, flush=True)


def beside_polars(bench: Bench, fleet: Fleet, w: Workload, source: str, suffix: str) -> tuple[float, float]:
    start = time.perf_counter()
    run_polars(bench.minio, w, source, f"{fleet.root}/polars/data.{suffix}")
    peers = time.perf_counter() - start
    bench.discard(f"{fleet.root}/polars")
    ours, out = bench.load(fleet, source, "--format", suffix)
    if suffix == "parquet":
        bench.check(out)
    bench.discard(out)
    return ours, peers


def distant(bench: Bench) -> None:
    """From S3 to S3 through the relay: Polars, `run`, and the fleet. The values of our Parquet tables are checked."""
    for name, suffix in [("orders", "csv")] + [(name, "parquet") for name in DISTANT_WORKLOADS]:
        with (
            tempfile.TemporaryDirectory() as folder,
            closing(Minio(Path(folder))) as minio,
            closing(Relay(minio.port)) as relay,
        ):
            minio.environment["AWS_ENDPOINT_URL"] = relay.url
            far = replace(bench, workload=bench.workload.parent / name, minio=minio)
            minio.put_all(INPUTS, {path.name: path.read_bytes() for path in (far.workload / "in").iterdir()})
            with far.fleet(2) as one, far.fleet(1, 1, 1, 1) as four:
                runs = [from_afar(far, WORKLOADS[name], suffix, one, four) for _ in range(bench.runs)]
        polars, alone, by_one, by_four = (statistics.median(times) for times in zip(*runs, strict=True))
        line = f"Polars {polars:.2f} s, run {alone:.2f} s, one worker {by_one:.2f} s, four workers {by_four:.2f} s"
        print(f"{name:12}to {suffix:8}{line}", flush=True)


def from_afar(bench: Bench, w: Workload, suffix: str, *fleets: Fleet) -> list[float]:
    out, start = f"{fleets[0].root}/alone", time.perf_counter()
    run_polars(bench.minio, w, f"{INPUTS}/*", f"{out}/data.{suffix}")
    peers = time.perf_counter() - start
    bench.discard(out)
    start = time.perf_counter()
    fleets[0].call("run", INPUTS, "--rules", str(bench.workload / "rules.yaml"), "--out", out, "--format", suffix)
    loads = [(time.perf_counter() - start, out)] + [bench.load(fleet, INPUTS, "--format", suffix) for fleet in fleets]
    for _, out in loads:
        if suffix == "parquet":
            bench.check(out)
        bench.discard(out)
    return [peers] + [seconds for seconds, _ in loads]


def shares(bench: Bench) -> None:
    """Who reads what, and how long the steps take that only one worker can do, on `orders` four times over."""
    header, body = bench.upload.read_bytes().split(b"\n", 1)
    upload = header + b"\n" + 4 * body
    bench.minio.put(f"{INPUTS}/large.csv", upload)
    with bench.fleet(1, 1) as fleet:
        dispatcher, *workers = fleet.servers
        seconds, out = bench.load(fleet, f"{INPUTS}/large.csv")
        report = json.loads(bench.minio.get(f"{out}/report.json"))
        table, logs = report["tables"]["data"]["files"][0]["bytes"], sum(file["bytes"] for file in report["files"])
        print(f"{len(upload) / 1e6:.0f} MB in {seconds:.2f} s, to a table of {table / 1e6:.0f} MB")
        print(f"and logs of {logs / 1e6:.0f} MB")
        downloaded, cleaned = "trommel_store_read_bytes_total", "trommel_input_bytes_total"
        print(f"the dispatcher downloaded {dispatcher.metric(downloaded) / len(upload):.4%} of the upload's size")
        others = sum(worker.metric(downloaded) - worker.metric(cleaned) for worker in workers)
        print(f"the workers downloaded {others / table:.2%} of the table's size besides the upload")
        for worker in workers:
            share = worker.metric(cleaned) / len(upload)
            print(f"a worker read {share:.1%} of the upload, and peaked at {worker.peak_mebibytes():.0f} MiB")
        for kind in ["open", "chunk", "reduce"]:
            jobs = [job for worker in workers for job in worker.events("did a job") if job["job"].startswith(kind)]
            print(f"{len(jobs)} {kind} jobs took {sum(job['seconds'] for job in jobs):.2f} s in all")
        reduced = max(job["seconds"] for worker in workers for job in worker.events("merged a load's results"))
        print(f"of the reduce job, {reduced:.2f} s came before the files were joined")
        bench.discard(out)
    bench.minio.delete(f"{INPUTS}/large.csv")


def scale(bench: Bench) -> None:
    def measure(name: str, count: int, source: str, *flags: str) -> None:
        with bench.fleet(1, 1) as fleet:
            seconds, out = bench.load(fleet, source, *flags)
            requests = sum(server.metric("trommel_store_requests_total") for server in fleet.servers)
            report = json.loads(bench.minio.get(f"{out}/report.json"))
            assert abs(max(report["timing"]["chunks"], len(report["datasets"])) - count) <= 1
            each = f"{1000 * seconds / count:.1f} ms and {requests / count:.1f} requests each"
            peaks = ", ".join(f"{server.peak_mebibytes():.0f}" for server in fleet.servers)
            print(f"{count:6} {name}: {seconds:6.1f} s, {requests:6.0f} requests; {each}; peaks {peaks} MiB")

    small = bench.sample(4096)
    for count in [1_000, 3_000, 10_000]:
        names = [f"{INPUTS}/files-{count}/{number:05}.csv" for number in range(count)]
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(bench.minio.put, names, [small] * count))
        measure("files", count, f"{INPUTS}/files-{count}")
    for count in [1_000, 3_000, 10_000]:
        bench.minio.put(f"{INPUTS}/chunks.csv", bench.sample(count * 4096))
        measure("chunks", count, f"{INPUTS}/chunks.csv", "--chunk-size", "4096")


def latency(bench: Bench) -> None:
    bench.minio.put(f"{INPUTS}/small.csv", bench.sample(4096))
    with bench.fleet(2) as fleet:
        times = [bench.load(fleet, f"{INPUTS}/small.csv")[0] for _ in range(4 * bench.runs)]
    print(f"a small file: median {statistics.median(times):.3f} s, first {times[0]:.3f} s, slowest {max(times):.3f} s")


def feeds(bench: Bench) -> None:
    """What a watched prefix costs a dispatcher: when all of it is old, and when all of it is new and is loaded."""

    def status(fleet: Fleet) -> dict[str, Any]:
        time.sleep(0.2)
        return json.loads(fleet.call("feeds", "--json")[0])[0]

    def passes(fleet: Fleet) -> float:
        """The median seconds that a listing takes."""
        starts = {""}
        while len(starts) < bench.runs + 2:
            starts.add(status(fleet)["listed"] or "")
        times = sorted(datetime.fromisoformat(start).timestamp() for start in starts - {""})
        return statistics.median(later - earlier for earlier, later in pairwise(times)) - poll

    poll, (header, row) = 1, bench.sample(4096).split(b"\n")[:2]
    for count in [1_000, 100_000]:
        watch, rest = f"{INPUTS}/feed-{count}", row.split(b",", 1)[1]
        texts = {
            f"partner-{n % 50:02}/orders-export-{n:06}.csv": b"%b\n%d,%b\n" % (header, n, rest) for n in range(count)
        }
        bench.minio.put_all(watch, texts)
        for name, own in [("old", {"existing": "skip"}), ("new", {"schedule": "* * * * * *"})]:
            with bench.fleet(2) as fleet:
                feed = {
                    "watch": watch,
                    "rules": str(bench.workload / "rules.yaml"),
                    "out": f"{fleet.root}/out",
                    "poll": poll,
                }
                (fleet.folder / "feeds.yaml").write_text(json.dumps({"feeds": {"bench": feed | own}}))
                flags, peaks = ["--allow", f"s3://{BUCKET}", "--feeds", str(fleet.folder / "feeds.yaml")], []
                dispatcher, rows = fleet.servers[0], count if name == "new" else 0
                for _ in range(2):
                    dispatcher.kill()
                    dispatcher = fleet.dispatcher(*flags)
                    while sum(load["counts"]["rows"] for load in status(fleet)["loads"]) < rows:
                        time.sleep(1)
                    seconds = passes(fleet)
                    peaks.append(dispatcher.peak_mebibytes())
                print(
                    f"{count:6} {name}: a pass takes {seconds:.2f} s; peak {peaks[0]:.0f} MiB, restarted {peaks[1]:.0f} MiB"
                )


MEASURES: dict[str, Callable[[Bench], None]] = {
    it.__name__: it for it in [speed, shapes, distant, shares, scale, latency, feeds]
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--product", required=True, type=Path)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_intermixed_args()
    with (
        tempfile.TemporaryDirectory() as store,
        tempfile.TemporaryDirectory() as broker,
        closing(Minio(Path(store))) as minio,
        closing(Rabbit(Path(broker))) as rabbit,
    ):
        bench = Bench(str(args.product.resolve()), args.dir.resolve() / "orders", minio, rabbit, args.runs)
        minio.put(f"{INPUTS}/orders.csv", bench.upload.read_bytes())
        for name in args.names or [name for name in MEASURES if name != "shapes"]:
            MEASURES[name](bench)
