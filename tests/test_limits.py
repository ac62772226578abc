"""Each limit, at its default: what is within it loads, and what is past it is refused, in capped memory and CPU time."""

import gzip
import io
import json
import resource
import tarfile
from collections.abc import Callable

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from formats import parquet, tarred, zipped
from workdir import Load, Workdir, table

MIB = 1 << 20
RECORD, COLUMNS, DEPTH, MEMBERS = 16 * MIB, 16_384, 128, 100_000
SMALL = b"id,note\n1,mug\n"
RULES = table("id, type: int")


def capped() -> None:
    """Far above what a debug build needs, and far below what reading on would take."""
    resource.setrlimit(resource.RLIMIT_DATA, (512 * MIB, 512 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def load(work: Workdir, content: bytes, *flags: str, code: int) -> Load:
    work.write("in/a", content)
    work.write("rules.yaml", RULES)
    return work.run("--threads=2", *flags, code=code, preexec_fn=capped)


def endless(opening: bytes, filler: bytes) -> bytes:
    """Two gibibytes, in a file of about 200 kB."""
    return zstandard.compress(opening) + zstandard.compress(filler * (16 * MIB // len(filler))) * 128


def line(length: int) -> bytes:
    return SMALL + b"1,mug\n" * 200 + b"2," + b"x" * (length - 2) + b"\n"


def columns(count: int) -> bytes:
    return ",".join(["id", *(f"c{n}" for n in range(count - 1))]).encode() + b"\n" + b"1," * (count - 1) + b"1\n"


def keys(count: int) -> bytes:
    return json.dumps([{"id": 1} | {f"k{n}": 1 for n in range(count - 1)}]).encode()


def objects(depth: int) -> bytes:
    return b'{"id": 1, "a":' * depth + b"1" + b"}" * depth


def elements(depth: int) -> bytes:
    return b"<r><id>1</id>" + b"<a>" * (depth - 1) + b"</a>" * (depth - 1) + b"</r>"


def archives(depth: int) -> bytes:
    return SMALL if depth == 0 else (zipped if depth % 2 else tarred)({"a": archives(depth - 1)})


def members(count: int) -> bytes:
    return zipped({"a": SMALL} | {f".{n}": b"" for n in range(count - 1)})


@pytest.mark.parametrize(
    ("make", "limit", "setting"),
    [
        (line, RECORD, "max_record_bytes"),
        (columns, COLUMNS, "max_columns"),
        (keys, COLUMNS, "max_columns"),
        (objects, DEPTH, "max_depth"),
        (elements, DEPTH, "max_depth"),
        (archives, 3, "max_archive_depth"),
        (members, MEMBERS, "max_members"),
    ],
)
def test_a_limit_is_exact_and_can_be_raised(
    work: Workdir, make: Callable[[int], bytes], limit: int, setting: str
) -> None:
    rows = load(work, make(limit), code=0).rows()
    assert rows[0] == "1"
    past = make(limit + 1)
    refused = load(work, past, code=3)
    assert refused.codes == ["over_limit"] and setting in refused.stderr
    assert load(work, past, f"--{setting.replace('_', '-')}={limit + 1}", code=0).rows() == rows


@pytest.mark.parametrize(
    ("opening", "filler", "setting"),
    [
        (SMALL, b"x", "max_record_bytes"),
        (b"id", b",", "max_record_bytes"),
        (b'{"id": 1}\n{"id": 2}\n{"id": "', b"x", "max_record_bytes"),
        (b'[{"id": "', b"x", "max_record_bytes"),
        (b"<?xml?><a><id>", b"x", "max_record_bytes"),
        (b"[", b"[", "max_depth"),
        (b"<?xml?>", b"<a>", "max_depth"),
        (SMALL, b"\n", "max_expansion"),
    ],
    ids=range(8),
)
def test_a_refusal_does_not_read_on(work: Workdir, opening: bytes, filler: bytes, setting: str) -> None:
    flags = [] if setting == "max_expansion" else [f"--max-expansion={MIB * MIB}"]
    refused = load(work, endless(opening, filler), *flags, code=3)
    assert refused.codes == ["over_limit"] and setting in refused.stderr


@pytest.mark.parametrize(("mebibytes", "code"), [(1023, 0), (1024, 3)])
def test_any_upload_may_expand_to_a_gibibyte(work: Workdir, mebibytes: int, code: int) -> None:
    padding = tarfile.TarInfo(".padding")
    padding.size = mebibytes * MIB
    frames = [padding.tobuf(), bytes(MIB), tarred({"a.csv": SMALL})]
    opening, zeros, closing = map(zstandard.compress, frames)
    loaded = load(work, opening + zeros * mebibytes + closing, code=code)
    assert (loaded.rows(), loaded.codes) == (([], ["over_limit"]) if code else (["1"], []))


def test_a_small_upload_may_expand_a_thousandfold(work: Workdir) -> None:
    packed = gzip.compress(zstandard.compress(SMALL + b"\n" * MIB))
    assert load(work, packed, code=0).rows() == ["1"]
    assert "max_expansion" in load(work, packed, "--max-expansion=1000", code=3).stderr


def test_a_document_of_thousands_of_lists_loads_in_little_memory(work: Workdir) -> None:
    work.write("in/a", json.dumps({f"k{n}": [{"id": n}] for n in range(3000)}))
    assert len(work.run(preexec_fn=capped).rows("a.csv")) == 3000


def test_parquet_counts_against_the_expansion(work: Workdir) -> None:
    packed = parquet([{"id": 1, "note": "x" * 8 * MIB}], compression="zstd", write_statistics=False)
    assert load(work, packed, code=0).rows() == ["1"]
    assert "max_expansion" in load(work, packed, "--max-expansion=1000", code=3).stderr


@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize("short_rows", [0, 10_000])
def test_a_parquet_dictionary_is_not_spelt_out_at_once(work: Workdir, is_nested: bool, short_rows: int) -> None:
    rows = short_rows + 10_000
    notes = pa.DictionaryArray.from_arrays([int(n >= short_rows) for n in range(rows)], ["x", "x" * 60_000])
    columns = {"id": range(rows), "note": pa.StructArray.from_arrays([notes], ["text"]) if is_nested else notes}
    pq.write_table(pa.table(columns), out := io.BytesIO(), row_group_size=10_000)
    assert len(load(work, out.getvalue(), code=0).rows()) == rows


@pytest.mark.parametrize(("files", "rows"), [(1, 12_000), (130, 90)])
def test_small_uploads_that_expand_far_take_little_memory(work: Workdir, files: int, rows: int) -> None:
    packed = zstandard.compress(b"id,note\n" + (b"1," + b"x" * 60_000 + b"\n") * rows)
    for number in range(files):
        work.write(f"in/{number}", packed)
    work.write("rules.yaml", RULES)
    assert work.run("--threads=2", preexec_fn=capped).report["tables"]["t"]["rows"] == files * rows


def test_a_parquet_row_that_stands_for_gigabytes_is_refused(work: Workdir) -> None:
    notes = pa.DictionaryArray.from_arrays([0] * 100_000, ["x" * 60_000])
    pq.write_table(
        pa.table({"id": [1], "notes": pa.ListArray.from_arrays([0, len(notes)], notes)}), out := io.BytesIO()
    )
    assert "max_record_bytes" in load(work, out.getvalue(), code=3).stderr
