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
from playwright.sync_api import Browser, Page, expect, sync_playwright
from workdir import Postgres, Workdir


@pytest.fixture
def work(tmp_path: Path) -> Workdir:
    return Workdir(tmp_path)


@pytest.fixture(scope="session")
def chromium() -> Iterator[Browser]:
    program = shutil.which("chromium")
    if not program:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is not installed")
    offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--no-first-run", *offline])


@pytest.fixture
def tab(chromium: Browser) -> Iterator[Page]:
    """A tab in which no page may raise a dialog, fail in a script or break its own security policy."""
    faults: list[object] = []
    expect.set_options(timeout=60_000)
    with chromium.new_context() as context:
        context.set_default_timeout(60_000)
        tab = context.new_page()
        tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("console", lambda note: faults.append(note.text) if "Content Security Policy" in note.text else None)
        yield tab
    assert faults == []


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
