"""Writes a larger day of uploads for `examples/rules.yaml`, with faults in it: `python3 examples/busy_day.py DIR`."""

import random
import sys
from collections.abc import Callable
from pathlib import Path

HEADER = "Cust No,Full Name,Joined,Balance,Country"
chance = random.Random(1)


def write(path: Path, rows: int, spoil: Callable[[int, list[str]], None], header: str = HEADER) -> None:
    lines = [header]
    for row in range(1, rows + 1):
        day, balance = f"2025-09-{chance.randint(1, 30):02}", f"{chance.uniform(0, 900):.2f}"
        cells = [str(row), f"Customer {row}", day, balance, chance.choice(["US", "SG", "MY"])]
        spoil(row, cells)
        lines.append(",".join(cells))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")


def bad_batch(row: int, cells: list[str]) -> None:
    if chance.random() < 0.3 * 2 ** -(((row - 31_000) / 2500) ** 2) + 0.002:
        cells[2] = chance.choice(["TBC", "31/09/2025", "45928", "pending"])
    if row > 44_000 and chance.random() < 0.08:
        cells[1] = f"Customer {row}, Ltd"


def spelt_out(_: int, cells: list[str]) -> None:
    if chance.random() < 0.012:
        cells[4] = chance.choice(["Malaysia", "Singapore"])


def main(folder: Path) -> None:
    write(folder / "acme/customers.csv", 48_000, bad_batch)
    write(folder / "straits/october.csv", 12_500, spelt_out)
    write(folder / "harbour/export.csv", 6_200, lambda *_: None, HEADER.replace("Balance", "Balance Due"))
    write(folder / "kestrel/daily.csv", 9_400, lambda *_: None)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
