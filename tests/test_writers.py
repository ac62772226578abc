"""Files as other libraries write them, at the edges of what the formats allow."""

import io
import re
import zipfile
from datetime import datetime, timedelta

import duckdb
import fastavro
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from formats import workbook, zipped
from workdir import Workdir, table

SMALL = b"id,item,qty\n1,mug,4\n"
ROWS = [["id", "item", "qty"], [1, "mug", 4444]]


def parts(archive: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


@pytest.mark.parametrize(("old", "new"), [(b">4444<", b">4445<"), (b">mug<", b">rug<")])
def test_a_workbook_with_a_wrong_checksum_is_held(work: Workdir, old: bytes, new: bytes) -> None:
    load = work.load(zipped(parts(workbook(s=ROWS)), zipfile.ZIP_STORED).replace(old, new), code=3)
    assert (load.rows(), load.codes) == ([], ["corrupt"])


def test_a_zip_does_not_pass_for_one_inside_it_or_after_it(work: Workdir) -> None:
    books = zipped({f"{name}.xlsx": workbook(s=ROWS) for name in "abc"}, zipfile.ZIP_STORED)
    work.write("in/cut", books[: len(books) * 8 // 10])
    load = work.load(zipped({"a.csv": SMALL}) + zipped({"b.csv": SMALL}), code=3)
    assert (load.rows(), load.codes) == ([], ["corrupt", "corrupt"])


def test_a_zip_that_lists_more_than_it_counts_is_held(work: Workdir) -> None:
    archive = bytearray(zipped({"a.csv": SMALL, "b.csv": SMALL}))
    archive[-14] = archive[-12] = 1
    assert work.load(bytes(archive), code=3).codes == ["corrupt"]


def test_a_letter_in_a_zip_holds_only_itself(work: Workdir) -> None:
    odt = zipped({"mimetype": b"application/vnd.oasis.opendocument.text", "content.xml": b"<a/>"})
    load = work.load(zipped({"a.odt": odt, "b.docx": zipped({"word/document.xml": b"<a/>"}), "c.csv": SMALL}), code=3)
    assert (load.rows(), load.codes) == (["1,mug,4"], ["unreadable", "unreadable"])


def test_a_unit_in_a_number_format_makes_no_date(work: Workdir) -> None:
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["net", "mass", "day", "span"])
    book.active.append([1234.5, 12.5, 45931, timedelta(minutes=-90)])
    for cell, code in zip(book.active[2], ["#,##0.00 EUR", "0.0 kg", "d/m/yyyy", "[h]:mm"], strict=True):
        cell.number_format = code
    book.save(out)
    assert work.load(out.getvalue(), None).rows("a.csv") == ["1234.5,12.5,2025-10-01,-01:30:00"]


def test_a_time_past_midnight_is_no_date(work: Workdir) -> None:
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["ends", "later", "unknown", "at"])
    book.active.append([1, 1.0625, 1, 45931.5])
    for cell, code in zip(book.active[2], ["h:mm", "mm:ss;@", "yyyy-mm-dd h:mm", "h:mm"], strict=True):
        cell.number_format = code
    book.save(out)
    rules = table(*(f"{name}, type: string" for name in ["ends", "later", "unknown", "at"]))
    assert work.load(out.getvalue(), rules).rows() == ["24:00:00,25:30:00,1900-01-01,2025-10-01T12:00:00"]


def test_a_workbook_that_would_be_misread_is_held(work: Workdir) -> None:
    members, sheet = parts(workbook(s=ROWS)), "xl/worksheets/sheet1.xml"

    def with_item(content: bytes) -> bytes:
        cell = b'<c r="B2" t="inlineStr" s="0">' + content + b"</c>"
        return zipped(members | {sheet: re.sub(rb'<c r="B2".*?</c>', cell, members[sheet])})

    assert work.load(with_item(b"<v>cup</v><is><t>cup</t></is>")).rows() == ["1,cup,4444"]
    assert "inline strings" in work.load(with_item(b"<v>cup</v>"), code=3).stderr
    members["xl/styles2.xml"] = members.pop("xl/styles.xml")
    assert "not in styles.xml" in work.load(zipped(members), code=3).stderr


def test_a_zero_that_stands_in_for_a_result_is_none(work: Workdir) -> None:
    members = parts(workbook(s=[["a", "b"], [0, "=1+2"]]))
    sheet = "xl/worksheets/sheet1.xml"
    members[sheet] = (
        members[sheet].replace(b"<v></v>", b"<v>0</v>").replace(b"<v/>", b"<v>0</v>").replace(b"<v />", b"<v>0</v>")
    )
    assert members[sheet].count(b"<v>0</v>") == 2
    load = work.load(zipped(members), table("a, type: int", "b, type: int"))
    assert (load.rows(), load.losses) == (["0,"], [(2, "b", "error_cell", "=1+2")])


def test_int96_keeps_its_years_and_its_nanoseconds(work: Workdir) -> None:
    far, out = pa.array([datetime.fromisoformat("9999-12-31T23:59:59")]), io.BytesIO()
    columns = {"far": far, "fine": pa.array([1], pa.timestamp("ns")), "in": pa.StructArray.from_arrays([far], ["it"])}
    pq.write_table(pa.table(columns), out, use_deprecated_int96_timestamps=True)
    load = work.load(out.getvalue(), table("far, type: datetime", "fine, type: datetime", "in_it, type: datetime"))
    assert load.rows() == ["9999-12-31T23:59:59,1970-01-01T00:00:00.000000001,9999-12-31T23:59:59"]


def test_an_interval_keeps_its_months_and_an_odd_time_costs_its_cell(work: Workdir) -> None:
    path = work.path / "a.parquet"
    duckdb.sql(f"copy (select interval '1 year 2 months 3 days' as span, time '24:00:00' as ends) to '{path}'")
    load = work.load(path.read_bytes(), table("span, type: string", "ends, type: string"))
    assert (load.rows(), [reason for _, _, reason, _ in load.losses]) == (["14 mons 3 days,"], ["error_cell"])


def test_a_uuid_has_its_usual_spelling(work: Workdir) -> None:
    name, path, out = "41424344-4142-4344-4142-434441424344", work.path / "a.parquet", io.BytesIO()
    duckdb.sql(f"copy (select uuid '{name}' as id, {{'of': uuid '{name}'}} as part) to '{path}'")
    text = {"type": "string", "logicalType": "uuid"}
    fields = [{"name": "id", "type": ["null", text]}, {"name": "part_of", "type": text}]
    fastavro.writer(out, {"type": "record", "name": "r", "fields": fields}, [{"id": name, "part_of": name}])
    for content in [path.read_bytes(), out.getvalue()]:
        assert work.load(content, table("id, type: string", "part_of, type: string")).rows() == [f"{name},{name}"]


def test_older_readers_get_the_bounds_of_floats(work: Workdir) -> None:
    load = work.load("n,x\n1,1.5\n2,-2.5\n", table("n, type: int", "x, type: float"), "--format", "parquet")
    bounds = pq.ParquetFile(load.out / "t.parquet").metadata.row_group(0).column(1).statistics
    assert (bounds.min, bounds.max) == (-2.5, 1.5)


def test_a_uuid_beside_an_interval(work: Workdir) -> None:
    name, path = "41424344-4142-4344-4142-434441424344", work.path / "a.parquet"
    duckdb.sql(f"copy (select uuid '{name}' as id, interval '1 day' as span) to '{path}'")
    assert work.load(path.read_bytes(), table("id, type: string")).rows() == [name]
