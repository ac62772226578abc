"""Every format gives the same table, and a damaged file gives none of its rows."""

import gzip
import io
import random
import zipfile
import zlib
from collections.abc import Callable
from datetime import date, time, timedelta

import pytest
from formats import EXPECTED, NAMES, RULES, SAVERS, as_avro, avro, parquet, tarred, workbook, zipped
from workdir import ITEMS, Workdir, table

SMALL = b"id,item,qty\n1,mug,4\n"


@pytest.mark.parametrize("name", SAVERS)
def test_the_same_table_in_each_format(work: Workdir, name: str) -> None:
    load = work.load(SAVERS[name](), RULES)
    assert (load.text(), load.report["status"]) == (EXPECTED, "ok")
    assert work.call("cat", "in/a").stdout.startswith(",".join(NAMES).upper().encode() + b"\n1,")


@pytest.mark.parametrize("name", sorted(SAVERS.keys() - {"csv", "jsonl"}))
def test_a_file_that_is_cut_off_is_held(work: Workdir, name: str) -> None:
    whole = SAVERS[name]()
    lengths = [len(whole) * 6 // 10, len(whole) - 3] if name != "tar" else [600, 1024, 2048]
    for length in lengths:
        work.write(f"in/{length}", whole[:length])
    work.write("rules.yaml", RULES)
    load = work.run(code=3)
    assert (load.rows(), load.codes) == ([], ["corrupt"] * len(lengths))


@pytest.mark.parametrize("name", SAVERS)
def test_random_damage_never_fails_the_load(work: Workdir, name: str) -> None:
    rng, whole = random.Random(name), SAVERS[name]()
    for number in range(150):
        damaged = bytearray(whole)
        for _ in range(rng.randint(1, 3)):
            damaged[rng.randrange(len(whole))] = rng.choice([0, 1, 0x7F, 0xFF, rng.randrange(256)])
        work.write(f"in/{number}", bytes(damaged))
    work.write("in/empty", b"")
    work.write("rules.yaml", RULES)
    load = work.run(code=3)
    assert "panicked" not in load.stderr
    assert len({dataset["source"] for dataset in load.report["datasets"]}) == 151


def test_a_wrong_checksum_in_one_member_holds_them_all(work: Workdir) -> None:
    large = SMALL + b"2,bowl,9\n" * 200_000
    archive = zipped({"a.csv": SMALL, "b.csv": large + b"3,jug,1\n"}, zipfile.ZIP_STORED)
    work.write("in/b", SMALL)
    load = work.load(archive.replace(b"3,jug", b"3,rug"), code=3)
    assert (load.rows(), load.codes) == (["1,mug,4"], ["corrupt"])
    assert "in b.csv" in load.stderr


def test_members_are_datasets_in_stored_order(work: Workdir) -> None:
    members = {
        "z.csv": SMALL,
        "../../up.csv": SMALL,
        "read.me": b"hello",
        "scan": b"%PDF-1.4",
        "in.tar": tarred({"x": SMALL}),
    }
    rules = "ignore: ['*.me']\n" + table("id, type: int", extra=", lineage: [source_dataset]")
    load = work.load(zipped(members), rules, code=3)
    assert load.rows() == ["1,z.csv", "1,../../up.csv", "1,in.tar/x"]
    assert (load.report["ignored"], load.codes) == (["a/read.me"], ["unreadable"])
    assert not list(work.path.parent.rglob("up.csv"))


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_two_members_of_one_name_are_not_taken_for_one(work: Workdir) -> None:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("a.csv", SMALL)
        archive.writestr("a.csv", SMALL + b"2,bowl,9\n")
    assert "same name" in work.load(out.getvalue(), code=3).stderr


def test_a_password_is_named(work: Workdir) -> None:
    archive = bytearray(zipped({"a.csv": SMALL}))
    archive[6] |= 1
    archive[archive.index(b"PK\1\2") + 8] |= 1
    assert work.load(bytes(archive), code=3).codes == ["encrypted"]


def bomb() -> bytes:
    packer = zlib.compressobj(9, wbits=31)
    return packer.compress(SMALL) + b"".join(packer.compress(b"\n" * (1 << 20)) for _ in range(200)) + packer.flush()


@pytest.mark.parametrize(
    ("make", "flags", "setting"),
    [
        (lambda: zipped({"1": zipped({"2": zipped({"3": zipped({"4": SMALL})})})}), [], "max_archive_depth"),
        (lambda: gzip.compress(gzip.compress(gzip.compress(gzip.compress(SMALL)))), [], "max_archive_depth"),
        (lambda: zipped({str(n): SMALL for n in range(9)}), ["--max-members=8"], "max_members"),
        (lambda: tarred({str(n): SMALL for n in range(9)}), ["--max-members=8"], "max_members"),
        (bomb, ["--max-expansion=100000000"], "max_expansion"),
        (lambda: zipped({"a": b"\n" * 9_000_000}, zipfile.ZIP_BZIP2), ["--max-expansion=1000"], "max_expansion"),
        (lambda: b'{"a":' * 129 + b"1" + b"}" * 129, [], "max_depth"),
        (lambda: b"[" * 100_000, [], "max_depth"),
        (lambda: b"<a>" * 129 + b"</a>" * 129, [], "max_depth"),
        (lambda: b'[{"a": "' + b"x" * 200_000 + b'"}]', ["--max-record-bytes=1000"], "max_record_bytes"),
        (lambda: b"<?xml?><a>" + b"x" * 200_000 + b"</a>", ["--max-record-bytes=1000"], "max_record_bytes"),
        (lambda: b"".join(b'{"k%d": 1}\n' % n for n in range(70_000)), [], "max_columns"),
    ],
    ids=range(12),
)
def test_limits_are_refused_by_name(work: Workdir, make: Callable[[], bytes], flags: list[str], setting: str) -> None:
    load = work.load(make(), ITEMS, *flags, code=3)
    assert load.codes == ["over_limit"] and setting in load.stderr


def test_three_archives_deep_is_within_the_limit(work: Workdir) -> None:
    innermost = zipped({"3.csv.gz": gzip.compress(SMALL)})
    assert work.load(gzip.compress(tarred({"1": zipped({"2": innermost})}))).rows() == ["1,mug,4"]


def test_an_avro_block_that_holds_more_than_it_declares(work: Workdir) -> None:
    whole = as_avro("null")
    count = whole.index(b"0123456789abcdef") + 16
    assert whole[count] == 2 * 3
    assert work.load(whole[:count] + b"\4" + whole[count + 1 :], RULES, code=3).codes == ["corrupt"]


@pytest.mark.parametrize("name", ["xlsx", "json", "avro", "parquet"])
def test_a_typed_number_is_never_two_way(work: Workdir, name: str) -> None:
    records = [{"n": 1.125}, {"n": 2.375}]
    files = {
        "xlsx": workbook(s=[["n"], [1.125], [2.375]]),
        "json": b'[{"n": 1.125}, {"n": 2.375}]',
        "avro": avro({"n": "double"}, records),
        "parquet": parquet(records),
    }
    assert work.load(files[name], table("n, type: float, decimal_mark: ','")).rows() == ["1.125", "2.375"]


def test_a_sheets_times_formulas_and_long_numbers(work: Workdir) -> None:
    rows = [
        ["id", "at", "day"],
        [1, time(9, 30), date(2025, 2, 1)],
        [12345678901234567, timedelta(hours=26), "02/03/2025"],
    ]
    rows.append([3, "=A1&B1", None])
    rules = table("id, type: int", "at, type: string", "day, type: date, formats: ['%d/%m/%Y']")
    load = work.load(workbook(s=rows), rules)
    assert load.rows() == ["1,09:30:00,2025-02-01", ",26:00:00,2025-03-02", "3,,"]
    assert load.losses == [(3, "id", "not_int", "12345678901234600"), (4, "at", "error_cell", "=A1&B1")]


def test_a_sheets_closing_rows_and_late_column(work: Workdir) -> None:
    rows = [["Stock"], [], ["id", "item", "qty"], *([n, "mug", 1] for n in range(9000))]
    rows += [[9000, "jug", 1, "late"], [None, "Total", 9001], [], ["Source: the depot"]]
    load = work.load(workbook(s=rows))
    assert (len(load.rows()), load.codes) == (9001, ["rejected_records", "rejected_records", "beyond_header"])
    assert load.log("rejects.jsonl", "line", "text") == [(9005, ",Total,9001,"), (9007, "Source: the depot,,,")]


def test_fixed_width(work: Workdir) -> None:
    text = "id item qty\n1  café   4\n22 bowls 19\n3  jug\n4\n5  cup    1 extra\n"
    load = work.load(text, f"read: {{widths: [3, 5, 3]}}\n{ITEMS}")
    assert load.rows() == ["1,café,4", "22,bowls,19", "3,jug,"]
    assert load.rejects == [(5, "too_few_cells"), (6, "too_many_cells")]


def test_digits_that_a_workbook_has_lost_are_no_decimal(work: Workdir) -> None:
    load = work.load(
        workbook(s=[["v"], [1.2345678901234567e18], [1.5]]), table("v, type: decimal, precision: 30, scale: 1")
    )
    assert (load.rows()[1], [value for *_, value in load.losses]) == ("1.5", ["1234567890123460000"])


def test_row_groups_keep_their_order_and_their_lines(work: Workdir) -> None:
    """Late rows stand for far more text than the first ones suggest."""
    notes = ["", "a\0b", "x" * 12, "é" * 7, "y" * 32, "z" * 33]
    records = [{"id": str(n), "note": notes[n % 6] * (300 if n > 3000 else 1)} for n in range(9000)]
    records[8999]["id"] = "none"
    content = parquet(records, row_group_size=2500)
    load = work.load(content, table("id, type: int", "note, type: string"), "--threads=2")
    rows = [f"{record['id']},{record['note']}".replace("\0", "") for record in records]
    assert load.rows() == [*rows[:-1], rows[-1].removeprefix("none")]
    assert [line for line, *_ in load.losses] == [9000]
    assert work.call("cat", "in/a").stdout.decode().splitlines()[1:] == rows


@pytest.mark.parametrize("name", ["gzip", "avro", "parquet"])
def test_with_no_rules_a_file_that_breaks_off_is_held_for_that(work: Workdir, name: str) -> None:
    records = [{"n": n * 7919 % 100_003} for n in range(100_000)]
    files = {
        "gzip": lambda: gzip.compress(b"n\n" + b"".join(b"%d\n" % record["n"] for record in records))[:-9],
        "avro": lambda: avro({"n": "long"}, records)[:-9],
        "parquet": lambda: (whole := parquet(records, write_page_checksum=True))[:999] + bytes(9) + whole[1008:],
    }
    work.write("in/a", files[name]())
    work.write("in/b", SMALL)
    load = work.run(code=3)
    assert [[problem["code"] for problem in it["problems"]] for it in load.report["datasets"]] == [["corrupt"], []]
    assert list(load.report["tables"]) == ["b"] and load.rows("b.csv") == ["1,mug,4"]
    assert b"a: it is cut off or corrupt" in work.call("infer", "in", code=3).stderr


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_row_group_is_cut_to_fit_the_parts(work: Workdir, suffix: str) -> None:
    chance = random.Random(1)
    records = [{"note": chance.randbytes(16).hex()} for _ in range(150_000)]
    work.write("in/a", parquet(records, row_group_size=50_000))
    written = work.run("--format", suffix, "--part-size", "1MiB").report["tables"]["a"]
    assert written["rows"] == len(records)
    assert max(file["bytes"] for file in written["files"]) <= 1 << 20
