"""A feed for a fleet's dispatchers, and a server for its webhook."""

import base64
import csv
import io
import json
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from servers import eventually
from standardwebhooks import Webhook
from trial import Trial

WEBHOOK_SECRET = "whsec_" + base64.b64encode(b"a secret that no log may show").decode()


def clean(number: int, header: str = "id,day,note") -> bytes:
    """One row, whose id is `number`."""
    cells = {"id": str(number), "day": "2025-01-01"}
    return f"{header}\n{','.join(cells.get(name, 'text') for name in header.split(','))}\n".encode()


def daily(time: datetime) -> str:
    return f"{time.second} {time.minute} {time.hour} * * *"


class Feed:
    """The one feed of every dispatcher that is started after it."""

    def __init__(self, fleet: Trial, **settings: Any) -> None:
        self.fleet, self.name, self.shared = fleet, "nightly", {}
        self.settings = {"watch": fleet.inputs, "rules": "rules.yaml", "out": fleet.out, "poll": 0.2}
        fleet.environment |= {"TROMMEL_FEEDS": str(fleet.folder / "feeds.yaml"), "TROMMEL_SILENCE": "4"}
        self.configure(**settings)

    def configure(self, **settings: Any) -> None:
        self.settings |= settings
        (self.fleet.folder / "feeds.yaml").write_text(json.dumps({"feeds": {self.name: self.settings}} | self.shared))

    def announce_to(self, url: str) -> None:
        self.fleet.environment["TROMMEL_WEBHOOK_SECRET"] = WEBHOOK_SECRET
        self.shared = {"webhook": {"url": url}}
        self.configure()

    def put(self, files: dict[str, bytes]) -> None:
        for name, data in files.items():
            self.fleet.minio.put(f"{self.settings['watch']}/{name}", data)

    def status(self) -> dict[str, Any]:
        return json.loads(self.fleet.call("feeds", "--json")[0])[0]

    def listed(self) -> dict[str, Any]:
        """Waits for the end of a pass that began after this call: that is, for the listing of a second."""
        for _ in range(2):
            now = datetime.now(UTC)
            eventually(lambda now=now: (time := self.status()["listed"]) and datetime.fromisoformat(time) > now)
        return self.status()

    def settled(self, count: int) -> list[dict[str, Any]]:
        """Waits until just so many loads have ended and no other follows. Returns them, the earliest first."""
        eventually(lambda: sum(load["status"]["state"] != "running" for load in self.status()["loads"]) >= count)
        loads = [load["status"] for load in reversed(self.listed()["loads"])]
        assert len(loads) == count, loads
        return loads

    def datasets(self, load: dict[str, Any]) -> dict[str, str]:
        return {dataset["source"]: dataset["status"] for dataset in self.fleet.report(load["out"])["datasets"]}

    def ids(self) -> list[int]:
        """Of every row in the feed's output."""
        out = self.settings["out"]
        tables = [
            self.fleet.minio.get(f"{out}/{name}") for name in self.fleet.minio.names(out) if name.endswith(".csv")
        ]
        rows = [row for table in tables for row in csv.DictReader(io.StringIO(table.decode()))]
        return sorted(int(row["id"] or 0) for row in rows)


class Receiver(ThreadingHTTPServer):
    """Checks signatures with the specification's own library. It gives the `answers` first, and then 200."""

    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers: list[int] = []
        self.calls: list[tuple[str, str, int]] = []
        self.heard: list[dict[str, Any]] = []
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    server: Receiver

    def do_POST(self) -> None:
        status = self.server.answers.pop(0) if self.server.answers else 200
        self.server.calls.append((self.path, self.headers["webhook-id"], status))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        message = Webhook(WEBHOOK_SECRET).verify(body, dict(self.headers))
        if status == 200:
            self.server.heard.append(message)
        self.send_response_only(status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", "0")
        self.end_headers()
