"""On seeded dirty files, the accounts balance, and no way of splitting the work changes a byte."""

import json
import os
import random

import pyarrow.parquet as pq
import pytest
from workdir import Load, Workdir, table

COLUMNS = ["id, type: int", "note, type: string", "day, type: date", "amount, type: float"]
DIRT = ['"', '"', '""', ",", "\n", "\r\n", "\r", "\0", "\udcff", "\nid,note,day,amount\n", "\n,,,\n", '\n9,x",y,"z\n']


def dirty_file(rng: random.Random, rows: int) -> bytes:
    end = rng.choice(["\n", "\r\n", "\r"])
    evidence = rng.choice([0, 0.01, 0.3])
    text = ""
    for row in range(rows):
        note = rng.choice(
            ["plain", '"a, b"', f'"two{end}lines"', '"say ""hi"""', '5" disk', "", '"1,a,b,c\n2,a,b,c\n"']
        )
        day = "25/03/2025" if rng.random() < evidence else f"0{rng.randint(1, 9)}/0{rng.randint(1, 9)}/2025"
        amount = '"2,5"' if rng.random() < evidence else rng.choice(["1.250", "7", "n/a", "3.500", "7", "7", "7", "?"])
        line = f"{row},{note},{day},{amount}{end}"
        if rng.random() < 0.04:
            at = rng.randrange(len(line))
            line = line[:at] + rng.choice(DIRT) + line[at:]
        text += line
    closing = rng.choice(["", f"{end}Total,,,9{end}* a note{end}", "\x1a", '1,"cut'])
    return f"Title{end}id,note,day,amount{end}{text}{closing}".encode(errors="surrogateescape")


def check_accounts(load: Load) -> None:
    datasets = load.report["datasets"]
    for dataset in datasets:
        assert dataset["records"] == dataset["rows"] + dataset["rejected"] + dataset["skipped"]
    assert len(load.rejects) == sum(dataset["rejected"] for dataset in datasets)
    invalid = sum(column["invalid"] for dataset in datasets for column in dataset["columns"])
    assert len([loss for loss in load.losses if loss[2] != "cut"]) == invalid
    loaded = sum(dataset["rows"] for dataset in datasets if dataset["status"] != "held")
    assert len(load.text("t.jsonl").split("\n")) - 1 == loaded == load.report["tables"]["t"]["rows"]


def prepare(work: Workdir, seed: int, sizes: list[int]) -> None:
    rng = random.Random(seed)
    for number, rows in enumerate(sizes):
        work.write(f"in/{number}.csv", dirty_file(rng, rows))
    work.write("in/held.csv", "nothing,alike\n")
    read = rng.choice(["", "", "skip_last: 2", "multiline: false", "short_rows: pad, long_rows: cut", "comment: '1'"])
    lineage = rng.choice(["", ", lineage: [source_file, source_line]"])
    work.write("rules.yaml", f"read: {{{read}}}\nlimits: {{alert_above: 0.5}}\n" + table(*COLUMNS, extra=lineage))


@pytest.mark.parametrize("seed", range(30))
def test_small_files_in_tiny_chunks(work: Workdir, seed: int) -> None:
    prepare(work, seed, [3, 40, 150])
    whole = work.run("--format", "jsonl", "--threads", "1", code=3, env=os.environ | {"TROMMEL_SIMD": "off"})
    check_accounts(whole)
    for size in (16, 17 + seed, 257, 2000):
        assert work.run("--format", "jsonl", "--chunk-size", str(size), code=3).essence() == whole.essence(), size


@pytest.mark.parametrize("seed", range(4))
def test_large_files_on_many_threads(work: Workdir, seed: int) -> None:
    prepare(work, seed, [50_000, 10, 9_000])
    whole = work.run("--format", "jsonl", "--threads", "1", code=3)
    check_accounts(whole)
    for flags in (["--threads", "5"], ["--threads", "3", "--chunk-size", "700KiB"], ["--chunk-size", "33333"]):
        assert work.run("--format", "jsonl", *flags, code=3).essence() == whole.essence(), flags

    # Small parts make small blocks, and so many guessed boundaries.
    parts = work.run("--format", "jsonl", "--part-size", "40KiB", "--threads", "3", code=3)
    files = parts.report["tables"]["t"]["files"]
    assert "".join(parts.text(file["path"]) for file in files) == whole.text("t.jsonl")
    assert (parts.rejects, parts.losses) == (whole.rejects, whole.losses)
    assert max(file["bytes"] for file in files) <= 40 * 1024

    columnar = pq.read_table(work.run("--format", "parquet", "--chunk-size", "300KiB", code=3).out / "t.parquet")
    rows = [row | {"day": row["day"] and str(row["day"])} for row in columnar.to_pylist()]
    assert rows == [json.loads(line) for line in whole.text("t.jsonl").split("\n")[:-1]]


def test_a_file_made_to_defeat_every_guess(work: Workdir) -> None:
    load = work.load("a,b,c\n" + 'a",b,"c\n' * 300, table("a, type: string", "b, type: string"), code=3)
    assert load.dataset["records"] == load.dataset["rows"] + load.dataset["rejected"] + load.dataset["skipped"]


def test_a_record_much_longer_than_a_block(work: Workdir) -> None:
    cell = "1,x,2\n" * 300_000 + "end"
    work.load(f'id,item,qty\n1,"{cell}",2\n2,mug,x\n')
    for flags in ([], ["--chunk-size", "100KiB"]):
        load = work.run(*flags)
        assert load.text() == f'id,item,qty\n1,"{cell}",2\n2,mug,\n'
        assert load.losses == [(300_003, "qty", "not_int", "x")]


@pytest.mark.parametrize(
    ("cells", "last", "extra"),
    [
        ("2025-02-01,1", "2025-03-25,1", ", lineage: [source_line]"),
        ("01/02/2025,1", "03/25/2025,1", ""),
        (",1", "03/25/2025,1", ", lineage: [source_line]"),
        ("2025-02-01,x", "2025-03-25,1", ", limits: {hold_above: 1}"),
    ],
    ids=["lines", "late evidence", "late dates", "much loss"],
)
def test_what_the_first_rows_foretell_is_cleaned_once(work: Workdir, cells: str, last: str, extra: str) -> None:
    text = "id,day,qty\n" + "".join(f"{n},{cells}\n" for n in range(3_000)) + f"0,{last}\n"
    whole = work.load(text, table("id, type: int", "day, type: date", "qty, type: int", extra=extra))
    cut = work.run("--chunk-size", "2KiB")
    assert cut.essence() == whole.essence()
    assert cut.report["timing"]["chunks"] > 9
    assert cut.report["timing"]["repairs"] == 0


def test_a_chunk_that_starts_inside_a_long_cell_finds_its_end(work: Workdir) -> None:
    cell = 'a line of ""prose""\n' * 5_000 + "end"
    whole = work.load("id,item,qty\n" + f'1,"{cell}",2\n' * 22)
    cut = work.run("--chunk-size", "512KiB")
    assert cut.essence() == whole.essence()
    assert (cut.report["timing"]["chunks"], cut.report["timing"]["repairs"]) == (5, 0)
