"""What a feed reports: holds, drift, broken rules, and each load to its webhook."""

import gzip
import io
import json
import re
import zipfile
from collections.abc import Callable
from contextlib import closing

import openpyxl
import pytest
from feed import WEBHOOK_SECRET, Feed, Receiver, clean
from processes import finish
from servers import ROOT, SECRET, eventually, free_port
from trial import PRIVATE, RULES, Trial, orders

ALIASED = RULES.replace("name: id,", "name: id, aliases: [number],")
RENAMED = b"number,day,note\n7,2025-01-01,text\n"


def test_a_retry_by_mended_rules_ends_a_hold_and_leaves_the_duplicate(fleet: Trial) -> None:
    feed = Feed(fleet, marker="done")
    feed.put({"a.csv": clean(1), "b.csv": RENAMED, "c.csv": clean(1), "done": b""})
    dispatcher = fleet.start()
    (load,) = feed.settled(1)
    assert dispatcher.metric("trommel_held_datasets") == 2 and feed.status()["last_success"] is None
    (fleet.folder / "rules.yaml").write_text(ALIASED)
    fleet.call("retry", load["id"], "--wait", status=3)
    assert feed.datasets(feed.settled(2)[1]) == {"b.csv": "ok", "c.csv": "held"} and feed.ids() == [1, 7]
    dispatcher.kill()
    dispatcher = fleet.dispatcher()
    assert [hold["load"] for hold in feed.listed()["holds"]] == [f"{load['id']}.retry1"]
    assert [dispatcher.metric("trommel_held_datasets", cause) for cause in ["unfit", "duplicate"]] == [0, 1]
    assert (dispatcher.metric("trommel_retries_total"), dispatcher.metric("trommel_header_drift")) == (1, 0)
    fleet.call("dismiss", load["id"])
    assert dispatcher.metric("trommel_held_datasets") == 0


def test_an_upload_mended_in_place_is_loaded_by_the_feed_and_not_by_a_retry_too(fleet: Trial) -> None:
    feed = Feed(fleet, marker="done")
    feed.put({"a.csv": RENAMED, "done": b""})
    dispatcher = fleet.start()
    (load,) = feed.settled(1)
    feed.put({"a.csv": clean(7)})
    assert "nothing to retry" in fleet.call("retry", load["id"], status=2)[1]
    feed.put({"done": b""})
    feed.settled(2)
    assert feed.ids() == [7] and dispatcher.metric("trommel_held_datasets") == 0


def test_a_strict_load_is_held_until_its_other_uploads_have_loaded(fleet: Trial) -> None:
    feed = Feed(fleet, marker="done", strict=True)
    feed.put({"a.csv": clean(1), "b.csv": RENAMED, "done": b""})
    dispatcher = fleet.start()
    (load,) = feed.settled(1)
    feed.put({"b.csv": clean(2), "done": b""})
    feed.settled(2)
    assert feed.ids() == [2] and dispatcher.metric("trommel_held_datasets") == 1
    fleet.call("retry", load["id"], "--wait")
    feed.settled(3)
    assert feed.ids() == [1, 2] and dispatcher.metric("trommel_held_datasets") == 0


def test_submitted_loads_are_measured_too(fleet: Trial) -> None:
    fleet.upload({"a.csv": orders(300), "b.csv": RENAMED})
    dispatcher = fleet.start()
    finish(fleet.submit("--wait"), status=3)
    eventually(lambda: dispatcher.metric("trommel_held_datasets", 'feed="submitted"') == 1)
    assert "held          load: b.csv" in fleet.call("feeds")[0]
    dataset = fleet.report()["datasets"][0]
    assert dispatcher.metric("trommel_column_loss_ratio", '"id"') == dataset["columns"][0]["invalid_share"] > 0.01
    assert dispatcher.metric("trommel_invalid_cells_total", '"id"') == dataset["columns"][0]["invalid"]
    assert dispatcher.metric("trommel_rejects_total", "too_few_cells") == dataset["rejected"] > 0
    assert dispatcher.metric("trommel_records_total") == dataset["records"]
    assert dispatcher.metric("trommel_repairs_total") == fleet.report()["timing"]["repairs"] > 0
    fleet.upload({"b.csv": clean(1)})
    fleet.call("retry", "load", "--wait")
    eventually(lambda: dispatcher.metric("trommel_held_datasets") == 0)
    assert dispatcher.metric("trommel_column_loss_ratio") > 0


def workbook(text: bytes) -> bytes:
    book, data = openpyxl.Workbook(), io.BytesIO()
    for line in ["Orders", *text.decode().splitlines()]:
        book.active.append(line.split(","))
    book.save(data)
    return data.getvalue()


def archive(text: bytes) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as members:
        members.writestr("orders.csv", text)
    return data.getvalue()


@pytest.mark.parametrize("save", [bytes, gzip.compress, workbook, archive])
def test_a_header_that_changes_in_any_way_but_its_spelling_is_drift(
    fleet: Trial, save: Callable[[bytes], bytes]
) -> None:
    (fleet.folder / "rules.yaml").write_text(ALIASED)
    feed = Feed(fleet)
    fleet.start()
    steps = [
        (clean(1), None),
        (b"ID;Day;Note\n2;2025-01-01;x\n".replace(b";", b"," if save is workbook else b";"), None),
        (RENAMED, (["NUMBER"], ["ID"])),
        (b"day,number,note\n2025-01-01,8,x\n", ([], [])),
        (b"day,number,note,extra\n2025-01-01,9,x,y\n", (["EXTRA"], [])),
    ]
    for count, (text, change) in enumerate(steps, 1):
        feed.put({f"file{count}": save(text)})
        load = feed.settled(count)[-1]
        drift = [(drift["load"], drift["added"], drift["removed"]) for drift in feed.status()["drift"]]
        assert drift == ([(load["id"], *change)] if change else [])


def test_the_order_of_json_keys_is_no_drift_but_a_new_key_is(fleet: Trial) -> None:
    feed = Feed(fleet)
    fleet.start()
    record = {"id": 1, "day": "2025-01-01", "note": "x"}
    for count, fields in enumerate([record, dict(reversed(record.items())), record | {"extra": 1}], 1):
        feed.put({f"{count}.jsonl": json.dumps(fields).encode() + b"\n"})
        feed.settled(count)
    assert [load["drifted"] for load in feed.status()["loads"]] == [["orders"], [], []]


@pytest.mark.parametrize("place", ["config map", "object", "prefix"])
def test_changed_rules_are_picked_up_and_broken_ones_leave_the_old_in_force(fleet: Trial, place: str) -> None:
    mount, versions = fleet.folder / "mount", iter(range(9))

    def publish(text: str) -> None:
        if place != "config map":
            return fleet.minio.put(f"{fleet.root}/rules/orders.yaml", text.encode())
        # As the kubelet does it.
        folder = mount / f"..{next(versions)}"
        folder.mkdir(parents=True)
        (folder / "orders.yaml").write_text(text)
        (mount / "..new").symlink_to(folder.name)
        (mount / "..new").replace(mount / "..data")
        if not (mount / "orders.yaml").exists():
            (mount / "orders.yaml").symlink_to("..data/orders.yaml")

    def table_of(number: int) -> list[str]:
        feed.put({f"{number}.csv": clean(number)})
        return list(fleet.report(feed.settled(number)[-1]["out"])["tables"])

    rules = {"config map": "mount", "object": f"{fleet.root}/rules/orders.yaml", "prefix": f"{fleet.root}/rules/"}
    feed = Feed(fleet, rules=rules[place])
    dispatcher = fleet.start()
    feed.put({"1.csv": clean(1)})
    assert (status := feed.listed())["rules_error"] and status["waiting"] == 1
    publish(RULES)
    assert table_of(1) == ["orders"]
    publish(RULES.replace("orders:", "sales:"))
    feed.listed()
    assert table_of(2) == ["sales"] and dispatcher.metric("trommel_feed_rules_broken") == 0
    publish(RULES.replace("type: int", "type: whole"))
    assert "line 3" in feed.listed()["rules_error"]
    dispatcher.kill()
    dispatcher = fleet.dispatcher()
    assert table_of(3) == ["sales"] and dispatcher.metric("trommel_feed_rules_broken") == 1
    publish(RULES)
    assert feed.listed()["rules_error"] is None and table_of(4) == ["orders"]


def keys(value: object) -> object:
    return {key: keys(inner) for key, inner in value.items()} if isinstance(value, dict) else None


def test_the_webhook_is_signed_and_tried_again_across_a_restart_and_follows_no_redirect(fleet: Trial) -> None:
    with closing(Receiver()) as receiver:
        feed, receiver.answers = Feed(fleet), [307, 500]
        feed.announce_to(f"{receiver.url}/{SECRET}")
        feed.put({"a.csv": orders(300)})
        dispatcher = fleet.start()
        eventually(lambda: dispatcher.events("the webhook failed"))
        dispatcher.kill()
        fleet.dispatcher()
        fleet.dispatcher(port=free_port())
        (load,) = feed.settled(1)
        eventually(lambda: receiver.heard and feed.listed()["unannounced"] == 0)
        assert receiver.calls == [(f"/{SECRET}", load["id"], status) for status in [307, 500, 200]]
        (message,) = receiver.heard
        data = message["data"]
        assert (message["type"], data["feed"], data["status"]) == ("load.done", feed.name, "warn")
        assert data["counts"]["rows"] == load["rows"] and data["report"] == f"{load['out']}/report.json"
        (example,) = re.findall(r"```json\n(.*?)```", (ROOT / "docs/feeds.md").read_text(), re.DOTALL)
        assert keys(json.loads(example)) == keys(message)
        assert PRIVATE in json.dumps(fleet.report(load["out"])) and PRIVATE not in json.dumps(message)
    assert not any(WEBHOOK_SECRET[6:] in server.log.read_text() for server in fleet.servers)


def test_a_call_that_its_dispatcher_did_not_live_to_make_is_made_by_another(fleet: Trial) -> None:
    with closing(Receiver()) as receiver:
        Feed(fleet, watch=f"{fleet.root}/fed", out=f"{fleet.root}/clean").announce_to(receiver.url)
        fleet.upload()
        fleet.dispatcher()
        fleet.arm("webhook.calling")
        finish(fleet.submit())
        fleet.call("cancel", "load")
        fleet.crash()
        fleet.dispatcher()
        (message,) = eventually(lambda: receiver.heard)
        assert (message["type"], message["data"]["feed"], message["data"]["report"]) == ("load.cancelled", None, None)
