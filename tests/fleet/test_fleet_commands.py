"""The client's commands, and the API behind them."""

import http.client
import io
import json
import re
import zipfile
from typing import Any

import jsonschema
import pytest
from feed import Feed
from formats import RULES as FORMAT_RULES
from formats import SAVERS
from processes import finish
from servers import BUCKET, SECRET, eventually, key
from trial import RULES, Trial, comparable, orders
from workdir import Postgres, table

OTHER_HEADER = b"number,day,note\n9,2025-01-01,nine\n"


def ask(fleet: Trial, method: str, path: str, body: Any = None, **headers: str) -> tuple[int, Any]:
    connection = http.client.HTTPConnection("127.0.0.1", fleet.port)
    text = body if body is None or isinstance(body, str) else json.dumps(body)
    connection.request(method, path, text, {"Content-Type": "application/json"} | headers)
    answer = connection.getresponse()
    return answer.status, json.load(answer)


def submission(fleet: Trial, **changes: Any) -> dict[str, Any]:
    return {"inputs": [{"url": fleet.inputs}], "out": fleet.out, "rules": [{"name": "r", "text": RULES}]} | changes


def test_local_files_are_uploaded_and_keep_their_names(fleet: Trial) -> None:
    fleet.upload({"a.csv": orders(100), "sub/a.csv": orders(4), "secret.pdf": b"not for the bucket"})
    (fleet.folder / "rules.yaml").write_text(RULES + 'ignore: ["*.pdf"]\n')
    fleet.start()
    for _ in range(2):
        output, errors = fleet.call(
            "submit", "in", "--rules", "rules.yaml", "--out", fleet.out, "--id", "load", "--wait"
        )
        assert output == "load\n" and "Loaded 102 rows from 2 datasets" in errors
    fleet.assert_exact()
    assert sorted(fleet.minio.files(f"{fleet.out}-uploads").values()) == sorted([b"", orders(100), orders(4)])
    errors = fleet.call("submit", "in", "--rules", "rules.yaml", "--out", f"s3://{BUCKET}/", status=2)[1]
    assert "`--stage` must say" in errors


def test_the_same_id_twice_is_one_load(fleet: Trial) -> None:
    fleet.upload()
    fleet.start()
    for client in [fleet.submit("--wait") for _ in range(3)]:
        finish(client)
    assert "asked for something else" in finish(fleet.submit("--format", "jsonl"), status=2)[1]
    fleet.assert_exact()
    assert [load["id"] for load in json.loads(fleet.call("status", "--json")[0])] == ["load"]
    assert fleet.call("status")[0].split()[:2] == ["load", "warn"]
    assert "there is no load other" in fleet.call("status", "other", status=2)[1]
    assert "held nothing" in fleet.call("retry", "load", status=2)[1]


def test_retry_loads_only_what_was_held_and_only_once(fleet: Trial) -> None:
    fleet.upload({"a.csv": orders(3), "b.csv": OTHER_HEADER, "c.csv": b""})
    fleet.start()
    finish(fleet.submit("--wait"), status=3)
    (fleet.folder / "new.yaml").write_text(RULES.replace("type: int", "type: int, aliases: [number]"))
    for client in [fleet.begin("retry", "load", "--rules", "new.yaml", "--wait") for _ in range(2)]:
        assert finish(client, status=3)[0] == "load.retry1\n"
    assert fleet.minio.get(f"{fleet.out}-retry1/orders.csv") == b"id,day,note,source_file\n9,2025-01-01,nine,b.csv\n"
    assert "has been retried as load.retry1" in fleet.call("retry", "load", status=2)[1]

    fleet.minio.put(f"{fleet.inputs}/c.csv", OTHER_HEADER)
    assert fleet.call("retry", "load.retry1", "--wait")[0] == "load.retry2\n"
    assert fleet.minio.get(f"{fleet.out}-retry2/orders.csv") == b"id,day,note,source_file\n9,2025-01-01,nine,c.csv\n"


def archive(*members: tuple[str, bytes]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as packed:
        for name, data in members:
            packed.writestr(name, data)
    return buffer.getvalue()


def test_retry_repeats_no_member_of_an_archive_and_misses_no_rule_set_that_loaded(fleet: Trial) -> None:
    rules = RULES + "rule_sets:\n  usual: {table: orders, match: {headers: [id]}, required: true}\n"
    (fleet.folder / "rules.yaml").write_text(rules)
    (fleet.folder / "new.yaml").write_text(rules.replace("type: int", "type: int, aliases: [number]"))
    fleet.upload({"a.zip": archive(("good.csv", orders(3)), ("other.csv", OTHER_HEADER))})
    fleet.start()
    finish(fleet.submit("--wait"), status=3)
    fleet.assert_exact(status=3)
    fleet.call("retry", "load", "--rules", "new.yaml", "--wait")
    assert fleet.minio.get(f"{fleet.out}-retry1/orders.csv") == b"id,day,note,source_file\n9,2025-01-01,nine,a.zip\n"


def test_retry_is_refused_if_it_cannot_tell_the_held_member_from_one_that_loaded(fleet: Trial) -> None:
    fleet.upload({"a.zip": archive(("same.csv", orders(3)), ("same.csv/other.csv", OTHER_HEADER))})
    fleet.start()
    finish(fleet.submit("--wait"), status=3)
    assert "would load a.zip/same.csv again" in fleet.call("retry", "load", status=2)[1]


def test_a_cancelled_load_frees_its_prefix_and_is_retried_whole(fleet: Trial) -> None:
    fleet.upload()
    fleet.start(workers=0)
    finish(fleet.submit())
    assert "still running" in fleet.call("retry", "load", status=2)[1]
    for _ in range(2):
        fleet.call("cancel", "load")
    fleet.worker()
    fleet.call("retry", "load", "--out", fleet.out, "--wait")
    assert comparable(fleet.minio.files(fleet.out)) == fleet.run_alone()


def test_a_load_stays_inside_allow_and_off_what_is_taken(fleet: Trial) -> None:
    fleet.upload()
    fleet.start(workers=0)
    assert ask(fleet, "POST", "/v1/loads", submission(fleet, out=f"{fleet.root}/busy/load"))[0] == 200
    refusals = [
        (403, {"inputs": [{"url": f"s3://{BUCKET}/elsewhere"}]}),
        (403, {"inputs": [{"url": f"{fleet.root}-sibling/a.csv"}]}),
        (403, {"inputs": [{"url": f"{fleet.state}/loads"}]}),
        (400, {"inputs": [{"url": f"{fleet.root}/../elsewhere"}]}),
        (400, {"inputs": [{"url": "/etc/hostname"}]}),
        (400, {"inputs": [{"url": f"{fleet.root}/absent"}]}),
        (400, {"inputs": [{"url": fleet.inputs, "name": "prefix.csv"}]}),
        (400, {"inputs": []}),
        (403, {"out": f"s3://{BUCKET}/elsewhere"}),
        (403, {"out": f"{fleet.state}/out"}),
        (403, {"out": fleet.root}),
        (409, {"out": fleet.inputs}),
        (409, {"out": f"{fleet.root}/busy"}),
        (409, {"out": f"{fleet.root}/busy/load/"}),
        (409, {"out": f"{fleet.root}/busy/load/orders"}),
        (400, {"id": "../load"}),
        (400, {"id": "load.retry1"}),
        (400, {"rules": []}),
        (400, {"rules": [{"name": "r", "text": "tables: 3"}]}),
        (400, {"chunk_size": 0}),
        (400, {"overwrite": True}),
    ]
    for status, change in refusals:
        assert ask(fleet, "POST", "/v1/loads", submission(fleet, **change))[0] == status, change
    assert len(fleet.minio.names(f"{fleet.state}/open")) == 1

    fleet.minio.put(f"{fleet.inputs}/long.csv", b"\n" * 2_000_000)
    assert "over the limit of 100000" in finish(fleet.submit(chunk_size="16"), status=2)[1]


def test_a_prefix_that_holds_the_state_is_read_without_it(fleet: Trial) -> None:
    fleet.upload()
    fleet.start(workers=0)
    finish(fleet.submit())
    whole = submission(fleet, inputs=[{"url": fleet.root}], out=f"{fleet.root}/whole")
    assert ask(fleet, "POST", "/v1/loads", whole)[1]["uploads"] == 3


def test_the_token(fleet: Trial) -> None:
    # An address for documentation, which no machine has: were the check to pass, it could not be listened on.
    assert "set TROMMEL_TOKEN" in fleet.call("dispatcher", "--listen", "192.0.2.1:8080", status=2)[1]
    dispatcher = fleet.dispatcher("--token", SECRET)
    for header in ["", "Bearer", "Bearer wrong", f"Basic {SECRET}", f"Bearer {SECRET}x"]:
        assert ask(fleet, "GET", "/v1/loads", Authorization=header)[0] == 401
    assert "TROMMEL_TOKEN" in fleet.call("status", status=2)[1]
    fleet.environment["TROMMEL_TOKEN"] = SECRET
    assert fleet.call("status", "--json")[0] == "[]\n"
    assert SECRET not in fleet.call("dispatcher", "--help")[0]
    dispatcher.process.terminate()
    assert dispatcher.process.wait(60) == 0


@pytest.mark.parametrize("headers", [{"Origin": "http://example.test"}, {"Host": "example.test"}])
def test_without_a_token_web_pages_are_refused(fleet: Trial, headers: dict[str, str]) -> None:
    fleet.dispatcher()
    assert ask(fleet, "GET", "/v1/loads", **headers)[0] == 403


def test_the_api_is_as_described(fleet: Trial) -> None:
    fleet.upload({"a.csv": OTHER_HEADER})
    feed = Feed(fleet, watch=f"{fleet.root}/fed", out=f"{fleet.root}/clean", expect={"a": {"files": "*", "by": "6:00"}})
    fleet.start(workers=0)
    description, called = ask(fleet, "GET", "/openapi.json")[1], set()

    def conforms(value: Any, part: dict[str, Any]) -> None:
        jsonschema.validate(
            value, part["content"]["application/json"]["schema"] | {"components": description["components"]}
        )

    def check(method: str, route: str, status: int, body: Any = None, load: str = "load", **headers: str) -> Any:
        operation = description["paths"][route][method]
        found, answer = ask(fleet, method.upper(), re.sub("{.*}", load, route), body, **headers)
        assert found == status, answer
        response = operation["responses"][str(status)]
        conforms(answer, description["components"]["responses"].get(response.get("$ref", "").split("/")[-1], response))
        if status == 200 and body is not None:
            conforms(body, operation["requestBody"])
        called.add(operation["operationId"])
        return answer

    check("post", "/v1/loads", 200, submission(fleet, id="load", format="csv", read={"delimiter": ","}))
    check("post", "/v1/loads", 400, "{")
    check("post", "/v1/loads", 413, " " * (8 << 20) + "{}")
    check("post", "/v1/loads", 415, "{}", **{"Content-Type": "text/plain"})
    check("get", "/v1/loads/{id}", 404, load="other")
    check("get", "/v1/loads/{id}", 400, load="a%2F..")
    check("get", "/v1/loads/{id}/report", 409)
    check("post", "/v1/loads/{id}/cancel", 200)
    check("post", "/v1/loads/{id}/retry", 200, {})
    fleet.worker()
    eventually(lambda: check("get", "/v1/loads", 200)[0]["state"] == "done")
    assert check("get", "/v1/loads/{id}/report", 200, load="load.retry1") == fleet.report(f"{fleet.out}-retry1")
    eventually(lambda: check("get", "/v1/submitted", 200)["holds"])
    check("post", "/v1/loads/{id}/dismiss", 200)
    feed.put({"a.csv": orders(40), "b.csv": orders(40), "c.csv": b"note,id,day\nx,1,2025-01-01\n"})
    feed.settled(3)
    assert all(check("get", "/v1/feeds", 200)[0][part] for part in ["partners", "holds", "losses", "drift"])
    check("post", "/v1/feeds/{name}/reload", 200, {"from": "2000-01-01", "to": "2999-01-01"}, load=feed.name)
    operations = [operation for path in description["paths"].values() for operation in path.values()]
    assert called == {operation["operationId"] for operation in operations if "operationId" in operation}


def test_state_of_version_1_opens(fleet: Trial) -> None:
    fleet.upload({"a.csv": orders(100)})
    url, time = f"{fleet.inputs}/a.csv", "2026-01-01T00:00:00Z"
    tag = fleet.minio.client.head_object(Bucket=BUCKET, Key=key(url))["ETag"]
    upload = {"source": "a.csv", "object": {"location": url, "size": len(orders(100)), "version": tag}}
    options = {"format": "csv", "chunk_size": 1000, "part_size": None, "strict": False, "dry_run": False}
    rules = [{"name": "rules.yaml", "text": RULES}]
    load = {"id": "load", "started": time, "rules": rules, "flags": {}, "uploads": [upload], "options": options}
    outcome = {"state": "done", "status": "warn", "rows": 7, "held": 0}
    ending = {"out": "s3://b/old", "uploads": 1, "submitted": time, "ended": time}
    records = {
        "open/load/claim": {"out": fleet.out},
        "loads/load/order.json": {"id": "load", "request": "", "out": fleet.out, "load": load},
        "loads/old/ending.json": ending | {"outcome": outcome},
    }
    for name, body in records.items():
        fleet.minio.put(f"{fleet.state}/{name}", json.dumps({"version": 1, "body": body}).encode())
    fleet.start()
    fleet.assert_exact()
    assert fleet.status("old") == {"id": "old"} | ending | outcome


def test_a_load_of_a_later_version_is_left_alone(fleet: Trial) -> None:
    fleet.upload()
    fleet.minio.put(f"{fleet.state}/open/later/claim", json.dumps({"version": 1, "body": {"out": "s3://b/o"}}).encode())
    fleet.minio.put(f"{fleet.state}/loads/later/order.json", b'{"version": 2, "body": {}}')
    dispatcher = fleet.start()
    finish(fleet.submit("--wait"))
    assert "it is of version 2" in dispatcher.events("cannot reconcile")[0]["error"]
    assert fleet.minio.names(f"{fleet.state}/open/later") == ["claim"]
    assert [load["id"] for load in json.loads(fleet.call("status", "--json")[0])] == ["load"]


def test_a_key_that_a_late_chunk_meets_counts_for_the_whole_upload(fleet: Trial) -> None:
    line = b'{"id": 1, "item": "mug"}\n'
    fleet.upload({"a.jsonl": line * 30_000 + b'{"id": 2, "qty": 5}\n' + line})
    (fleet.folder / "rules.yaml").write_text(table("id, type: int", "qty, type: int, optional: true"))
    fleet.start()
    finish(fleet.submit("--wait", chunk_size="200KiB"))
    fleet.assert_exact()
    assert fleet.minio.get(f"{fleet.out}/t.csv").endswith(b"1,\n2,5\n1,\n")


def test_a_postgres_table_is_uploaded_like_a_file(fleet: Trial, postgres: Postgres) -> None:
    postgres.sql("create table submitted as select generate_series(1, 3) as id")
    (fleet.folder / "rules.yaml").write_text(table("id, type: int"))
    fleet.start()
    fleet.call("submit", f"{postgres.url}?table=submitted", "--rules", "rules.yaml", "--out", fleet.out, "--wait")
    assert fleet.minio.get(f"{fleet.out}/t.csv") == b"id\n1\n2\n3\n"
    fleet.assert_swept()
    assert not any(b"s3cr3t" in data for data in fleet.minio.files(fleet.root).values())


@pytest.mark.parametrize("kind", SAVERS)
def test_every_format_loads_as_it_does_alone(fleet: Trial, kind: str) -> None:
    fleet.upload({"a": SAVERS[kind]()})
    (fleet.folder / "rules.yaml").write_text(FORMAT_RULES)
    fleet.start()
    finish(fleet.submit("--wait", chunk_size="64"))
    fleet.assert_exact()
