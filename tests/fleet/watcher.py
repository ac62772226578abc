"""A throwaway Prometheus that scrapes a fleet, and evaluates the shipped alerts."""

import json
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any

from servers import ROOT, answers, end, eventually, free_port, launch

ALERTS = ROOT / "helm/files/alerts.yaml"


class Prometheus:
    def __init__(self, folder: Path, jobs: dict[str, list[str]]) -> None:
        """`jobs` has the URLs of each job's servers."""
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        scrapes = [
            {"job_name": job, "static_configs": [{"targets": [url.removeprefix("http://") for url in urls]}]}
            for job, urls in jobs.items()
        ]
        timing = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        settings = folder / "prometheus.json"
        settings.write_text(json.dumps({"global": timing, "rule_files": [str(ALERTS)], "scrape_configs": scrapes}))
        flags = [f"--config.file={settings}", f"--storage.tsdb.path={folder}/tsdb", f"--web.listen-address={address}"]
        self.process = launch(["prometheus", *flags], {}, folder / "prometheus.log")
        eventually(lambda: answers(f"{self.url}/-/ready"))

    def close(self) -> None:
        end(self.process)

    def ask(self, path: str, **parameters: str) -> Any:
        with urllib.request.urlopen(f"{self.url}/api/v1/{path}?{urllib.parse.urlencode(parameters)}") as answer:
            return json.load(answer)["data"]

    def query(self, expression: str) -> list[dict[str, Any]]:
        return self.ask("query", query=expression)["result"]

    def alerts(self, expression: str = 'ALERTS{alertstate="firing"}') -> set[tuple[str, ...]]:
        """Each as its name, and then the values of its own labels in order of their names."""
        common = {"__name__", "alertname", "alertstate", "job", "severity"}
        return {
            (labels["alertname"], *(labels[name] for name in sorted(labels.keys() - common)))
            for labels in (series["metric"] for series in self.query(expression))
        }
