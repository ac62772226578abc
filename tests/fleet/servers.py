"""Throwaway S3 and RabbitMQ servers on loopback."""

import io
import itertools
import os
import random
import shutil
import signal
import socket
import subprocess
import tarfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import boto3
from botocore.config import Config

T = TypeVar("T")
ROOT = Path(__file__).parents[2]
BUCKET = "bucket"
SECRET = "n0t-f0r-the-l0g"
PORTS = itertools.cycle(random.SystemRandom().sample(range(20_000, 32_000), 12_000))


def eventually(condition: Callable[[], T | None], seconds: float = 90) -> T:
    """Waits for a true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {condition}")
        time.sleep(0.02)
    return value


def free_port() -> int:
    """One below the range that the system hands out, so that no connection takes it while its server restarts."""
    while True:
        port = next(PORTS)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
                return port
            except OSError:
                continue


def answers(url: str) -> bool:
    try:
        urllib.request.urlopen(url, timeout=5).close()
        return True
    except OSError:
        return False


def launch(command: list[str], environment: dict[str, str], log: Path) -> subprocess.Popen[bytes]:
    with log.open("ab") as output:
        return subprocess.Popen(
            command, env=os.environ | environment, stdout=output, stderr=output, start_new_session=True
        )


def end(process: subprocess.Popen[bytes]) -> None:
    """Kills a process that `launch` started, and its children."""
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class Store:
    """An S3 server, with one bucket."""

    process: subprocess.Popen[bytes]

    def __init__(self, user: str = "tester") -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": user,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.client = self.connect("s3")

    def connect(self, service: str, **settings: Any) -> Any:
        keys = {"aws_access_key_id": self.environment["AWS_ACCESS_KEY_ID"], "aws_secret_access_key": SECRET}
        return boto3.client(service, "us-east-1", endpoint_url=self.url, config=Config(**settings), **keys)

    def close(self) -> None:
        end(self.process)

    def put(self, url: str, data: bytes) -> None:
        self.client.put_object(Bucket=BUCKET, Key=key(url), Body=data)

    def get(self, url: str) -> bytes:
        return self.client.get_object(Bucket=BUCKET, Key=key(url))["Body"].read()

    def delete(self, url: str) -> None:
        self.client.delete_object(Bucket=BUCKET, Key=key(url))

    def names(self, url: str) -> list[str]:
        prefix = key(url) + "/"
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=prefix)
        return [entry["Key"].removeprefix(prefix) for page in pages for entry in page.get("Contents", [])]

    def files(self, url: str) -> dict[str, bytes]:
        return {name: self.get(f"{url}/{name}") for name in self.names(url)}

    def unfinished(self, url: str) -> list[str]:
        uploads = self.client.list_multipart_uploads(Bucket=BUCKET).get("Uploads", [])
        return [upload["Key"] for upload in uploads if upload["Key"].startswith(key(url) + "/")]


class Minio(Store):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        settings = {"MINIO_ROOT_USER": "tester", "MINIO_ROOT_PASSWORD": SECRET}
        settings |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "HOME": str(folder)}
        command = ["minio", "server", "--address", f"127.0.0.1:{self.port}", str(folder / "data")]
        self.process = launch(command, settings, folder / "minio.log")
        eventually(lambda: answers(f"{self.url}/minio/health/cluster"))
        self.client.create_bucket(Bucket=BUCKET)

    def put_all(self, url: str, files: dict[str, bytes]) -> None:
        """MinIO unpacks an archive into objects much sooner than it takes them one by one."""
        data = io.BytesIO()
        with tarfile.open(fileobj=data, mode="w", format=tarfile.GNU_FORMAT) as archive:
            for name, text in files.items():
                member = tarfile.TarInfo(f"{key(url)}/{name}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text))
        client, unpack = self.connect("s3", read_timeout=900), {"snowball-auto-extract": "true"}
        client.put_object(Bucket=BUCKET, Key="all.tar", Body=data.getvalue(), Metadata=unpack)


class Seaweed(Store):
    """Started with `arguments`, but on loopback, and with nothing to make its bucket but the first write."""

    def __init__(self, folder: Path, arguments: list[str]) -> None:
        super().__init__()
        ports = [f"-{part}.port={free_port()}" for part in ["master", "volume", "filer"]]
        ports += [f"-{part}.port.grpc={free_port()}" for part in ["master", "volume", "filer", "s3"]]
        sockets = [f"-{part}.localSocket={folder / part}.sock" for part in ["filer", "s3"]]
        own = [f"-dir={folder}", "-s3.ip.bind=127.0.0.1", f"-s3.port={self.port}", *ports, *sockets]
        self.process = launch(["weed", *arguments, *own], self.environment, folder / "weed.log")
        eventually(lambda: answers(f"{self.url}/healthz"))


def key(url: str) -> str:
    return url.removeprefix(f"s3://{BUCKET}/")


class Rabbit:
    def __init__(self, folder: Path, settings: str = "") -> None:
        self.folder, self.port = folder, free_port()
        self.url = f"amqp://tester:{SECRET}@127.0.0.1:{self.port}/%2f"
        (folder / "plugins").write_text("[].\n")
        (folder / "rabbitmq.conf").write_text(
            f"listeners.tcp.1 = 127.0.0.1:{self.port}\n"
            "distribution.listener.interface = 127.0.0.1\n"
            f"default_user = tester\ndefault_pass = {SECRET}\n{settings}"
        )
        self.environment = {
            "HOME": str(folder),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(free_port()),
            "RABBITMQ_NODENAME": "trommel@localhost",
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_MNESIA_BASE": str(folder / "data"),
            "RABBITMQ_LOG_BASE": str(folder / "logs"),
            "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
            # By default, consumer time-outs are only looked for once a minute.
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-rabbit channel_tick_interval 500",
        }
        self.epmd = launch(["epmd"], self.environment, folder / "epmd.log")
        self.start()

    def start(self) -> None:
        log = self.folder / "rabbitmq.log"
        log.write_text("")
        self.process = launch(["rabbitmq-server"], self.environment, log)
        eventually(lambda: self.process.poll() is not None or "completed with" in log.read_text())
        assert self.process.poll() is None, log.read_text()

    def kill(self, wipe: bool = False) -> None:
        end(self.process)
        if wipe:
            shutil.rmtree(self.folder / "data")

    def close(self) -> None:
        self.kill()
        end(self.epmd)
