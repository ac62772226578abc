"""Processes are killed and frozen. A load still ends with the bytes of `trommel run`, or fails with no report."""

import os
import random
import re
import signal
import time
from pathlib import Path

import pytest
from processes import finish
from servers import eventually, free_port
from test_feeds import FEED_POINTS
from trial import Trial, orders

JOB_POINTS = ["received", "started", "worked", "written", "recorded", "announced"]
WORKER_POINTS = [
    *(f"job.{point}@chunk" for point in JOB_POINTS),
    "job.acknowledged",
    "job.written@open",
    "job.started@reduce",
    "job.recorded@reduce",
    *(f"reduce.{point}" for point in ["merged", "decided", "file-published", "sealed", "reported"]),
]
DISPATCHER_POINTS = [
    "submit.claimed",
    "submit.ordered",
    "dispatch.queueing@chunk",
    "dispatch.queued@chunk",
    "dispatch.queued@reduce",
    "dispatch.ended",
    "dispatch.noted",
    "dispatch.released",
    "sweep.starting",
]


def test_every_crash_point_in_the_code_is_in_a_test() -> None:
    root = Path(__file__).parents[2]
    sources = "".join(path.read_text() for crate in ["dispatcher", "worker"] for path in (root / crate).rglob("*.rs"))
    tested = {point.split("@")[0] for point in WORKER_POINTS + DISPATCHER_POINTS}
    tests = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
    tested |= {*FEED_POINTS, *re.findall(r'fleet\.arm\("([a-z.-]+)', tests)}
    assert set(re.findall(r'crash_point\("([^"]+)"', sources)) == tested


@pytest.mark.parametrize("point", WORKER_POINTS)
def test_a_worker_is_killed(fleet: Trial, point: str) -> None:
    fleet.upload()
    fleet.start(workers=2)
    fleet.arm(point)
    waiting = fleet.submit("--wait")
    fleet.crash()
    finish(waiting)
    fleet.assert_exact()


@pytest.mark.parametrize("point", ["job.worked@scout", "job.written@chunk"])
def test_a_worker_is_killed_in_a_scouted_load(fleet: Trial, point: str) -> None:
    fleet.upload({"a.csv": orders(300, telling_row=300)})
    fleet.start(workers=2)
    fleet.arm(point)
    waiting = fleet.submit("--wait")
    server = fleet.reached()
    assert not [name for name in fleet.minio.names(f"{fleet.state}/work/load/jobs") if "scout" in name]
    server.kill()
    fleet.release(server)
    finish(waiting)
    fleet.assert_exact()


@pytest.mark.parametrize("point", DISPATCHER_POINTS)
def test_the_dispatcher_is_killed(fleet: Trial, point: str) -> None:
    fleet.upload()
    fleet.start()
    fleet.arm(point)
    first = fleet.submit()
    fleet.crash()
    first.wait()
    fleet.dispatcher()
    if point == "submit.claimed":
        finish(fleet.submit())
    fleet.assert_exact()


def test_a_claim_that_no_load_followed_lapses(fleet: Trial) -> None:
    fleet.upload()
    fleet.start()
    fleet.arm("submit.claimed")
    abandoned = fleet.submit(load="abandoned")
    fleet.crash()
    finish(abandoned, status=1)
    fleet.dispatcher()
    eventually(lambda: fleet.submit().wait() == 0)
    fleet.assert_exact()


def test_submitting_again_restores_a_claim_that_lapsed_before_its_order(fleet: Trial) -> None:
    fleet.upload()
    fleet.dispatcher()
    fleet.arm("submit.ordered")
    broken_off = fleet.submit()
    fleet.crash()
    finish(broken_off, status=1)
    (claim,) = fleet.minio.names(f"{fleet.state}/open")
    fleet.minio.delete(f"{fleet.state}/open/{claim}")
    second = fleet.dispatcher()
    finish(fleet.submit())
    second.kill()
    fleet.start()
    fleet.assert_exact()


@pytest.mark.parametrize("seed", range(3))
def test_processes_are_killed_at_random(fleet: Trial, seed: int) -> None:
    chance = random.Random(seed)
    fleet.upload({"a.csv": orders(3000)})
    dispatcher, workers = fleet.dispatcher(), [fleet.worker(), fleet.worker()]
    finish(fleet.submit())
    # Two workers only, since a third could be one job's third.
    for victim in chance.sample(["dispatcher"] * 3 + ["worker"] * 2, 5):
        time.sleep(chance.uniform(0, 0.3))
        if victim == "worker":
            workers.pop(chance.randrange(2)).kill()
            workers.append(fleet.worker())
        else:
            dispatcher.kill()
            dispatcher = fleet.dispatcher()
    fleet.assert_exact()


@pytest.mark.parametrize("point", ["job.worked@chunk", "reduce.merged", "reduce.decided", "reduce.sealed"])
def test_a_frozen_worker_wakes_after_the_clean_up(fleet: Trial, point: str) -> None:
    """At the reducer's points, this is also two reducers."""
    fleet.upload()
    fleet.start(workers=2)
    fleet.arm(point)
    finish(fleet.submit())
    sleeper = fleet.reached()
    jobs = sleeper.metric("trommel_job_seconds_count")
    sleeper.signal(signal.SIGSTOP)
    fleet.assert_exact()
    before = fleet.minio.files(fleet.out)
    fleet.release(sleeper)
    sleeper.signal(signal.SIGCONT)
    eventually(lambda: sleeper.metric("trommel_job_seconds_count") > jobs)
    fleet.assert_swept()
    assert fleet.minio.files(fleet.out) == before


def test_two_reducers_run_at_once(fleet: Trial) -> None:
    fleet.upload()
    fleet.start(workers=2)
    fleet.arm("reduce.merged")
    finish(fleet.submit())
    first = fleet.reached()
    fleet.arm("reduce.decided")
    first.signal(signal.SIGSTOP)
    os.waitpid(first.process.pid, os.WUNTRACED)
    fleet.release(first)
    second = fleet.reached()
    first.signal(signal.SIGCONT)
    fleet.release(second)
    fleet.assert_exact()
    assert first is not second and all(worker.events("merged a load's results") for worker in [first, second])


def test_two_dispatchers_share_a_load(fleet: Trial) -> None:
    fleet.upload({"a.csv": orders(1500)})
    dispatchers = [fleet.dispatcher(), other := fleet.dispatcher(port=free_port())]
    for client in [fleet.submit(), fleet.submit("--url", other.url)]:
        assert finish(client)[0] == "load\n"
    eventually(lambda: all(dispatcher.metric("trommel_open_loads") == 1 for dispatcher in dispatchers))
    workers = [fleet.worker(), fleet.worker()]
    fleet.assert_exact()
    assert sum(worker.metric("trommel_job_seconds_count", "dropped") for worker in workers) > 0


def test_a_cancel_just_before_the_commit_wins(fleet: Trial) -> None:
    fleet.upload()
    fleet.start()
    fleet.arm("reduce.merged")
    waiting = fleet.submit("--wait")
    reducer = fleet.reached()
    jobs = reducer.metric("trommel_job_seconds_count", "reduce")
    assert "cancelled" in fleet.call("cancel", "load")[0]
    fleet.release(reducer)
    assert "load was cancelled" in finish(waiting, status=1)[1]
    eventually(lambda: reducer.metric("trommel_job_seconds_count", "reduce") > jobs)
    fleet.assert_swept()
    assert fleet.minio.names(fleet.out) == []


def test_a_cancel_just_after_the_commit_is_refused(fleet: Trial) -> None:
    fleet.upload()
    fleet.start()
    fleet.arm("reduce.decided")
    finish(fleet.submit())
    reducer = fleet.reached()
    assert "too late" in fleet.call("cancel", "load", status=2)[1]
    fleet.release(reducer)
    fleet.assert_exact()


def test_a_cancel_outlives_its_dispatcher(fleet: Trial) -> None:
    fleet.upload()
    fleet.start(workers=0)
    finish(fleet.submit())
    fleet.arm("cancel.decided")
    fleet.begin("cancel", "load")
    fleet.crash()
    fleet.start()
    assert fleet.ended()["state"] == "cancelled"
    fleet.assert_swept()


def poison(fleet: Trial, point: str) -> None:
    for _ in range(3):
        fleet.arm(point)
        fleet.worker()
        fleet.crash()


def test_a_chunk_that_always_kills_its_worker_holds_only_its_dataset(fleet: Trial) -> None:
    fleet.upload()
    fleet.start(workers=0)
    finish(fleet.submit())
    poison(fleet, "job.started@chunk-0-0-")
    fleet.arm("dispatch.given-up")
    fleet.crash()
    fleet.start()
    assert fleet.ended()["held"] == 1
    held, *others = fleet.report()["datasets"]
    assert "killed a worker 3 times" in held["problems"][0]["message"]
    (fleet.folder / "in" / "a.csv").unlink()
    alone = fleet.run_alone()
    assert (others, fleet.minio.get(f"{fleet.out}/orders.csv")) == (
        alone["report.json"]["datasets"],
        alone["orders.csv"],
    )


def test_a_batch_that_kills_its_worker_is_taken_apart_to_find_the_upload(fleet: Trial) -> None:
    fleet.upload({name: orders(3) for name in ["a.csv", "b.csv", "c.csv"]})
    dispatcher = fleet.start(workers=0)
    waiting = fleet.submit("--wait")
    poison(fleet, "job.started@open-0-3")
    poison(fleet, "job.started@open-1-2")
    fleet.worker()
    finish(waiting, status=3)
    assert [dataset["status"] for dataset in fleet.report()["datasets"]] == ["ok", "held", "ok"]
    eventually(lambda: dispatcher.metric("trommel_dead_letters") == 2)
    fleet.call("retry", "load", "--wait")
    assert [dataset["source"] for dataset in fleet.report(f"{fleet.out}-retry1")["datasets"]] == ["b.csv"]
    eventually(lambda: dispatcher.metric("trommel_dead_letters") == 0)


@pytest.mark.parametrize("point", ["job.started@reduce", "reduce.decided"])
def test_a_reducer_that_always_dies_fails_the_load(fleet: Trial, point: str) -> None:
    fleet.upload()
    fleet.start(workers=0)
    waiting = fleet.submit("--wait")
    poison(fleet, point)
    fleet.arm("dispatch.failed")
    fleet.crash()
    fleet.start()
    assert "the reduce job killed its worker 3 times" in finish(waiting, status=1)[1]
    fleet.assert_swept()
    assert fleet.minio.names(fleet.out) == []


def test_sigterm_lets_a_worker_finish_its_job(fleet: Trial) -> None:
    fleet.upload()
    fleet.start()
    fleet.arm("job.started@chunk")
    finish(fleet.submit())
    worker = fleet.reached()
    worker.signal(signal.SIGTERM)
    eventually(lambda: not worker.is_ready())
    jobs = len(worker.events("did a job"))
    fleet.release(worker)
    assert worker.process.wait(60) == 0 and len(worker.events("did a job")) == jobs + 1
    fleet.worker()
    fleet.assert_exact()


def test_a_job_given_back_at_sigterm_is_no_death(fleet: Trial) -> None:
    fleet.upload()
    dispatcher = fleet.dispatcher("--silence", "4")
    finish(fleet.submit())
    for _ in range(3):
        fleet.arm("job.started@open-0-1")
        worker = fleet.worker("--grace", "0.1")
        assert fleet.reached() is worker
        worker.signal(signal.SIGTERM)
        assert worker.process.wait(60) == 0
        fleet.release(worker)
    fleet.worker()
    fleet.assert_exact()
    assert dispatcher.metric("trommel_requeued_jobs_total", "returned") == 3
