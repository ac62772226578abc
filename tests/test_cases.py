"""The loads with known results in cases/."""

import subprocess
import sys
from pathlib import Path

import pytest
from workdir import ROOT, TROMMEL

CASES = ROOT / "tests/cases"


@pytest.mark.parametrize("kind", sorted(CASES.glob("*.toml")), ids=lambda kind: kind.stem)
def test_cases(kind: Path) -> None:
    command = [sys.executable, CASES / "run.py", "--product", TROMMEL, kind.stem]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
