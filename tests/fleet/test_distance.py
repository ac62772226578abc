"""A store that is far away is asked for little, and for several things at once."""

import io
import itertools
import random
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from processes import finish
from proxy import Proxy
from trial import RULES, Trial, comparable, orders


class Gathering:
    """Answers none of the wanted requests until so many are waiting. The limit only keeps a broken test from hanging."""

    def __init__(self, count: int, is_wanted: Callable[[str, str], bool], after: int = 0) -> None:
        self.count, self.is_wanted, self.numbers = count, is_wanted, itertools.count(1 - after)
        self.barrier = threading.Barrier(count, timeout=20)
        self.has_met = False

    def __call__(self, method: str, path: str) -> None:
        if self.is_wanted(method, path) and 0 < next(self.numbers) <= self.count:
            self.barrier.wait()
            self.has_met = True


def load(fleet: Trial, *flags: str) -> None:
    fleet.environment["TROMMEL_S3_TIMEOUT"] = "30"
    fleet.call("run", fleet.inputs, "--rules", "rules.yaml", "--out", fleet.out, "--threads", "1", *flags)
    assert comparable(fleet.minio.files(fleet.out)) == fleet.run_alone(*flags)


def bytes_fetched_by_a_worker(fleet: Trial, chunk_size: str) -> float:
    """The table leaves out the notes, so nearly all of them are the upload's."""
    (fleet.folder / "rules.yaml").write_text(RULES.replace(", {name: note, type: string}", ""))
    fleet.environment["TROMMEL_S3_TIMEOUT"] = "30"
    worker = fleet.worker()
    fleet.dispatcher("--silence", "30")
    finish(fleet.submit("--wait", chunk_size=chunk_size))
    fleet.assert_exact()
    return worker.metric("trommel_store_read_bytes_total")


def is_of_an_upload(method: str, path: str) -> bool:
    return method == "GET" and "/in/" in path


def is_of_a_chunks_log(method: str, path: str) -> bool:
    return method == "GET" and "/scratch/chunk-" in path and "/table-" not in path


def large() -> dict[str, bytes]:
    return {"a.csv": orders(16_000, padding=1000).replace(b"01/02", b"21/02")}


def test_a_large_upload_comes_over_several_connections(fleet: Trial, proxy: Proxy) -> None:
    fleet.upload(large())
    proxy.choose = gathering = Gathering(4, is_of_an_upload, after=3)
    load(fleet)
    assert gathering.has_met


def test_a_large_table_goes_over_several_connections(fleet: Trial, proxy: Proxy) -> None:
    fleet.upload(large())
    proxy.choose = gathering = Gathering(4, lambda method, path: method == "PUT" and "/table-0" in path)
    load(fleet)
    assert gathering.has_met


def test_the_places_of_many_files_are_checked_together(fleet: Trial, proxy: Proxy) -> None:
    fleet.upload({"a.csv": orders(1000, padding=100)})
    proxy.choose = gathering = Gathering(8, lambda method, path: method == "HEAD" and "/out/" in path, after=1)
    load(fleet, "--part-size", "16KiB")
    assert gathering.has_met


def test_pieces_that_break_off_leave_no_gap(fleet: Trial, proxy: Proxy) -> None:
    fleet.upload(large())
    numbers = itertools.count()
    proxy.choose = lambda method, path: "cut" if is_of_an_upload(method, path) and next(numbers) % 4 == 3 else None
    load(fleet)
    assert proxy.faults["cut"] >= 2


@pytest.mark.parametrize("command", ["run", "infer"])
def test_small_uploads_are_fetched_together(fleet: Trial, proxy: Proxy, command: str) -> None:
    fleet.upload({f"{number}.csv": orders(1 + number) for number in range(40)})
    proxy.choose = gathering = Gathering(16, is_of_an_upload)
    if command == "run":
        load(fleet)
    else:
        assert fleet.call("infer", fleet.inputs) == fleet.call("infer", "in")
    assert gathering.has_met


def test_requests_that_fail_together_are_each_made_again(fleet: Trial, proxy: Proxy) -> None:
    fleet.upload({f"{number}.csv": orders(1 + number) for number in range(40)})
    tries: dict[str, Iterator[int]] = defaultdict(itertools.count)
    proxy.choose = lambda method, path: "500" if is_of_an_upload(method, path) and next(tries[path]) < 5 else None
    load(fleet)
    assert proxy.faults["500"] == 200


@pytest.mark.parametrize("command", ["run", "infer"])
def test_an_outage_while_inferring_is_no_fault_of_the_file(fleet: Trial, proxy: Proxy, command: str) -> None:
    fleet.upload({"a.csv": orders(3), "b.csv": b"other,columns\n1,2\n"})
    numbers = itertools.count()
    proxy.choose = lambda _, path: "500" if "/in/b.csv" in path and next(numbers) < 6 else None
    rules, errors = fleet.call(command, fleet.inputs, *(["--out", fleet.out] if command == "run" else []), status=1)
    assert "b.csv: S3 answered 500" in errors
    assert not rules and not fleet.minio.names(fleet.out)


def test_an_ignored_upload_is_not_fetched(fleet: Trial, proxy: Proxy) -> None:
    rules = fleet.folder / "rules.yaml"
    rules.write_text(rules.read_text() + "ignore: ['*.pdf']\n")
    fleet.upload({"a.csv": orders(3), "b.pdf": b"%PDF"})
    proxy.choose = lambda _, path: "403" if "/b.pdf" in path else None
    load(fleet)
    assert not proxy.faults


def test_chunks_fetch_little_beyond_their_ends_and_their_logs_come_together(fleet: Trial, proxy: Proxy) -> None:
    fleet.upload(upload := large())
    proxy.choose = gathering = Gathering(4, is_of_a_chunks_log)
    assert bytes_fetched_by_a_worker(fleet, "5MiB") < 1.4 * len(upload["a.csv"])
    assert gathering.has_met


def test_parquet_with_sparks_timestamps_is_fetched_once(fleet: Trial) -> None:
    """Such a column is read twice, but not its neighbours."""
    chance, ids = random.Random(1), range(10_000)
    days = [datetime(2025, 1, 2)] * len(ids)
    table = pa.table({"id": ids, "day": days, "note": [chance.randbytes(600).hex() for _ in ids]})
    options = {"use_deprecated_int96_timestamps": True, "compression": "none"}
    pq.write_table(table, content := io.BytesIO(), row_group_size=1_000, **options)
    fleet.upload({"a.parquet": content.getvalue()})
    assert bytes_fetched_by_a_worker(fleet, "64MiB") < 1.5 * len(content.getvalue())


@pytest.mark.parametrize("rows_a_group", [2_000, 20_000])
def test_parquet_is_not_fetched_page_by_page(fleet: Trial, proxy: Proxy, rows_a_group: int) -> None:
    """The larger row group is more than is kept at hand."""
    chance, ids = random.Random(1), range(20_000)
    table = pa.table({"id": ids, "day": ["2025-01-02"] * len(ids), "note": [chance.randbytes(600).hex() for _ in ids]})
    options = {"data_page_size": 4096, "write_batch_size": 8, "compression": "none"}
    pq.write_table(table, content := io.BytesIO(), row_group_size=rows_a_group, **options)
    fleet.upload({"a.parquet": content.getvalue()})
    paths: list[str] = []
    proxy.choose = lambda _, path: paths.append(path)
    load(fleet)
    assert 0 < sum("/in/a.parquet" in path for path in paths) < 40
    assert fleet.minio.get(f"{fleet.out}/orders.csv").decode().splitlines()[1:] == [
        "{id},{day},{note},a.parquet".format(**row) for row in table.to_pylist()
    ]
