"""Runs the real binary, named by $TROMMEL, in a fresh folder."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from workdir import Postgres, Workdir


@pytest.fixture
def work(tmp_path: Path) -> Workdir:
    return Workdir(tmp_path)


@pytest.fixture(scope="session")
def postgres() -> Iterator[Postgres]:
    """A throwaway server on loopback that asks for a password."""
    initdb = shutil.which("initdb")
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    programs = Path(initdb).resolve().parent
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        server = Postgres(programs, probe.getsockname()[1], "tester", "s3cr3t/pass")
        probe.close()
        Path(folder, "password").write_text(server.password)
        shutil.chown(folder, user or getpass.getuser())

        def control(program: str, *arguments: str) -> None:
            command = [programs / program, "--pgdata", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        control("initdb", "-U", server.user, "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-sync")
        control("pg_ctl", "start", "--wait", "--log=log", "-o", f"-p {server.port} -h 127.0.0.1 -k '' -F")
        try:
            yield server
        finally:
            control("pg_ctl", "stop", "--mode=immediate")
