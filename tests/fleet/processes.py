"""A fleet of real processes, with a state of its own."""

import json
import os
import signal
import subprocess
import urllib.request
import uuid
from pathlib import Path
from typing import Any

from servers import BUCKET, Rabbit, Store, answers, end, eventually, free_port, launch


class Server:
    """A dispatcher or a worker."""

    def __init__(self, command: list[str], environment: dict[str, str], log: Path, port: int) -> None:
        self.log, self.url = log, f"http://127.0.0.1:{port}"
        self.process = launch([*command, "--listen", f"127.0.0.1:{port}"], environment, log)
        eventually(lambda: self.process.poll() is not None or self.is_ready())
        assert self.process.poll() is None, log.read_text()

    def is_ready(self) -> bool:
        return answers(f"{self.url}/readyz")

    def signal(self, number: signal.Signals) -> None:
        self.process.send_signal(number)

    def kill(self) -> None:
        end(self.process)

    def peak_mebibytes(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024

    def events(self, message: str) -> list[dict[str, Any]]:
        events = [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]
        return [event for event in events if event["message"] == message]

    def metric(self, name: str, label: str = "") -> float:
        """The sum of the series that have this label value."""
        with urllib.request.urlopen(f"{self.url}/metrics") as page:
            series = [line.rsplit(" ", 1) for line in page.read().decode().splitlines() if not line.startswith("#")]
        return sum(float(value) for labels, value in series if labels.split("{")[0] == name and label in labels)


class Fleet:
    def __init__(self, binary: str, minio: Store, rabbit: Rabbit, folder: Path) -> None:
        self.binary, self.minio, self.rabbit, self.folder = binary, minio, rabbit, folder
        name = uuid.uuid4().hex[:12]
        self.root = f"s3://{BUCKET}/{name}"
        self.state, self.queue = f"{self.root}/state", f"trommel.{BUCKET}.{name}.state"
        self.port = free_port()
        self.environment = minio.environment | {
            "TROMMEL_AMQP_URL": rabbit.url,
            "TROMMEL_STATE": self.state,
            "TROMMEL_ALLOW": self.root,
            "TROMMEL_URL": f"http://127.0.0.1:{self.port}",
        }
        self.servers: list[Server] = []
        self.clients: list[subprocess.Popen[str]] = []

    def serve(self, command: list[str], port: int) -> Server:
        log = self.folder / f"{command[0]}-{len(self.servers)}.log"
        self.servers.append(Server([self.binary, *command], self.environment, log, port))
        return self.servers[-1]

    def dispatcher(self, *flags: str, port: int | None = None) -> Server:
        """By default, the one that clients call."""
        return self.serve(["dispatcher", *flags], port or self.port)

    def worker(self, *flags: str) -> Server:
        return self.serve(["worker", *flags], free_port())

    def begin(self, *arguments: str) -> subprocess.Popen[str]:
        pipe = subprocess.PIPE
        command, environment = [self.binary, *arguments], os.environ | self.environment
        self.clients.append(
            subprocess.Popen(command, cwd=self.folder, env=environment, stdout=pipe, stderr=pipe, text=True)
        )
        return self.clients[-1]

    def call(self, *arguments: str, status: int = 0) -> tuple[str, str]:
        return finish(self.begin(*arguments), status)

    def status(self, load: str) -> dict[str, Any]:
        return json.loads(self.call("status", load, "--json")[0])

    def close(self) -> None:
        for client in self.clients:
            client.kill()
            client.wait()
        for server in self.servers:
            server.kill()


def finish(client: subprocess.Popen[str], status: int = 0, seconds: float = 120) -> tuple[str, str]:
    """Its standard output and error."""
    output, errors = client.communicate(timeout=seconds)
    assert client.returncode == status, f"exit status {client.returncode}: {errors}"
    return output, errors
