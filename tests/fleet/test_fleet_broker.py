"""The broker fails, and messages are not what they should be."""

import json
import time

import pika
import pytest
from processes import finish
from servers import eventually
from trial import Trial, orders


@pytest.mark.parametrize("wipe", [False, True], ids=["restarted", "wiped"])
def test_the_broker_is_killed_with_jobs_queued_and_one_running(fleet: Trial, wipe: bool) -> None:
    fleet.upload({"a.csv": orders(1000)})
    dispatcher = fleet.start()
    fleet.arm("job.worked@chunk-0-3-")
    waiting = fleet.submit("--wait")
    worker = fleet.reached()
    # RabbitMQ takes up to half a second to save a new queue, and cannot recover one that it had not saved.
    time.sleep(2)
    fleet.rabbit.kill(wipe)
    try:
        fleet.release(worker)
        eventually(lambda: not dispatcher.is_ready() and not worker.is_ready())
    finally:
        fleet.rabbit.start()
    finish(waiting)
    fleet.assert_exact()
    eventually(lambda: dispatcher.is_ready() and worker.is_ready())
    assert not wipe or dispatcher.metric("trommel_requeued_jobs_total", "lost") > 0


def test_messages_are_repeated_reordered_malformed_and_of_unknown_versions(fleet: Trial) -> None:
    fleet.upload({f"{name}.csv": orders(200) for name in "abc"})
    dispatcher = fleet.start(workers=0)
    finish(fleet.submit())
    with pika.BlockingConnection(pika.URLParameters(fleet.rabbit.url)) as connection:
        channel = connection.channel()
        channel.confirm_delivery()
        real = [eventually(lambda: channel.basic_get(f"{fleet.queue}.jobs", auto_ack=True)[2]) for _ in range(3)]
        task = json.loads(real[0])
        unusable = [b"", b"\xff{", b"[]", json.dumps(task | {"version": 2}).encode()]
        unusable.append(json.dumps(task | {"body": task["body"] | {"load": "../load"}}).encode())
        strays = [
            {"load": "unknown"},
            *({"work": {"job": {"open": {"uploads": {"start": 0, "end": end}}}}} for end in (0, 2, 9)),
        ]
        strays.append({"work": "reduce"})
        stray = [json.dumps(task | {"body": task["body"] | change}).encode() for change in strays]
        for message in unusable + stray + real[::-1] * 2:
            channel.basic_publish("", f"{fleet.queue}.jobs", message)
            channel.basic_publish(f"{fleet.queue}.hints", "", message)
    worker = fleet.worker()
    fleet.assert_exact()
    for server in [worker, dispatcher]:
        dropped = [event["error"] for event in server.events("dropped a message")]
        assert len(dropped) == len(unusable) and "version 2" in dropped[3]
    eventually(lambda: dispatcher.metric("trommel_dead_letters") == len(unusable))


def test_a_job_outlasts_the_brokers_default_consumer_timeout(fleet: Trial) -> None:
    fleet.upload()
    dispatcher = fleet.start()
    fleet.arm("job.started@chunk")
    finish(fleet.submit())
    worker = fleet.reached()
    with pika.BlockingConnection(pika.URLParameters(fleet.rabbit.url)) as connection:
        # A consumer that started later, on a queue with the default, shows that the time is up.
        watcher, channel, control = connection.channel(), connection.channel(), f"{fleet.queue}.control"
        channel.queue_declare(control, durable=True, arguments={"x-queue-type": "quorum"})
        channel.basic_publish("", control, b"")
        channel.basic_consume(control, lambda *_: None)
        with pytest.raises(pika.exceptions.ChannelClosedByBroker, match="timed out"):
            eventually(lambda: connection.process_data_events(0.1))
        time.sleep(1)
        assert watcher.queue_declare(f"{fleet.queue}.jobs", passive=True).method.consumer_count == 1
    fleet.release(worker)
    fleet.assert_exact()
    assert worker.events("cannot take jobs") == []
    assert dispatcher.metric("trommel_requeued_jobs_total", "died") == 0


def test_amqps_needs_a_trusted_certificate(fleet: Trial, amqps_url: str) -> None:
    fleet.upload()
    doubter = fleet.begin("worker", "--amqp-url", amqps_url)
    assert doubter.stderr and "certificate" in next(line for line in doubter.stderr if "cannot take jobs" in line)
    fleet.environment |= {"TROMMEL_AMQP_URL": amqps_url, "SSL_CERT_FILE": str(fleet.rabbit.folder / "ca.pem")}
    fleet.start()
    finish(fleet.submit("--wait"))
    fleet.assert_exact()


def test_a_small_load_overtakes_a_huge_one(fleet: Trial) -> None:
    fleet.upload({"a.csv": orders(3000)})
    fleet.minio.put(f"{fleet.root}/small.csv", orders(3))
    fleet.start()
    fleet.arm("job.started@chunk")
    finish(fleet.submit(chunk_size="500"))
    worker = fleet.reached()
    fleet.call(
        "submit", f"{fleet.root}/small.csv", "--rules", "rules.yaml", "--out", f"{fleet.root}/small", "--id", "small"
    )
    eventually(lambda: fleet.status("small")["jobs_left"])
    assert fleet.status("load")["jobs_left"] > 100
    fleet.release(worker)
    eventually(lambda: any(job["job"] == "reduce" for job in worker.events("did a job")))
    loads = [job["load"] for job in worker.events("did a job")]
    assert loads.count("small") == 2 and "small" not in loads[30:]
