"""The chart, on a real API server, and its pods as real processes."""

import base64
import json
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pika
import pytest
import yaml
from cluster import Cluster
from feed import WEBHOOK_SECRET, Receiver, clean
from servers import ROOT, SECRET, answers, end, eventually, free_port, launch
from trial import RULES, Trial

CHART, CORE = ROOT / "helm", "/api/v1/namespaces/loads"
LEAST = {"state": "s3://acme/state", "allow": ["s3://acme"]}
OPTIONS = ["keda", "serviceMonitor", "prometheusRule", "dashboard", "networkPolicy", "ingress"]
EVERYTHING = {option: {"enabled": True} for option in OPTIONS} | {
    "ingress": {"enabled": True, "host": "trommel.example", "tlsSecret": "tls", "className": "public"},
    "networkPolicy": {"enabled": True, "egress": [{"ports": [{"port": 443}]}]},
    "serviceAccount": {"annotations": {"eks.amazonaws.com/role-arn": "arn:aws:iam::000000000000:role/trommel"}},
}
DEFINITIONS = {
    ("keda.sh", "v1alpha1"): ["ScaledObject", "TriggerAuthentication"],
    ("monitoring.coreos.com", "v1"): ["ServiceMonitor", "PrometheusRule"],
}


@pytest.fixture
def cluster(tmp_path_factory: pytest.TempPathFactory, needs: Callable[[str], None]) -> Iterator[Cluster]:
    for program in ["helm", "etcd", "kube-apiserver"]:
        needs(program)
    with closing(Cluster(tmp_path_factory.mktemp("cluster"))) as cluster:
        eventually(cluster.is_ready, 300)
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ["enforce", "warn"]}
        cluster.create("/api/v1/namespaces", {"metadata": {"name": "loads", "labels": labels}})
        for (group, version), kinds in DEFINITIONS.items():
            for kind in kinds:
                cluster.define(group, version, kind)
        yield cluster


def manuals_values() -> dict[str, Any]:
    return yaml.safe_load(re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/operations.md").read_text(), re.DOTALL)[0])


class Pod:
    """Does a kubelet's work for a deployment's pod, but for a folder as its root and free ports on loopback."""

    def __init__(self, cluster: Cluster, fleet: Trial, server: str, name: str) -> None:
        self.cluster, self.root = cluster, fleet.folder / name
        self.template = cluster.get(f"/apis/apps/v1/namespaces/loads/deployments/trommel-{server}")["spec"]["template"]
        cluster.create(f"{CORE}/pods", {"metadata": self.template["metadata"] | {"name": name}, "spec": self.spec})
        (container,) = self.spec["containers"]
        self.ports = {port["name"]: (port["containerPort"], free_port()) for port in container["ports"]}
        self.mount()
        environment = dict(filter(None, map(self.variable, container["env"])))
        self.log = fleet.folder / f"{name}.log"
        # Nothing of the tests' own environment may help it.
        bare = ["env", *(f"--unset={name}" for name in os.environ.keys() - environment.keys())]
        self.process = launch([*bare, fleet.binary, *container["args"]], environment, self.log)
        self.probes = [container[f"{kind}Probe"]["httpGet"] for kind in ["startup", "liveness", "readiness"]]

    @property
    def spec(self) -> dict[str, Any]:
        return self.template["spec"]

    def close(self) -> None:
        end(self.process)

    def url(self, port: str) -> str:
        return f"http://127.0.0.1:{self.ports[port][1]}"

    def is_ready(self) -> bool:
        assert self.process.poll() is None, self.log.read_text()
        return all(answers(self.url(probe["port"]) + probe["path"]) for probe in self.probes)

    def mount(self) -> None:
        """Again, it brings up to date all but what is mounted by `subPath`."""
        volumes = {volume["name"]: volume for volume in self.spec["volumes"]}
        for mount in self.spec["containers"][0]["volumeMounts"]:
            place, source = self.root / mount["mountPath"][1:], volumes[mount["name"]].get("configMap")
            files = self.cluster.get(f"{CORE}/configmaps/{source['name']}").get("data", {}) if source else {}
            (place.parent if "subPath" in mount else place).mkdir(parents=True, exist_ok=True)
            if "subPath" not in mount:
                for name, text in files.items():
                    (place / ".new").write_text(text)
                    (place / ".new").replace(place / name)
            elif not place.exists():
                place.write_text(files[mount["subPath"]])

    def variable(self, entry: dict[str, Any]) -> tuple[str, str] | None:
        if reference := entry.get("valueFrom", {}).get("secretKeyRef"):
            data = self.cluster.get(f"{CORE}/secrets/{reference['name']}")["data"]
            is_absent = reference.get("optional") and reference["key"] not in data
            return None if is_absent else (entry["name"], base64.b64decode(data[reference["key"]]).decode())
        addresses = {f"0.0.0.0:{inner}": f"127.0.0.1:{outer}" for inner, outer in self.ports.values()}
        value = addresses.get(entry["value"], entry["value"])
        return entry["name"], f"{self.root}{value}" if value.startswith("/") else value


def test_the_chart_installs_and_upgrades_and_its_pods_load(cluster: Cluster, fleet: Trial) -> None:
    secrets = {"amqp-url": fleet.rabbit.url, "token": SECRET, "webhook-secret": WEBHOOK_SECRET}
    secrets |= {"access-key-id": "tester", "secret-access-key": SECRET}
    cluster.create(f"{CORE}/secrets", {"metadata": {"name": "trommel"}, "stringData": secrets})
    values = json.loads(json.dumps(manuals_values()).replace("s3://acme", fleet.root))
    values["feeds"]["orders"].pop("schedule")
    values["feeds"]["orders"]["poll"] = 0.2
    own = {"env": [{"name": "AWS_EC2_METADATA_DISABLED", "value": "true"}]}
    values |= {"s3": {"endpoint": fleet.minio.url}, "dispatcher": own, "worker": own}
    values["secrets"] = {key: {"name": "trommel"} for key in ["accessKeyId", "secretAccessKey"]}

    def release(verb: str, rules: str) -> None:
        (fleet.folder / "values.json").write_text(json.dumps(values))
        (fleet.folder / "rules.yaml").write_text(rules)
        files = ["-f", fleet.folder / "values.json", "--set-file", f"rules.orders\\.yaml={fleet.folder}/rules.yaml"]
        cluster.helm(verb, "trommel", CHART, "-n", "loads", *files)

    def load(number: int) -> list[str]:
        fleet.minio.put(f"{values['feeds']['orders']['watch']}/{number}.csv", clean(number))
        message = eventually(lambda: receiver.heard[number - 1 :])[0]["data"]
        assert (message["status"], message["counts"]["rows"]) == ("ok", 1)
        return list(fleet.report(message["out"])["tables"])

    with closing(Receiver()) as receiver:
        values["webhook"] = {"url": receiver.url}
        release("install", RULES)
        with (
            closing(Pod(cluster, fleet, "dispatcher", "d1")) as dispatcher,
            closing(Pod(cluster, fleet, "worker", "w1")) as worker,
        ):
            eventually(lambda: dispatcher.is_ready() and worker.is_ready())
            assert load(1) == ["orders"]
            assert answers(f"{dispatcher.url('metrics')}/metrics") and not answers(f"{dispatcher.url('http')}/metrics")

            values |= EVERYTHING
            release("upgrade", RULES.replace("orders:", "sales:"))
            deployments = cluster.get("/apis/apps/v1/namespaces/loads/deployments")["items"]
            assert [it["spec"]["template"] for it in deployments] == [dispatcher.template, worker.template]
            dispatcher.mount()
            eventually(lambda: dispatcher.log.read_text().count("read a feed's rules") == 2)
            assert load(2) == ["sales"]

            values["feeds"]["orders"]["format"] = "jsonl"
            release("upgrade", RULES)
            with closing(Pod(cluster, fleet, "dispatcher", "d2")) as successor:
                eventually(successor.is_ready)
                dispatcher.process.terminate()
                assert dispatcher.process.wait(60) == 0 and successor.template != dispatcher.template
                assert load(3) == ["orders"] and len(receiver.heard) == 3

    grace = next(int(it["value"]) for it in worker.spec["containers"][0]["env"] if it["name"] == "TROMMEL_GRACE")
    assert worker.spec["terminationGracePeriodSeconds"] > grace + 5
    (trigger,) = cluster.get("/apis/keda.sh/v1alpha1/namespaces/loads/scaledobjects/trommel")["spec"]["triggers"]
    with pika.BlockingConnection(pika.URLParameters(fleet.rabbit.url)) as connection:
        connection.channel().queue_declare(trigger["metadata"]["queueName"], passive=True)
    assert trigger["metadata"]["protocol"] == "http"
    seen = cluster.helm("get", "all", "trommel", "-n", "loads") + dispatcher.log.read_text() + worker.log.read_text()
    assert SECRET not in seen and WEBHOOK_SECRET not in seen
    # The namespace does refuse what is not restricted.
    lax = {"metadata": {"name": "lax"}, "spec": worker.spec | {"securityContext": {}}}
    assert "violates PodSecurity" in cluster.ask(f"{CORE}/pods", lax)[1]


@pytest.fixture
def render(
    tmp_path: Path, needs: Callable[[str], None]
) -> Callable[[dict[str, Any]], subprocess.CompletedProcess[str]]:
    def template(values: dict[str, Any]) -> subprocess.CompletedProcess[str]:
        (tmp_path / "values.json").write_text(json.dumps(LEAST | values))
        command = ["helm", "template", "night", CHART, "-n", "loads", "-f", tmp_path / "values.json"]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    needs("helm")
    return template


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"state": ""}, "state"),
        ({"allow": []}, "allow"),
        ({"worker": {"thread": 2}}, "thread"),
        ({"feeds": {"a": {"watch": "s3://acme/in", "rules": "a.yaml"}}}, "out"),
        ({"webhook": {"url": "https://user:password@next.example/"}}, "url"),
        ({"secrets": {"token": "in the clear"}}, "token"),
        ({"secrets": {"accessKeyId": {"name": "keys"}}}, "secretAccessKey"),
        ({"rules": {"a.yaml": ""}, "rulesConfigMap": "mine"}, "either"),
        ({"ingress": {"enabled": True}}, "ingress.host"),
        ({"prometheusRule": {"enabled": True, "overrides": {"Late": False}}}, "no alert Late"),
    ],
)
def test_bad_values_are_refused(render: Callable[..., Any], values: dict[str, Any], cause: str) -> None:
    assert (done := render(values)).returncode == 1 and cause in done.stderr


def test_the_charts_alerts_are_the_shared_ones_for_its_own_dispatchers(
    render: Callable[..., Any], needs: Callable[[str], None]
) -> None:
    needs("promtool")
    overrides = {"TrommelDeadLetters": False, "TrommelLoadStuck": {"for": "1h", "labels": {"severity": "info"}}}
    done = render(EVERYTHING | {"prometheusRule": {"enabled": True, "overrides": overrides}})
    found = {(it["kind"], it["metadata"]["name"]): it for it in yaml.safe_load_all(done.stdout)}
    spec = found["PrometheusRule", "night-trommel"]["spec"]
    subprocess.run(["promtool", "check", "rules", "/dev/stdin"], input=json.dumps(spec), text=True, check=True)
    service = found["Service", "night-trommel-dispatcher"]
    monitor = found["ServiceMonitor", "night-trommel"]["spec"]
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["endpoints"][0]["port"] in [port["name"] for port in service["spec"]["ports"]]
    selector = '{namespace="loads",job="night-trommel-dispatcher"}'
    shared = yaml.safe_load((CHART / "files/alerts.yaml").read_text())["groups"][0]["rules"]
    assert spec["groups"][0]["rules"] == [
        rule | {"expr": re.sub(r"trommel_\w+", rf"\g<0>{selector}", rule["expr"])} | overrides.get(rule["alert"], {})
        for rule in shared
        if rule["alert"] != "TrommelDeadLetters"
    ]
    assert "replicas" not in found["Deployment", "night-trommel-worker"]["spec"]
