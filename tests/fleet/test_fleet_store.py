"""S3 fails, and objects are not what they were."""

import itertools
import json
import os
import subprocess
from pathlib import Path

import pytest
from processes import finish
from proxy import ERRORS, Proxy
from servers import eventually
from trial import Trial, comparable, orders


def test_the_real_store_and_queue_conform(fleet: Trial) -> None:
    command = ["cargo", "test", "--locked", "--test", "conformance", "--", "--ignored"]
    root, environment = Path(__file__).parents[2], os.environ | fleet.environment
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True, check=False)
    assert "2 passed; 0 failed" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("fault", "methods", "period"),
    [
        ("500", "GET HEAD PUT POST DELETE", 7),
        ("503", "GET HEAD PUT POST DELETE", 7),
        ("409", "PUT", 5),
        ("cut", "GET", 5),
        ("stall", "GET", 45),
        ("lose", "PUT POST DELETE", 4),
    ],
)
def test_some_requests_fail(fleet: Trial, proxy: Proxy, fault: str, methods: str, period: int) -> None:
    counter = itertools.count(1)
    proxy.choose = lambda method, _: fault if method in methods and next(counter) % period == 0 else None
    fleet.upload()
    fleet.worker()
    fleet.dispatcher("--silence", "4")
    finish(fleet.submit("--wait"))
    fleet.assert_exact()
    assert proxy.faults[fault] > 0


@pytest.mark.parametrize("fault", ["cut", "stall"])
def test_the_body_of_an_upload_breaks_off_and_is_read_on(fleet: Trial, proxy: Proxy, fault: str) -> None:
    proxy.choose = lambda method, path: fault if "/in/a.csv" in path and proxy.faults[fault] < 2 else None
    fleet.upload()
    fleet.call("run", fleet.inputs, "--rules", "rules.yaml", "--out", fleet.out)
    assert comparable(fleet.minio.files(fleet.out)) == fleet.run_alone()
    assert proxy.faults[fault] == 2


def test_large_chunks_are_copied_by_the_store_though_every_answer_to_a_write_is_lost_once(
    fleet: Trial, proxy: Proxy
) -> None:
    seen: set[str] = set()

    def choose(method: str, path: str) -> str | None:
        is_new = method in ("PUT", "POST") and "upload" in path and path not in seen
        seen.add(path if is_new else "")
        return "lose" if is_new else None

    proxy.choose = choose
    fleet.upload({"a.csv": orders(11_000, padding=1000).replace(b"01/02", b"21/02")})
    fleet.environment["TROMMEL_S3_TIMEOUT"] = "30"
    worker = fleet.worker()
    fleet.dispatcher("--silence", "4")
    finish(fleet.submit("--wait", chunk_size="9MiB"))
    fleet.assert_exact()
    assert proxy.faults["lose"] >= 10 and worker.metric("trommel_store_requests_total", "copy") == 2


def test_an_outage_holds_nothing(fleet: Trial, proxy: Proxy) -> None:
    fleet.upload({"a.csv": orders(3)})
    dispatcher = fleet.start()
    proxy.choose = lambda _, path: "503" if "/in/a.csv" in path else None
    waiting = fleet.submit("--wait")
    eventually(lambda: dispatcher.metric("trommel_requeued_jobs_total", "returned") >= 3)
    proxy.choose = lambda *_: None
    assert "S3 answered 503 SlowDown" in finish(waiting)[1]
    fleet.assert_exact()


@pytest.mark.parametrize(("refused", "status"), [("/out/", "403"), ("/scratch/", "403"), ("/out/", "400")])
def test_a_store_that_refuses_a_write_fails_the_load(fleet: Trial, proxy: Proxy, refused: str, status: str) -> None:
    proxy.choose = lambda method, path: status if method == "PUT" and refused in path else None
    fleet.upload()
    fleet.start()
    assert f"S3 answered {status} {ERRORS[status]}" in finish(fleet.submit("--wait"), status=1)[1]
    fleet.assert_swept()
    assert fleet.minio.names(fleet.out) == []


def test_a_policy_may_allow_what_is_below_a_prefix_and_not_its_own_name(fleet: Trial, proxy: Proxy) -> None:
    proxy.choose = lambda method, path: "403" if method == "HEAD" and path.endswith("/in") else None
    fleet.upload()
    fleet.start()
    finish(fleet.submit("--wait"))
    assert proxy.faults["403"] > 0
    fleet.assert_exact()


@pytest.mark.parametrize("command", ["dispatcher", "worker"])
def test_a_store_that_ignores_write_conditions_is_refused(fleet: Trial, proxy: Proxy, command: str) -> None:
    proxy.choose = lambda method, _: "unconditional" if method == "PUT" else None
    assert "ignores `If-None-Match: *`" in fleet.call(command, "--listen", "127.0.0.1:0", status=1)[1]
    assert fleet.minio.names(fleet.state) == []


@pytest.mark.parametrize("change", ["replaced", "deleted"])
def test_an_input_that_changes_mid_load_adds_no_rows(fleet: Trial, change: str) -> None:
    fleet.upload()
    fleet.start()
    fleet.arm("job.started@chunk-0-2-")
    waiting = fleet.submit("--wait")
    worker = fleet.reached()
    if change == "replaced":
        fleet.minio.put(f"{fleet.inputs}/a.csv", orders(300).replace(b"like", b"LIKE"))
    else:
        fleet.minio.delete(f"{fleet.inputs}/a.csv")
    fleet.release(worker)
    assert ("it changed" if change == "replaced" else "NoSuchKey") in finish(waiting, status=3)[1]
    assert [dataset["status"] for dataset in fleet.report()["datasets"]] == ["held", "ok", "ok"]
    (fleet.folder / "in" / "a.csv").unlink()
    alone, files = fleet.run_alone(), fleet.minio.files(fleet.out)
    assert all(files[name] == alone[name] for name in ["orders.csv", "rejects.jsonl", "losses.jsonl"])


def test_over_a_thousand_objects_and_odd_ones(fleet: Trial) -> None:
    odd = {"empty.csv": b"", "a b+c%20&é/?#<.csv": orders(2), ".hidden/x.csv": b"x", "sub/~$lock.csv": b"x"}
    fleet.upload({f"{number}.csv": orders(1 + number % 3) for number in range(1005)} | odd)
    fleet.minio.put(f"{fleet.inputs}/folder/", b"")
    fleet.minio.put(f"{fleet.inputs}-other/a.csv", orders(1))
    fleet.worker()
    fleet.dispatcher("--silence", "30")
    finish(fleet.submit("--wait", chunk_size="64MiB"), status=3)
    fleet.assert_exact(status=3)
    assert len(fleet.report()["datasets"]) == 1007


@pytest.mark.parametrize(
    "flags", [["--format", "jsonl"], ["--format", "parquet"], ["--part-size", "3000"], ["--strict"]]
)
def test_other_outputs_are_those_of_run(fleet: Trial, flags: list[str]) -> None:
    status = 3 if "--strict" in flags else 0
    fleet.upload()
    fleet.start(workers=2)
    finish(fleet.submit("--wait", *flags), status)
    fleet.assert_exact("--chunk-size", "2000", *flags, status=status)


def test_run_reads_and_writes_s3(fleet: Trial) -> None:
    fleet.upload()
    alone, rules = fleet.run_alone(), ["--rules", "rules.yaml"]
    fleet.call("run", "in", *rules, "--out", fleet.out, "--part-size", "3000")
    assert "already holds a load" in fleet.call("run", "in", *rules, "--out", fleet.out, status=2)[1]
    fleet.minio.put(f"{fleet.out}/mine.txt", b"kept")
    fleet.call("run", fleet.inputs, *rules, "--out", fleet.out, "--overwrite", "--chunk-size", "2000")
    assert comparable(fleet.minio.files(fleet.out)) == alone | {"mine.txt": b"kept"}

    fleet.call("run", f"{fleet.inputs}/b.csv", "in/c.csv", *rules, "--out", "local")
    assert json.loads((fleet.folder / "local" / "report.json").read_text())["tables"]["orders"]["rows"] == 8
    assert "no object or prefix" in fleet.call("run", f"{fleet.root}/none", *rules, "--out", "none", status=2)[1]


def test_run_never_reads_its_own_output_from_s3(fleet: Trial) -> None:
    fleet.upload()
    for _ in range(2):
        fleet.call("run", fleet.inputs, "--rules", "rules.yaml", "--out", f"{fleet.inputs}/clean/", "--overwrite")
    assert comparable(fleet.minio.files(f"{fleet.inputs}/clean")) == fleet.run_alone()
