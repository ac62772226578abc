"""What the tests use to drive the binary and read its output."""

import hashlib
import html
import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

ROOT = Path(__file__).resolve().parent.parent
TROMMEL = os.environ.get("TROMMEL", str(ROOT / "target/debug/trommel"))
ITEMS = "tables: {t: {columns: [{name: id, type: int}, {name: item, type: string}, {name: qty, type: int}]}}"


def table(*columns: str, extra: str = "") -> str:
    """Rules for one table `t`. Each column is `name, type: …`."""
    return "tables: {t: {columns: [" + ", ".join(f"{{name: {column}}}" for column in columns) + f"]{extra}}}}}\n"


def words(page: str) -> str:
    """What a page says, on one line."""
    text = re.sub(r"</?(?:code|bdi|kbd)\b[^>]*>", "", page.split("<body>")[1])
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", text)).split())


@dataclass
class Load:
    out: Path
    stderr: str

    @property
    def report(self) -> dict[str, Any]:
        return json.loads((self.out / "report.json").read_bytes())

    @property
    def dataset(self) -> dict[str, Any]:
        (only,) = self.report["datasets"]
        return only

    @property
    def codes(self) -> list[str]:
        return [problem["code"] for dataset in self.report["datasets"] for problem in dataset["problems"]]

    @property
    def page(self) -> str:
        return self.text("report.html")

    def text(self, name: str = "t.csv") -> str:
        return (self.out / name).read_bytes().decode()

    def rows(self, name: str = "t.csv") -> list[str]:
        return self.text(name).splitlines()[1:]

    def log(self, name: str, *keys: str) -> list[tuple[Any, ...]]:
        entries = map(json.loads, (self.out / name).read_bytes().splitlines())
        return [tuple(entry[key] for key in keys) for entry in entries]

    @property
    def rejects(self) -> list[tuple[Any, ...]]:
        return self.log("rejects.jsonl", "line", "reason")

    @property
    def losses(self) -> list[tuple[Any, ...]]:
        return self.log("losses.jsonl", "line", "column", "reason", "value")

    def essence(self) -> dict[str, Any]:
        """All that must not depend on how the load was split."""
        report = self.report
        del report["timing"], report["files"]
        files = {path.name: path.read_bytes() for path in self.out.iterdir() if path.suffix in (".csv", ".jsonl")}
        return {"report": report, "page": hashlib.sha256(self.page.encode()).hexdigest(), **files}


@dataclass
class Workdir:
    path: Path
    loads: int = 0

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def call(self, *arguments: str | Path, code: int = 0, **options: Any) -> subprocess.CompletedProcess[bytes]:
        command = [TROMMEL, *arguments]
        done = subprocess.run(command, cwd=self.path, capture_output=True, timeout=300, check=False, **options)
        assert done.returncode == code, done.stderr.decode()
        return done

    def run(self, *flags: str, code: int = 0, out: str | None = None, **options: Any) -> Load:
        """Loads `in/`, by `rules.yaml` if there is one, into a new folder."""
        self.loads += 1
        out = out or f"out{self.loads}"
        rules = ["--rules", "rules.yaml"] if (self.path / "rules.yaml").exists() else []
        done = self.call("run", "in", "--out", out, *rules, *flags, code=code, **options)
        return Load(self.path / out, done.stderr.decode())

    def load(self, content: str | bytes, rules: str | None = ITEMS, *flags: str, code: int = 0) -> Load:
        """Loads one file, whose name says nothing of its format, whole and in tiny chunks."""
        self.write("in/a", content)
        if rules:
            self.write("rules.yaml", rules)
        whole = self.run(*flags, code=code)
        if code != 2 and len(content) < 20_000 and "parquet" not in flags:
            assert self.run(*flags, "--chunk-size", "16", code=code).essence() == whole.essence()
        return whole


@dataclass
class Postgres:
    programs: Path
    port: int
    user: str
    password: str

    @property
    def url(self) -> str:
        return f"postgres://{self.user}:{quote(self.password, safe='')}@127.0.0.1:{self.port}/postgres"

    def sql(self, statement: str, stdin: bytes = b"") -> str:
        command = [self.programs / "psql", self.url, "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", statement]
        return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout.decode()
