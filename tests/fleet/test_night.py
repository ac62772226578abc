"""A night as an operator meets it: the files, the loads, the alerts and the dashboard."""

import gzip
import json
import re
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from feed import Feed, Receiver, clean, daily
from servers import BUCKET, ROOT, eventually, free_port, key
from trial import PRIVATE, RULES, Trial, orders
from watcher import Prometheus

PARTNERS = ["clean", "dirty", "drifted", "repeating", "corrupt", "missing"]
RULE_SETS = "".join(f"  {name}: {{table: orders, match: {{path: '{name}/*'}}}}\n" for name in PARTNERS)
ZONE = ZoneInfo("America/St_Johns")


def confine(fleet: Trial) -> None:
    """Leaves the fleet only what the manual's bucket policy allows."""
    manual = (ROOT / "docs/operations.md").read_text()
    (policy,) = [text for text in re.findall(r"```json\n(.*?)```", manual, re.DOTALL) if "Statement" in text]
    for theirs, ours in {"incoming": fleet.inputs, "clean": fleet.out, "state": fleet.state}.items():
        policy = policy.replace(f"acme/{theirs}", f"acme/{key(ours)}")
    policy = json.dumps(json.loads(policy.replace(":::acme", f":::{BUCKET}")))
    role = {"RoleArn": "arn:aws:iam::000000000000:role/trommel", "RoleSessionName": "trommel", "Policy": policy}
    keys = fleet.minio.connect("sts").assume_role(**role)["Credentials"]
    fleet.environment |= {
        "AWS_ACCESS_KEY_ID": keys["AccessKeyId"],
        "AWS_SECRET_ACCESS_KEY": keys["SecretAccessKey"],
        "AWS_SESSION_TOKEN": keys["SessionToken"],
    }


def expect(feed: Feed, deadline: datetime) -> None:
    feed.configure(expect={name: {"files": f"{name}/*", "by": daily(deadline)} for name in PARTNERS})


def assert_firing(prometheus: Prometheus, alerts: set[tuple[str, ...]]) -> None:
    with suppress(TimeoutError):
        eventually(lambda: prometheus.alerts() == alerts)
    assert prometheus.alerts() == alerts


def assert_the_dashboard_shows(prometheus: Prometheus) -> None:
    dashboard = json.loads((ROOT / "helm/files/dashboard.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    assert len(queries) > 20
    for query in queries:
        query = re.sub(r"\$(namespace|feed)", ".*", query).replace("$__rate_interval", "5m")
        # Nothing was queued again.
        eventually(lambda query=query: prometheus.query(query) or "requeued" in query)
    for variable in dashboard["templating"]["list"][1:]:
        assert prometheus.query(re.findall(r"label_values\((\w+),", variable["query"])[0])


def test_a_night(fleet: Trial, needs: Callable[[str], None]) -> None:
    needs("prometheus")
    confine(fleet)
    (fleet.folder / "rules.yaml").write_text(f"{RULES}rule_sets:\n{RULE_SETS}")
    feed = Feed(fleet, timezone=ZONE.key, chunk_size="2KiB")
    expect(feed, datetime.now(ZONE) + timedelta(hours=3))
    fleet.environment["TROMMEL_SILENCE"] = "10"
    other_port, worker = free_port(), fleet.worker()
    dispatchers = [f"http://127.0.0.1:{port}" for port in [fleet.port, other_port]]
    with (
        closing(Receiver()) as receiver,
        closing(Prometheus(fleet.folder, {"dispatcher": dispatchers, "worker": [worker.url]})) as prometheus,
    ):
        feed.announce_to(receiver.url)
        dispatcher = fleet.dispatcher()
        feed.put({"drifted/1.csv": clean(1), "repeating/1.csv": clean(2), "clean/1.csv.part": clean(0)})
        feed.settled(2)
        eventually(lambda: prometheus.query("trommel_loads_total == 2"))
        assert prometheus.alerts() == set()

        # It dies with one load half done, and another decided but not yet ordered.
        fleet.arm("job.started@chunk-0-1")
        feed.put({"dirty/1.csv": orders(300)})
        fleet.reached()
        dispatcher.kill()
        fleet.release(worker)
        fleet.arm("feed.decided")
        feed.put({"clean/1.csv": clean(3), "drifted/2.csv": clean(4, "id,day,note,extra")})
        fleet.dispatcher()
        fleet.crash()
        feed.put({"repeating/2.csv": clean(2), "corrupt/1.csv.gz": gzip.compress(orders(300))[:-40]})
        expect(feed, datetime.now(ZONE) + timedelta(seconds=1))
        fleet.dispatcher()
        fleet.dispatcher(port=other_port)

        loads = {item: load for load in feed.settled(7) for item in feed.datasets(load).items()}
        assert set(loads) == {
            *((name, "ok") for name in ["drifted/1.csv", "repeating/1.csv", "clean/1.csv", "drifted/2.csv"]),
            ("dirty/1.csv", "warn"),
            ("repeating/2.csv", "held"),
            ("corrupt/1.csv.gz", "held"),
        }
        assert len(feed.ids()) == 4 + 300 - 300 // 41
        assert {name.split("/")[0] for name in fleet.minio.names(fleet.out)} == {load["id"] for load in loads.values()}
        alerts = {
            ("TrommelColumnLoss", "id", feed.name, "orders"),
            ("TrommelHeaderDrift", feed.name, "drifted"),
            ("TrommelDatasetHeld", "duplicate", feed.name),
            ("TrommelDatasetHeld", "unfit", feed.name),
            ("TrommelFileLate", feed.name, "missing"),
        }
        assert_firing(prometheus, alerts)
        assert_the_dashboard_shows(prometheus)
        eventually(lambda: {it["data"]["id"] for it in receiver.heard} == {load["id"] for load in loads.values()})
        assert PRIVATE not in json.dumps([receiver.heard, prometheus.query("{__name__=~'trommel_.*'}")])

        # In the morning.
        feed.put({"missing/1.csv": clean(5), "corrupt/1.csv.gz": gzip.compress(clean(6))})
        for load in [("dirty/1.csv", "warn"), ("drifted/2.csv", "ok"), ("repeating/2.csv", "held")]:
            fleet.call("dismiss", loads[load]["id"])
        feed.settled(9)
        assert_firing(prometheus, set())
        assert prometheus.alerts('last_over_time(ALERTS{alertstate="firing"}[1h])') == alerts
        assert {rule["health"] for rule in prometheus.ask("rules")["groups"][0]["rules"]} == {"ok"}
        assert not any(server.events("cannot sweep") for server in fleet.servers)
