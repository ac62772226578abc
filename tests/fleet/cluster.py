"""A throwaway Kubernetes API server. It admits and stores what it is given, and runs no pods."""

import json
import ssl
import subprocess
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

import trustme
from servers import end, eventually, free_port, launch

TOKEN = "for-the-tests"


class Cluster:
    def __init__(self, folder: Path) -> None:
        client, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        etcd = [f"--data-dir={folder}/etcd", f"--listen-client-urls={client}", f"--advertise-client-urls={client}"]
        etcd += [f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"]
        self.processes = [launch(["etcd", *etcd, f"--initial-cluster=default={peer}"], {}, folder / "etcd.log")]

        port, authority = free_port(), trustme.CA()
        self.url, self.folder, self.tls = f"https://127.0.0.1:{port}", folder, ssl.create_default_context()
        authority.configure_trust(self.tls)
        authority.cert_pem.write_to_path(folder / "ca.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        (folder / "tokens.csv").write_text(f"{TOKEN},tester,tester,system:masters\n")
        keys = ["tls-cert-file", "tls-private-key-file", "service-account-key-file", "service-account-signing-key-file"]
        flags = [f"--{key}={folder}/server.pem" for key in keys]
        flags += [f"--etcd-servers={client}", f"--secure-port={port}", f"--token-auth-file={folder}/tokens.csv"]
        flags += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]
        flags += [f"--service-account-issuer={self.url}", "--service-cluster-ip-range=10.0.0.0/24"]
        self.processes.append(launch(["kube-apiserver", *flags], {}, folder / "kube-apiserver.log"))
        settings = {
            "clusters": [{"name": "it", "cluster": {"server": self.url, "certificate-authority": "ca.pem"}}],
            "users": [{"name": "it", "user": {"token": TOKEN}}],
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        }
        (folder / "config").write_text(json.dumps(settings | {"current-context": "it"}))

    def close(self) -> None:
        for process in reversed(self.processes):
            end(process)

    def is_ready(self) -> bool:
        assert self.processes[1].poll() is None, (self.folder / "kube-apiserver.log").read_text()
        try:
            return self.ask("/readyz")[0] == 200
        except OSError:
            return False

    def ask(self, path: str, body: Any = None) -> tuple[int, str]:
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
        request = urllib.request.Request(self.url + path, body and json.dumps(body).encode(), headers)
        try:
            with urllib.request.urlopen(request, context=self.tls) as answer:
                return answer.status, answer.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def get(self, path: str) -> Any:
        status, text = self.ask(path)
        assert status == 200, text
        return json.loads(text)

    def create(self, path: str, body: Any) -> None:
        status, text = self.ask(path, body)
        assert status == 201, text

    def define(self, group: str, version: str, kind: str) -> None:
        """Stands in for an operator's own definition, and takes any fields."""
        plural = f"{kind.lower()}s"
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
        spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": versions}
        definition = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
        self.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
        eventually(lambda: kind in self.ask(f"/apis/{group}/{version}")[1])

    def helm(self, *arguments: str | Path) -> str:
        homes = [f"--{name}={self.folder}/{name}" for name in ["repository-cache", "repository-config"]]
        command = ["helm", f"--kubeconfig={self.folder}/config", *homes, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.folder, check=False)
        assert done.returncode == 0 and "PodSecurity" not in done.stderr, done.stderr
        return done.stdout
