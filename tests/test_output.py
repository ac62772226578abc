"""Other programs read what is written, with no options beyond the header."""

import json
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from workdir import Load, Postgres, Workdir, table

RULES = table(
    "s, type: string",
    "i, type: int",
    "f, type: float",
    "d, type: decimal, precision: 9, scale: 2",
    "w, type: decimal, scale: 4",
    "b, type: bool",
    "e, type: enum, values: ['a,b', C]",
    "day, type: date",
    "at, type: datetime",
    "utc, type: timestamp",
)
FILE = """s;i;f;d;w;b;e;day;at;utc
"=1+1, ""é""\\
two";-9223372036854775808;1e300;-1,5;123456789012345678901234567890,5;yes;A,B;1.2.1969;2025-10-01 09:30:00.25;2025-10-01T09:30+02
plain;9223372036854775807;0,1;9999999,99;-0,0001;0;c;9999-12-31;1900-01-01 00:00;1970-01-01T00:00Z
nulls;;;;;;;;;
"""
ROWS = [
    (
        *('=1+1, "é"\\\ntwo', -(2**63), 1e300, Decimal("-1.50"), Decimal("123456789012345678901234567890.5"), True),
        *("a,b", date(1969, 2, 1), datetime(2025, 10, 1, 9, 30, 0, 250000), datetime(2025, 10, 1, 7, 30, tzinfo=UTC)),
    ),
    (
        *("plain", 2**63 - 1, 0.1, Decimal("9999999.99"), Decimal("-0.0001"), False),
        *("C", date(9999, 12, 31), datetime(1900, 1, 1), datetime(1970, 1, 1, tzinfo=UTC)),
    ),
    ("nulls", *[None] * 9),
]


def tuples(rows: pa.Table) -> list[tuple[object, ...]]:
    return [tuple(row.values()) for row in rows.to_pylist()]


def test_parquet_has_real_types(work: Workdir) -> None:
    path = work.load(FILE, RULES, "--format", "parquet").out / "t.parquet"
    assert tuples(pq.read_table(path)) == ROWS
    assert tuples(pa.table(duckdb.sql(f"from '{path}'"))) == ROWS


def test_duckdb_and_pyarrow_read_the_csv(work: Workdir) -> None:
    path = work.load(FILE, RULES).out / "t.csv"
    for rows in (pa.table(duckdb.sql(f"from '{path}'")), pyarrow.csv.read_csv(path)):
        for column, name in [(0, "s"), (1, "i"), (2, "f"), (5, "b"), (7, "day"), (8, "at"), (9, "utc")]:
            assert rows[name].to_pylist() == [row[column] for row in ROWS]


def test_jsonl_keeps_digits(work: Workdir) -> None:
    lines = work.load(FILE, RULES, "--format", "jsonl").text("t.jsonl").splitlines()
    rows = [tuple(json.loads(line, parse_float=Decimal).values()) for line in lines]
    assert [row[:2] + row[3:7] for row in rows] == [row[:2] + row[3:7] for row in ROWS]


def test_postgresql_copies_the_csv(work: Workdir, postgres: Postgres) -> None:
    types = "s text, i int8, f float8, d numeric, w numeric, b bool, e text, day date, at timestamp, utc timestamptz"
    postgres.sql(f"create table copied ({types}); create table lone (s text)")
    postgres.sql("copy copied from stdin (format csv, header)", work.load(FILE, RULES).text().encode())
    found = postgres.sql("select length(s), i, f, d, b, e, day, at, extract(epoch from utc)::int from copied")
    assert found.splitlines() == [
        "14|-9223372036854775808|1e+300|-1.50|t|a,b|1969-02-01|2025-10-01 09:30:00.25|1759303800",
        "5|9223372036854775807|0.1|9999999.99|f|C|9999-12-31|1900-01-01 00:00:00|0",
        "5||||||||",
    ]
    lone = work.load("s\nbefore\n\\.\nafter\n", table("s, type: string"))
    postgres.sql("copy lone from stdin (format csv, header)", lone.text().encode())
    assert postgres.sql("select s from lone").splitlines() == ["before", "\\.", "after"]


def check_statistics(load: Load) -> None:
    file = pq.ParquetFile(load.out / "t.parquet")
    for group in range(file.num_row_groups):
        for position, column in enumerate(file.read_row_group(group).columns):
            statistics = file.metadata.row_group(group).column(position).statistics
            assert statistics.null_count == column.null_count
            if column.null_count < len(column):
                least, greatest = pc.min_max(column).as_py().values()
                is_long = isinstance(least, str) and max(len(least.encode()), len(greatest.encode())) > 64
                assert statistics.min <= least and greatest <= statistics.max
                assert is_long or (statistics.min, statistics.max) == (least, greatest)


@pytest.mark.parametrize("rows", [1, 2, 65, 257, 258, 5000])
def test_every_parquet_encoding(work: Workdir, rows: int) -> None:
    rng = random.Random(rows)
    columns = {
        "row": ("int", list(range(rows))),
        "wide": ("int", [rng.randint(-(2**63), 2**63 - 1) >> rng.choice([0, 5, 9]) for _ in range(rows)]),
        "narrow": ("int", [rng.choice([None, rng.randint(-9, 10**12)]) for _ in range(rows)]),
        "void": ("int", [None] * rows),
        "float": ("float", [round(rng.uniform(-1e4, 1e4), rng.choice([1, 2, 4, 9])) for _ in range(rows)]),
        "few": ("float", [rng.choice([None, 0.5, -2.25, 1e-7]) for _ in range(rows)]),
        "flag": ("bool", [rng.choice([None, True, False]) for _ in range(rows)]),
        "day": ("date", [date.fromordinal(rng.randint(1, 3_652_059)) for _ in range(rows)]),
        "same": ("string", ["x"] * rows),
        "word": ("string", [rng.choice([None, f"w{rng.randrange(300)}"]) for _ in range(rows)]),
        "text": ("string", [f"{'é' * rng.randrange(50)}{rng.random()}" for _ in range(rows)]),
        "none": ("string", [None] * rows),
    }
    expected = list(zip(*(values for _, values in columns.values()), strict=True))
    lines = [",".join("" if value is None else str(value) for value in row) for row in [tuple(columns), *expected]]
    rules = table(*(f"{name}, type: {kind}" for name, (kind, _) in columns.items()))
    load = work.load("\n".join(lines), rules, "--format", "parquet", "--decimal-mark", ".")
    assert tuples(pq.read_table(load.out / "t.parquet")) == expected
    assert duckdb.sql(f"from '{load.out}/t.parquet'").fetchall() == expected
    check_statistics(load)
    floats = columns["float"][1]
    query = f"select stats_min_value, stats_max_value from parquet_metadata('{load.out}/t.parquet') where column_id = 4"
    assert [float(bound) for bound in duckdb.sql(query).fetchall()[0]] == [min(floats), max(floats)]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_each_part_stands_alone(work: Workdir, suffix: str) -> None:
    text = "id,item,qty\n" + "".join(f"{n},item {n * 7919},{n % 9}\n" for n in range(20_000))
    work.load(text)
    load = work.run("--format", suffix, "--part-size", "64KiB")
    files = load.report["tables"]["t"]["files"]
    assert [file["path"] for file in files] == [f"t/part-{n + 1:05}.{suffix}" for n in range(len(files))]
    assert len(files) > 2
    assert all(file["bytes"] == (load.out / file["path"]).stat().st_size for file in files)
    assert duckdb.sql(f"select id from '{load.out}/t/*.{suffix}'").fetchall() == [(n,) for n in range(20_000)]


def test_a_table_with_no_rows_keeps_its_columns(work: Workdir) -> None:
    work.load("id,item,qty\n")
    assert pq.read_table(work.run("--format", "parquet").out / "t.parquet").column_names == ["id", "item", "qty"]


def test_parquet_does_not_round_nanoseconds(work: Workdir) -> None:
    text, rules = "id,at\n1,2025-01-01 10:00:00.1234567\n", table("id, type: int", "at, type: datetime")
    assert work.load(text, rules).rows() == ["1,2025-01-01T10:00:00.1234567"]
    assert work.run("--format", "parquet").losses == [(2, "at", "too_precise", "2025-01-01 10:00:00.1234567")]


def test_a_lone_null_is_not_a_blank_line(work: Workdir) -> None:
    assert work.load('n\n1\nNA\n""\n\n2\n', table("n, type: int")).text() == 'n\n1\n""\n""\n2\n'


def test_a_cell_respelt_at_the_same_length_is_not_copied_as_it_was(work: Workdir) -> None:
    rules = table("e, type: enum, values: [US]", "s, type: string")
    assert work.load('e,s\nUS,"a"\nUS,"a,b"\nus,', rules).text() == 'e,s\nUS,a\nUS,"a,b"\nUS,\n'


def test_escapes_at_every_place_in_long_cells(work: Workdir) -> None:
    rng = random.Random(1)
    pieces = ['"', '""', "\\", "\n", "\x01", "\x1f", "é", "x", "y" * 31, "z" * 70]
    cells = ["a" + "".join(rng.choices(pieces, k=length)) + "z" for length in [*range(60), 5_000, 40_000]]
    cells += ["\x01" * 3_000, "~" * 63 + "\U0010ffff" * 5]
    text = "item,id\n" + "".join('"' + cell.replace('"', '""') + '",1\n' for cell in cells)
    lines = work.load(text, table("item, type: string"), "--format", "jsonl").text("t.jsonl").split("\n")
    assert lines[:-1] == [json.dumps({"item": cell}, ensure_ascii=False, separators=(",", ":")) for cell in cells]
    assert pq.read_table(work.run("--format", "parquet").out / "t.parquet")["item"].to_pylist() == cells
