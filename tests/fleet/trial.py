"""A fleet with something to load, crash points to stop it at, and `trommel run` to compare it with."""

import json
import random
import shutil
import subprocess
from pathlib import Path
from typing import Any

from processes import Fleet, Server
from servers import Rabbit, Store, eventually

PRIVATE = "private-cell"
RULES = """\
tables:
  orders:
    columns: [{name: id, type: int}, {name: day, type: date}, {name: note, type: string}]
    lineage: [source_file]
"""


def orders(rows: int, padding: int = 0, telling_row: int = 1) -> bytes:
    """With losses, quoted lines that look like rows, and dates whose order only one row shows."""
    chance, lines = random.Random(rows), ["id,day,note"]
    for row in range(1, rows + 1):
        day = "25/03/2025" if row == telling_row else "01/02/2025"
        note = '"' + "\n7,01/02/2025,like a row" * 9 + '"' if row % 19 == 0 else chance.randbytes(padding).hex()
        lines.append(f"{row},{day}" if row % 41 == 0 else f"{PRIVATE if row % 37 == 0 else row},{day},{note}")
    return "\n".join([*lines, ""]).encode()


def comparable(files: dict[str, bytes]) -> dict[str, Any]:
    report = json.loads(files["report.json"])
    del report["timing"]
    # The page shows the timing too.
    return {name: data for name, data in files.items() if name != "report.html"} | {"report.json": report}


class Trial(Fleet):
    def __init__(self, binary: str, minio: Store, rabbit: Rabbit, folder: Path) -> None:
        super().__init__(binary, minio, rabbit, folder)
        self.inputs, self.out, self.points = f"{self.root}/in", f"{self.root}/out", folder / "points"
        for name in ["armed", "reached"]:
            (self.points / name).mkdir(parents=True)
        self.environment |= {"TROMMEL_CRASH_POINTS": str(self.points), "TROMMEL_SILENCE": "1"}
        (folder / "rules.yaml").write_text(RULES)

    def start(self, workers: int = 1) -> Server:
        """Returns the dispatcher."""
        for _ in range(workers):
            self.worker()
        return self.dispatcher()

    def upload(self, files: dict[str, bytes] | None = None) -> None:
        """Both to S3, and to the local folder `in`. By default, one file to be cut and two to share a job."""
        for name, data in (files or {"a.csv": orders(300), "b.csv": orders(3), "c.csv": orders(5)}).items():
            (self.folder / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / "in" / name).write_bytes(data)
            self.minio.put(f"{self.inputs}/{name}", data)

    def submit(self, *flags: str, load: str = "load", chunk_size: str = "2000") -> subprocess.Popen[str]:
        flags = ("--rules", "rules.yaml", "--out", self.out, "--id", load, "--chunk-size", chunk_size, *flags)
        return self.begin("submit", self.inputs, *flags)

    def run_alone(self, *flags: str, status: int = 0) -> dict[str, Any]:
        out = self.folder / "alone"
        shutil.rmtree(out, ignore_errors=True)
        self.call("run", "in", "--rules", "rules.yaml", "--out", "alone", *flags, status=status)
        return comparable({str(path.relative_to(out)): path.read_bytes() for path in out.rglob("*") if path.is_file()})

    def ended(self, load: str = "load") -> dict[str, Any]:
        return eventually(lambda: (status := self.status(load))["state"] != "running" and status or None)

    def report(self, out: str | None = None) -> dict[str, Any]:
        return json.loads(self.minio.get(f"{out or self.out}/report.json"))

    def assert_exact(self, *flags: str, status: int = 0) -> None:
        assert self.ended()["state"] == "done"
        assert comparable(self.minio.files(self.out)) == self.run_alone(*flags, status=status)
        self.assert_swept()

    def assert_swept(self) -> None:
        def is_swept() -> bool:
            folders = {name.split("/")[0] for name in self.minio.names(self.state)}
            return folders - {"feeds", "dead"} == {"loads", "ended"} and not self.minio.unfinished(self.root)

        eventually(is_swept)

    def arm(self, point: str) -> None:
        (self.points / "armed" / point).touch()

    def reached(self) -> Server:
        """Waits until an armed point has fired, and returns the process that stands at it."""
        flag = eventually(lambda: next((self.points / "reached").iterdir(), None))
        return next(server for server in self.servers if server.process.pid == int(flag.name))

    def release(self, server: Server) -> None:
        (self.points / "reached" / str(server.process.pid)).unlink()

    def crash(self) -> None:
        """Kills the process that reaches the armed point."""
        server = self.reached()
        server.kill()
        self.release(server)
