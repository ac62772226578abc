"""Each way to ship trommel gives a program that runs the README's load, away from the checkout.

They build for debugging, on the dependencies that are already compiled. With PROFILE=release they build what users
get, and `cargo package` also compiles each crate from its package.
"""

import os
import re
import shlex
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from workdir import ROOT

PROFILE = os.environ.get("PROFILE", "dev")
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
README = (ROOT / "README.md").read_text()


def call(*command: str | Path, cwd: Path, **variables: str) -> str:
    environment = os.environ | {"PROFILE": PROFILE} | variables
    return subprocess.run(command, cwd=cwd, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout


def assert_loads(program: Path, folder: Path) -> None:
    (arguments,) = re.findall(r"^cargo run --release -- (.*)", README, re.MULTILINE)
    call(program, *shlex.split(arguments), cwd=folder)
    assert len((folder / "out/customers.csv").read_text().splitlines()) == 12
    assert "11 rows loaded" in (folder / "out/report.html").read_text()


@pytest.fixture(scope="module")
def repository(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The working tree, as one commit of a new repository."""
    copy = tmp_path_factory.mktemp("source") / "trommel"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".git", "target", "out", "corpus"))
    call("git", "init", "--quiet", cwd=copy)
    call("git", "add", ".", cwd=copy)
    call("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "All", cwd=copy)
    return copy


@pytest.fixture
def target() -> Iterator[str]:
    """A target folder that starts with the compiled dependencies, and takes with it what a test adds."""
    # Cargo would take the checkout's own crates for those of any copy of it.
    ours = shutil.ignore_patterns("*trommel*")
    with tempfile.TemporaryDirectory(dir=TARGET) as folder:
        for profile in {"debug", "debug" if PROFILE == "dev" else PROFILE}:
            for part, copy in [("deps", os.link), ("build", os.link), (".fingerprint", shutil.copy2)]:
                if (source := TARGET / profile / part).exists():
                    shutil.copytree(source, Path(folder, profile, part), ignore=ours, copy_function=copy)
        yield folder


def test_cargo_install_from_git(repository: Path, target: str, tmp_path: Path) -> None:
    (command,) = re.findall(r"`(cargo install --locked --git .*?)`", README)
    command = shlex.split(command.replace("URL", repository.as_uri()))
    call(*command, "--root", tmp_path, "--profile", PROFILE, cwd=tmp_path, CARGO_TARGET_DIR=target)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    assert_loads(tmp_path / "bin/trommel", tmp_path)


def test_the_release_archive(tmp_path: Path) -> None:
    archive = Path(call(ROOT / "scripts/release", cwd=tmp_path, CARGO_TARGET_DIR=str(TARGET)).strip())
    call("sha256sum", "--check", f"{archive.name}.sha256", cwd=tmp_path)
    call("tar", "-xf", archive, cwd=tmp_path)
    home = tmp_path / archive.name.removesuffix(".tar.gz")
    assert_loads(home / "trommel", home)
    assert (home / "LICENSE").exists() and "--overwrite" in (home / "completions/trommel.bash").read_text()


def test_cargo_package(repository: Path, target: str) -> None:
    flags = ["--no-verify"] if PROFILE == "dev" else []
    call("cargo", "package", "--workspace", "--locked", *flags, cwd=repository, CARGO_TARGET_DIR=target)
    crates = list(Path(target, "package").glob("*.crate"))
    assert len(crates) == 3 + len(list((ROOT / "shared").iterdir()))
    for crate in crates:
        with tarfile.open(crate) as package:
            names = package.getnames()
            for name in (name for name in names if name.endswith(".rs")):
                source = package.extractfile(name).read().decode()
                for included in re.findall(r'include_(?:str|bytes)!\("(.*?)"\)', source):
                    assert os.path.normpath(Path(name).parent / included) in names
