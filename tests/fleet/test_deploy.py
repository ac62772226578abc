"""The alerts, and as much of deploy/ as can be tried without a container engine."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest
import yaml
from feed import Feed
from processes import finish
from servers import BUCKET, ROOT, Rabbit, Seaweed, eventually
from trial import Trial, orders
from watcher import ALERTS

DEPLOY = ROOT / "deploy"
PASSWORDS = dict.fromkeys(["S3_SECRET", "RABBITMQ_PASSWORD", "TROMMEL_TOKEN", "GRAFANA_PASSWORD"], "password")


def test_every_alert_has_a_passing_test_and_a_runbook_entry(needs: Callable[[str], None]) -> None:
    needs("promtool")
    cases = Path(__file__).with_name("alerts.yaml")
    subprocess.run(["promtool", "test", "rules", cases], check=True)
    checks = [check for case in yaml.safe_load(cases.read_text())["tests"] for check in case["alert_rule_test"]]
    manual = (ROOT / "docs/operations.md").read_text()
    for rule in yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]:
        name = rule["alert"]
        assert {"exp_alerts" in check for check in checks if check["alertname"] == name} == {True, False}, name
        assert f"\n### {name}\n" in manual and rule["annotations"]["runbook"] == f"docs/operations.md#{name.lower()}"


def test_every_metric_is_documented_and_every_one_that_is_read_exists() -> None:
    crates = ["dispatcher", "worker", "shared/transport"]
    source = "".join(path.read_text() for crate in crates for path in (ROOT / crate).rglob("*.rs"))
    metrics = set(re.findall(r'"(trommel_\w+)",', source))
    assert metrics == set(re.findall(r"`(trommel_\w+)", (ROOT / "docs/metrics.md").read_text()))
    read = re.findall(r"trommel_\w+", ALERTS.read_text() + ALERTS.with_name("dashboard.json").read_text())
    assert {name.removesuffix("_bucket") for name in read} <= metrics


@pytest.fixture
def services(needs: Callable[[str], None]) -> dict[str, Any]:
    needs("docker-compose")
    command = ["docker-compose", "--env-file", os.devnull, "-f", DEPLOY / "compose.yaml", "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, env=os.environ | PASSWORDS))["services"]


def mount(service: dict[str, Any], root: Path) -> None:
    for volume in service["volumes"]:
        if volume["type"] == "bind":
            source, target = Path(volume["source"]), root / volume["target"][1:]
            target.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if source.is_dir() else shutil.copy)(source, target)


def test_the_compose_file_mounts_what_exists_and_opens_only_loopback(
    services: dict[str, Any], tmp_path: Path, needs: Callable[[str], None]
) -> None:
    needs("promtool")
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    for name in ["prometheus", "grafana"]:
        mount(services[name], tmp_path)
    checked = subprocess.check_output(["promtool", "check", "config", tmp_path / "etc/prometheus/prometheus.yml"])
    assert b"1 rule files found" in checked
    (provider,) = yaml.safe_load((DEPLOY / "grafana/dashboards.yaml").read_text())["providers"]
    assert [path.name for path in (tmp_path / provider["options"]["path"][1:]).iterdir()] == ["trommel.json"]


def test_the_images_context_holds_the_whole_workspace(tmp_path: Path) -> None:
    for name in re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, tmp_path / name)
    command = ["cargo", "tree", "--locked", "--offline", "--depth=0"]
    subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.DEVNULL)
    for path in tmp_path.rglob("*.rs"):
        included = re.findall(r'include_(?:str|bytes)!\("(.*?)"', path.read_text())
        assert all((path.parent / name).exists() for name in included), path
    (version,) = re.findall(r'rust-version = "(.*)"', (ROOT / "Cargo.toml").read_text())
    assert f"FROM rust:{version}-" in (DEPLOY / "Dockerfile").read_text()


def test_the_fleet_on_seaweedfs(
    services: dict[str, Any], rabbit: Rabbit, tmp_path: Path, needs: Callable[[str], None]
) -> None:
    """Started as the compose file starts it, and with that file's feed."""
    needs("weed")
    (tmp_path / "weed").mkdir()
    with (
        closing(Seaweed(tmp_path / "weed", services["seaweedfs"]["command"])) as store,
        closing(Trial(os.environ["TROMMEL"], store, rabbit, tmp_path)) as fleet,
    ):
        mount(services["dispatcher"], tmp_path)
        feed, feeds = Feed(fleet), tmp_path / services["dispatcher"]["environment"]["TROMMEL_FEEDS"][1:]
        feeds.write_text(feeds.read_text().replace("s3://trommel", fleet.root))
        fleet.environment |= {"TROMMEL_FEEDS": str(feeds), "TROMMEL_SILENCE": "10"}
        fleet.start(workers=2)
        assert [bucket["Name"] for bucket in store.client.list_buckets()["Buckets"]] == [BUCKET]

        # Large enough for the store to join its parts by copying them.
        fleet.upload({"a.csv": orders(12_000, padding=1000), "b +ü.csv": orders(3)})
        finish(fleet.submit("--wait", chunk_size="8MiB"))
        fleet.assert_exact()

        for name in ["acme.csv", "again.csv"]:
            store.put(f"{fleet.root}/incoming/{name}", (ROOT / "examples/incoming/acme.csv").read_bytes())
        eventually(lambda: len(feed.status()["holds"]) == 1)
        first, second = feed.settled(2)
        assert (first["rows"] > 0, first["held"], second["rows"], second["held"]) == (True, 0, 0, 1)
        assert not any(server.events("cannot keep a feed") + server.events("cannot sweep") for server in fleet.servers)
