"""Which uploads a feed loads, when, and how often."""

import json
import re
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import pytest
from feed import Feed, clean, daily
from proxy import Proxy
from servers import ROOT, eventually, free_port
from trial import RULES, Trial

FEED_POINTS = ["feed.decided", "submit.claimed", "submit.ordered", "dispatch.noted", "feed.recorded"]


def test_each_upload_loads_once_with_two_dispatchers(fleet: Trial) -> None:
    (fleet.folder / "rules.yaml").write_text(RULES + "ignore: ['*.pdf']\n")
    feed = Feed(fleet)
    dispatchers = [fleet.start(), fleet.dispatcher(port=free_port())]
    unfinished = ["a.csv.part", "b.TMP", ".c.csv", "~$d.csv", "_temporary/0/e.csv", "f.tmp/f.csv", "g.pdf"]
    feed.put({name: clean(number) for number, name in enumerate(unfinished)} | {"folder/": b""})
    # Later uploads have earlier names.
    feed.put({f"{20 - number} +ü%.csv": clean(number) for number in range(10)})
    assert {load["status"] for load in feed.settled(10)} == {"ok"} and feed.ids() == list(range(10))
    for dispatcher in dispatchers:
        eventually(lambda server=dispatcher: server.metric("trommel_loads_total") == 10)
        assert dispatcher.metric("trommel_records_total", "loaded") == 10


@pytest.mark.parametrize("point", FEED_POINTS)
def test_a_dispatcher_dies(fleet: Trial, point: str) -> None:
    feed = Feed(fleet)
    fleet.start()
    fleet.arm(point)
    feed.put({"a.csv": clean(1), "b.csv": clean(2)})
    fleet.crash()
    dispatcher = fleet.dispatcher()
    feed.settled(2)
    assert feed.ids() == [1, 2] and dispatcher.metric("trommel_loads_total") == 2


def test_a_load_whose_claim_is_lost_is_claimed_again(fleet: Trial) -> None:
    feed = Feed(fleet)
    feed.put({"a.csv": clean(1)})
    dispatcher = fleet.dispatcher()
    eventually(lambda: dispatcher.events("accepted a load"))
    dispatcher.kill()
    (claim,) = fleet.minio.names(f"{fleet.state}/open")
    fleet.minio.delete(f"{fleet.state}/open/{claim}")
    fleet.start()
    feed.settled(1)
    assert feed.ids() == [1]


def test_a_dispatcher_that_wakes_with_an_old_listing_loads_nothing_again(fleet: Trial) -> None:
    feed = Feed(fleet)
    feed.put({"a.csv": clean(1), "b.csv": clean(2)})
    fleet.arm("feed.decided")
    sleeper = fleet.dispatcher(port=free_port())
    fleet.reached()
    fleet.start()
    feed.settled(2)
    feed.put({"b.csv": clean(3)})
    feed.settled(3)
    fleet.release(sleeper)
    eventually(lambda: sleeper.metric("trommel_loads_total") == 3)
    feed.settled(3)
    assert feed.ids() == [1, 2, 3]


def test_a_duplicate_is_held_and_new_bytes_under_an_old_name_load(fleet: Trial) -> None:
    feed = Feed(fleet)
    dispatcher = fleet.start()
    feed.put({"a.csv": clean(1)})
    feed.settled(1)
    feed.put({"a.csv": clean(1)})
    feed.settled(1)
    feed.put({"a.csv": clean(2)})
    feed.settled(2)
    feed.put({"copy.csv": clean(1)})
    load = feed.settled(3)[-1]
    (dataset,) = fleet.report(load["out"])["datasets"]
    (problem,) = dataset["problems"]
    assert (dataset["status"], problem["code"]) == ("held", "duplicate") and "duplicate of a.csv" in problem["message"]
    assert feed.ids() == [1, 2] and dispatcher.metric("trommel_held_datasets", "duplicate") == 1
    assert f"duplicate     {load['id']}: copy.csv, of a.csv" in fleet.call("feeds")[0]
    assert "--duplicates load" in fleet.call("retry", load["id"], status=2)[1]
    fleet.call("retry", load["id"], "--duplicates", "load", "--wait")
    feed.settled(4)
    assert feed.ids() == [1, 1, 2] and dispatcher.metric("trommel_held_datasets") == 0


def test_repeats_can_be_normal(fleet: Trial) -> None:
    feed = Feed(fleet, repeats="load")
    feed.put({"a.csv": clean(1), "b.csv": clean(1)})
    fleet.start()
    feed.settled(2)
    assert feed.ids() == [1, 1]


def test_a_marker_loads_what_was_written_before_it(fleet: Trial) -> None:
    feed = Feed(fleet, marker="_SUCCESS")
    fleet.start()
    feed.put({"mon/a.csv": clean(1), "mon/sub/b.csv": clean(2), "mon/twin.csv": clean(2), "tue/a.csv": clean(3)})
    feed.settled(0)
    feed.put({"mon/_SUCCESS": b""})
    assert feed.datasets(feed.settled(1)[0]) == {"mon/a.csv": "ok", "mon/sub/b.csv": "ok", "mon/twin.csv": "held"}
    feed.put({"mon/late.csv": clean(4)})
    assert feed.listed()["waiting"] == 2
    feed.put({"mon/_SUCCESS": b""})
    assert feed.datasets(feed.settled(2)[1]) == {"mon/late.csv": "ok"} and feed.status()["waiting"] == 1


def test_a_held_upload_is_mended_without_the_others_that_are_required(fleet: Trial) -> None:
    sets = ", ".join(f"{name}: {{table: orders, match: {{path: '{name}*'}}, required: true}}" for name in "ab")
    (fleet.folder / "rules.yaml").write_text(f"{RULES}\nrule_sets: {{{sets}}}\n")
    feed = Feed(fleet, marker="_SUCCESS")
    fleet.start()
    feed.put({"a.csv": clean(1), "b.csv": clean(2, "other"), "_SUCCESS": b""})
    assert feed.settled(1)[0]["status"] == "held"
    feed.put({"b.csv": clean(2), "_SUCCESS": b""})
    assert feed.settled(2)[1]["status"] == "ok" and feed.ids() == [1, 2]


def test_what_was_reloaded_is_not_retried(fleet: Trial) -> None:
    feed = Feed(fleet)
    fleet.start()
    feed.put({"a.csv": clean(1, "id,day,remark")})
    (held,) = feed.settled(1)
    (fleet.folder / "rules.yaml").write_text(RULES.replace("name: note", "name: remark"))
    today = datetime.now(UTC).date()
    fleet.call("reload", feed.name, "--from", str(today - timedelta(days=1)), "--to", str(today), "--wait")
    feed.settled(2)
    assert "nothing to retry" in fleet.call("retry", held["id"], status=2)[1] and feed.ids() == [1]


def test_a_schedule_loads_all_that_is_new_once_even_if_its_time_was_missed(fleet: Trial) -> None:
    zone = ZoneInfo("Asia/Kathmandu")
    feed = Feed(fleet, schedule=daily(datetime.now(zone) + timedelta(hours=6)), timezone=zone.key)
    dispatcher = fleet.start()
    feed.put({"a.csv": clean(1), "b.csv": clean(2)})
    assert feed.settled(0) == [] and feed.status()["waiting"] == 2
    dispatcher.kill()
    time = (datetime.now(zone) + timedelta(seconds=1)).replace(microsecond=0)
    feed.configure(schedule=daily(time))
    eventually(lambda: datetime.now(UTC) > time)
    fleet.dispatcher()
    fleet.dispatcher(port=free_port())
    assert feed.datasets(feed.settled(1)[0]) == {"a.csv": "ok", "b.csv": "ok"}
    feed.put({"c.csv": clean(3)})
    status = feed.listed()
    assert status["waiting"] == 1 and datetime.fromisoformat(status["next_load"]) == time + timedelta(days=1)


def test_a_period_loads_again_by_todays_rules(fleet: Trial) -> None:
    feed = Feed(fleet, existing="skip")
    feed.put({"old.csv": clean(1)})
    fleet.start()
    feed.settled(0)
    feed.put({"new.csv": clean(2), "twin.csv": clean(1)})
    assert [load["status"] for load in feed.settled(2)] == ["ok", "held"]
    (fleet.folder / "rules.yaml").write_text(RULES.replace("orders:", "sales:"))
    today = datetime.now(UTC).date()
    yesterday = str(today - timedelta(days=1))
    assert "no upload" in fleet.call("reload", feed.name, "--from", "2001-01-01", status=2)[1]
    assert "no feed" in fleet.call("reload", "other", "--from", yesterday, status=2)[1]
    fleet.call("reload", feed.name, "--from", yesterday, "--to", str(today), "--wait")
    load = feed.settled(3)[-1]
    assert feed.datasets(load) == {"new.csv": "ok", "old.csv": "ok"} and "sales" in fleet.report(load["out"])["tables"]


def test_a_reload_that_meets_an_outage_is_named_and_runs_once(fleet: Trial, proxy: Proxy) -> None:
    feed = Feed(fleet, existing="skip")
    feed.put({"old.csv": clean(1)})
    fleet.start()
    feed.settled(0)
    proxy.choose = lambda method, path: "503" if method == "PUT" and "/open/" in path else None
    name = fleet.call("reload", feed.name, "--from", "2001-01-01", "--to", "2999-01-01")[0].strip()
    proxy.choose = lambda *_: None
    assert [load["id"] for load in feed.settled(1)] == [name] and feed.ids() == [1]


def test_a_load_that_cannot_be_done_fails_and_the_feed_goes_on(fleet: Trial) -> None:
    feed = Feed(fleet, chunk_size="16")
    feed.put({"huge.csv": clean(1) * 100_000})
    feed.put({"small.csv": clean(2)})
    dispatcher = fleet.start()
    assert "over the limit" in feed.settled(2)[0]["error"]
    assert feed.ids() == [2] and dispatcher.metric("trommel_failed_loads") == 1


def test_a_backlog_opens_few_loads_at_once_and_follows_the_rules(fleet: Trial) -> None:
    feed = Feed(fleet, poll=3600)
    feed.put({f"{number:02}.csv": clean(number) for number in range(36)})
    dispatcher = fleet.dispatcher()
    eventually(lambda: len(feed.status()["loads"]) == 32 and feed.status()["waiting"] == 4)
    (fleet.folder / "rules.yaml").write_text(RULES + "ignore: [33.csv]\n")
    eventually(lambda: len(dispatcher.events("read a feed's rules")) == 2)
    fleet.worker()
    eventually(lambda: dispatcher.metric("trommel_loads_total") == 35)
    assert feed.ids() == [*range(33), 34, 35]


def test_an_output_that_the_store_refuses_can_be_put_right(fleet: Trial) -> None:
    fleet.environment["TROMMEL_ALLOW"] += ",s3://mistyped"
    feed = Feed(fleet, out="s3://mistyped/out")
    feed.put({"a.csv": clean(1), "b.csv": clean(2)})
    dispatcher = fleet.start()
    assert "NoSuchBucket" in eventually(lambda: feed.status()["trouble"])
    assert dispatcher.metric("trommel_feed_failing") == 1
    dispatcher.kill()
    feed.configure(out=fleet.out)
    fleet.dispatcher()
    feed.settled(2)
    assert feed.ids() == [1, 2] and feed.status()["trouble"] is None


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"out": "ROOT/in/clean"}, "the feed nightly would load"),
        ({"out": "ROOT/other/x"}, "the feed other would load"),
        ({"watch": "ROOT/out/in"}, "the feed nightly would load"),
        ({"rules": "ROOT/in/rules.yaml"}, "the feed nightly would load"),
        ({"watch": "ROOT/state/x"}, "own state"),
        ({"watch": "s3://elsewhere/in"}, "--allow"),
        ({"watch": "ROOT/in/*.csv"}, "not a pattern"),
        ({"schedule": "2am"}, "cron expression"),
        ({"schedule": "02:00", "marker": "done"}, "not both"),
        ({"timezone": "Berlin"}, "not a time zone"),
        ({"part_size": "big"}, "not a unit"),
        ({"poll": 0}, "seconds"),
        ({"shedule": "02:00"}, "unknown field"),
        ({"expect": {"acme": {"files": "[", "by": "06:00"}}}, "glob"),
        ({"webhook": {"url": "http://127.0.0.1/"}}, "TROMMEL_WEBHOOK_SECRET"),
    ],
)
def test_a_bad_feed_is_refused_by_line(fleet: Trial, settings: dict[str, Any], cause: str) -> None:
    lines = ["feeds:", "  other: {watch: ROOT/other, rules: rules.yaml, out: ROOT/other-out}", "  nightly:"]
    settings = {"watch": "ROOT/in", "rules": "rules.yaml", "out": "ROOT/out"} | settings
    lines += [f"    {key}: {json.dumps(value)}" for key, value in settings.items()]
    (fleet.folder / "feeds.yaml").write_text("\n".join(lines).replace("ROOT", fleet.root))
    message = fleet.call("dispatcher", "--feeds", "feeds.yaml", status=2)[1]
    assert cause in message and "feeds.yaml: " in message and "line " in message


def test_the_manuals_feeds_file_is_sound(fleet: Trial) -> None:
    feed = Feed(fleet)
    feed.announce_to("http://127.0.0.1:1")
    (text,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/feeds.md").read_text(), re.DOTALL)
    text = text.replace("s3://acme", fleet.root).replace("https://warehouse.example", "http://127.0.0.1:1")
    (fleet.folder / "feeds.yaml").write_text(text)
    fleet.dispatcher()
    partners = eventually(lambda: feed.status()["partners"])
    deadlines = {partner["name"]: datetime.fromisoformat(partner["deadline"]) for partner in partners}
    assert f"{deadlines['nordlicht'].astimezone(ZoneInfo('Europe/Berlin')):%H:%M}" == "05:30"
    assert deadlines["straits"].hour == 1 and deadlines["straits"].weekday() < 5


def test_no_load_may_write_where_a_feed_watches(fleet: Trial) -> None:
    Feed(fleet, watch=fleet.out, out=f"{fleet.root}/clean")
    fleet.upload()
    fleet.dispatcher()
    flags = ["--rules", "rules.yaml", "--out", f"{fleet.out}/x"]
    assert "nightly watches" in fleet.call("submit", fleet.inputs, *flags, status=2)[1]
