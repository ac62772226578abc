"""Writes a first corpus for each target, mostly from the test cases and the manual."""

import json
import re
import tomllib
from pathlib import Path

FUZZ = Path(__file__).resolve().parent
ROOT = FUZZ.parent
DOCUMENTS = [
    '{"bank": "wrapper", "rows": [{"id": 1, "to": {"city": "nested"}, "items": [{"sku": "inside"}]}], "tags": ["listed"]}',
    '{"id": 1, "name": "ledger"}\n{"id": 2.5, "items": [{"sku": "inside"}]}\n',
    '<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e "x">]><a k="v"><b><c>1</c><d>&e;</d><d/></b><b><![CDATA[y]]></b>z</a>',
]
VALUES = [
    "-$1,234.50",
    "1.234,5 €",
    "(12.5%)",
    "1e5",
    "Wed, 1st Oct 2025 9:30 pm",
    "2025-10-01T09:30:00.5+02:00",
    "01/02/2025",
]


def task(start: str) -> str:
    reading = {"sides": ["first", None], "mixed_currencies": False, "mixed_percentages": False}
    stretch = {"start": {start: {"offset": 7, "line": 2}}, "stop": 30}
    chunk = {"upload": 0, "chunk": 1, "stretch": stretch, "readings": [reading] * 3}
    body = {"load": "id", "work": {"job": {"chunk": chunk}}, "attempt": 1, "beat_millis": 9}
    return json.dumps({"version": 1, "body": body})


def seeds() -> dict[str, list[str]]:
    cases = [case for path in (ROOT / "tests/cases").glob("*.toml") for case in tomllib.loads(path.read_text())["case"]]
    loads = [(case.get("rules", ""), text) for case in cases for text in case.get("files", {}).values()]
    loads += re.findall(
        r"```yaml\n(.*?)```\s*```text in/\S+\n(.*?)```", (ROOT / "docs/rules.md").read_text(), re.DOTALL
    )
    loads = [(rules, text) for rules, text in loads if isinstance(text, str)]
    return {
        "documents": DOCUMENTS + [text for _, text in loads if text.startswith(("{", "[", "<"))],
        "messages": [task("at"), task("near")],
        "rules": [f"{rules}\0{text}" for rules, text in loads],
        "sniffer": [text for _, text in loads],
        "tokenizer": [f"2x{text}" for _, text in loads],
        "values": [f"00{value}" for value in VALUES],
    }


if __name__ == "__main__":
    for target, texts in seeds().items():
        (FUZZ / "corpus" / target).mkdir(parents=True, exist_ok=True)
        for number, text in enumerate(texts):
            (FUZZ / "corpus" / target / f"seed-{number}").write_text(text)
