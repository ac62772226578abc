"""Saves one small table in each format that trommel reads."""

import bz2
import csv
import gzip
import io
import json
import tarfile
import zipfile
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from xml.sax.saxutils import escape

import fastavro
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import zstandard
from workdir import table

NAMES = ["id", "item", "price", "cost", "day", "at", "gift"]
RULES = table(
    "id, type: int",
    "item, type: string",
    "price, type: float",
    "cost, type: decimal, precision: 9, scale: 2",
    "day, type: date",
    "at, type: datetime",
    "gift, type: bool",
)
ROWS: list[list[Any]] = [
    [1, 'café "Nord", <b> & co', 1.125, Decimal("4.35"), date(2025, 2, 1), datetime(2025, 2, 1, 9, 30), True],
    [2, "two\nlines", -0.5, Decimal("-10.00"), date(1999, 12, 31), datetime(2024, 2, 29, 0, 0, 1), False],
    [3, None, None, None, None, None, None],
]
EXPECTED = """id,item,price,cost,day,at,gift
1,"café ""Nord"", <b> & co",1.125,4.35,2025-02-01,2025-02-01T09:30:00,true
2,"two
lines",-0.5,-10.00,1999-12-31,2024-02-29T00:00:01,false
3,,,,,,
"""
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]


def as_csv() -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([NAMES, *ROWS])
    return text.getvalue().encode()


def zipped(members: dict[str, bytes], method: int = zipfile.ZIP_DEFLATED, zip64: bool = False) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, content in members.items():
            with archive.open(name, "w", force_zip64=zip64) as member:
                member.write(content)
    return out.getvalue()


def tarred(members: dict[str, bytes]) -> bytes:
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return out.getvalue()


def workbook(**sheets: list[list[Any]]) -> bytes:
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def as_ods() -> bytes:
    def cell(value: Any) -> str:
        match value:
            case None:
                return "<table:table-cell/>"
            case str():
                lines = "".join(f"<text:p>{escape(line)}</text:p>" for line in value.split("\n"))
                return f'<table:table-cell office:value-type="string">{lines}</table:table-cell>'
            case bool():
                kind, key, text = "boolean", "boolean-value", str(value).lower()
            case date():
                kind, key, text = "date", "date-value", value.isoformat()
            case _:
                kind, key, text = "float", "value", str(value)
        return f'<table:table-cell office:value-type="{kind}" office:{key}="{text}"/>'

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in [NAMES, *ROWS])
    body = f'<office:body><office:spreadsheet><table:table table:name="s">{rows}</table:table></office:spreadsheet>'
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f"<office:document-content>{body}</office:body></office:document-content>",
    }
    return zipped({name: text.encode() for name, text in members.items()})


def as_xml() -> bytes:
    def record(row: list[Any]) -> str:
        cells = (
            f"<{name}>{escape(str(value))}</{name}>"
            for name, value in zip(NAMES, row, strict=True)
            if value is not None
        )
        return f"<row>{''.join(cells)}</row>\n"

    return f"<rows>\n{''.join(map(record, ROWS))}</rows>".encode()


def avro(fields: dict[str, Any], records: list[dict[str, Any]], codec: str = "null") -> bytes:
    out = io.BytesIO()
    schema = {"type": "record", "name": "r", "fields": [{"name": name, "type": kind} for name, kind in fields.items()]}
    fastavro.writer(out, schema, records, codec=codec, sync_marker=b"0123456789abcdef")
    return out.getvalue()


def as_avro(codec: str) -> bytes:
    kinds = [
        *("long", "string", "double"),
        {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
        {"type": "int", "logicalType": "date"},
        {"type": "long", "logicalType": "local-timestamp-micros"},
        "boolean",
    ]
    return avro({name: ["null", kind] for name, kind in zip(NAMES, kinds, strict=True)}, RECORDS, codec)


def parquet(records: list[dict[str, Any]], **options: Any) -> bytes:
    out = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), out, **options)
    return out.getvalue()


SAVERS: dict[str, Callable[[], bytes]] = {
    "csv": as_csv,
    "gzip": lambda: gzip.compress(as_csv()[:50]) + gzip.compress(as_csv()[50:]),
    "zstd": lambda: zstandard.compress(as_csv()[:50]) + zstandard.compress(as_csv()[50:]),
    "bzip2": lambda: bz2.compress(as_csv()[:50]) + bz2.compress(as_csv()[50:]),
    "zip": lambda: zipped({"folder/a.csv": as_csv()}),
    "zip64": lambda: zipped({"a.csv": as_csv()}, zipfile.ZIP_BZIP2, zip64=True),
    "tar": lambda: tarred({"./a.csv": as_csv(), "._a.csv": b"\0\5\26\7"}),
    "nested": lambda: gzip.compress(tarred({"in.zip": zipped({"b.xlsx": SAVERS["xlsx"]()})})),
    "xlsx": lambda: workbook(one=[NAMES, *ROWS], empty=[]),
    "ods": as_ods,
    "json": lambda: json.dumps(RECORDS, default=str, indent=1).encode(),
    "wrapped": lambda: json.dumps({"meta": {"n": 3}, "data": RECORDS}, default=str).encode(),
    "jsonl": lambda: "".join(json.dumps(record, default=str) + "\r\n" for record in RECORDS).encode(),
    "utf16-json": lambda: json.dumps(RECORDS, default=str).encode("utf-16"),
    "xml": as_xml,
    "parquet": lambda: parquet(RECORDS, compression="zstd"),
    **{
        f"avro-{codec}": lambda c=codec: as_avro(c)
        for codec in ["null", "deflate", "snappy", "bzip2", "xz", "zstandard"]
    },
}
