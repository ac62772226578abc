"""`clean`, in place of csv_log_cleaner."""

import json
import subprocess
from typing import Any

from workdir import TROMMEL, Workdir

COLUMNS = [
    {"name": "n", "column_type": "Int", "nullable": False, "illegal_val_replacement": "-1"},
    {"name": "x", "column_type": "Float"},
    {"name": "day", "column_type": "Date", "format": "%d/%m/%Y"},
    {"name": "ok", "column_type": "Bool"},
    {"name": "size", "column_type": "Enum", "legal_vals": ["S", "M"], "illegal_val_replacement": "S"},
    {"name": "note", "column_type": "String"},
]
ONE = json.dumps({"columns": [{"name": "n", "column_type": "Int"}]})


def read_log(work: Workdir) -> dict[str, Any]:
    return json.loads((work.path / "log").read_bytes())


def test_values_are_checked_replaced_and_counted(work: Workdir) -> None:
    work.write("schema.json", json.dumps({"columns": COLUMNS}))
    lines = ["note,n,x,day,ok,size", '" a, b",1,12,01/02/2025,TRUE,M', "NA,two,1.50,2025-02-01,maybe,m", "short,row"]
    lines += [",,,,,", "", "z,one,null,31/12/1999,0,L"]
    done = work.call("clean", "-j", "schema.json", "-l", "log", "--buffer_size", "2", input="\r\n".join(lines).encode())
    assert done.stdout.decode().splitlines() == [
        "note,n,x,day,ok,size",
        '" a, b",1,12.0,01/02/2025,TRUE,M',
        ",-1,1.50,,,S",
        ",-1,,,,",
        "z,-1,,31/12/1999,0,S",
    ]
    log = read_log(work)
    assert (log["total_rows"], log["malformed_rows"]) == (
        4,
        [{"line": 4, "reason": "too_few_cells", "text": "short,row"}],
    )
    keys = ("column_name", "invalid_row_count", "invalid_row_proportion", "null_row_count", "max_illegal_val")
    assert [[column[key] for key in keys] for column in log["columns_with_errors"]] == [
        ["note", 0, 0, 2, ""],
        ["n", 3, 0.75, 1, "two"],
        ["x", 0, 0, 2, ""],
        ["day", 1, 0.25, 1, "2025-02-01"],
        ["ok", 1, 0.25, 1, "maybe"],
        ["size", 2, 0.5, 1, "m"],
    ]
    assert log["columns_with_errors"][1]["min_illegal_val"] == "one"


def test_tabs_and_files_with_many_multiline_rows(work: Workdir) -> None:
    text = "n\tnote\n" + '1\t"a,\n\tb"\n' * 100_000
    work.write("in.tsv", text)
    schema = json.dumps({"columns": [COLUMNS[0], COLUMNS[5]]})
    work.call("clean", "-j", schema, "-l", "log", "-s", r"\t", "-i", "in.tsv", "-o", "out.tsv")
    assert ((work.path / "out.tsv").read_text(), read_log(work)["total_rows"]) == (text, 100_000)
    assert work.call("clean", "-j", schema, "-l", "log", "-s", "\t", input=text.encode()).stdout.decode() == text
    work.call("clean", "-j", schema, "-l", "log", "-s", r"\t", "-i", "in.tsv", "-o", "./in.tsv", code=2)
    assert (work.path / "in.tsv").read_text() == text


def test_a_header_that_differs_from_the_schema(work: Workdir) -> None:
    assert b'"extra"' in work.call("clean", "-j", ONE, "-l", "log", input=b"n,extra\n", code=2).stderr
    assert b'"n"' in work.call("clean", "-j", ONE, "-l", "log", input=b"m\n", code=2).stderr


def test_rows_come_out_as_they_arrive_and_a_closed_pipe_ends_it_quietly(work: Workdir) -> None:
    command, pipe = [TROMMEL, "clean", "-j", ONE, "-l", "log"], subprocess.PIPE
    with subprocess.Popen(command, cwd=work.path, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0) as process:
        for sent, expected in [(b"n\n", b"n\n"), (b"01\n", b"1\n"), (b"+2\r\n3", b"2\n")]:
            process.stdin.write(sent)
            assert process.stdout.readline() == expected
        process.stdout.close()
        process.stdin.write(b"\n")
        assert (process.wait(60), process.stderr.read()) == (0, b"")
    assert read_log(work)["total_rows"] == 2


def test_currencies_and_percentages_are_illegal(work: Workdir) -> None:
    schema = json.dumps({"columns": [{"name": "x", "column_type": "Float", "illegal_val_replacement": "0"}]})
    done = work.call("clean", "-j", schema, "-l", "log", input="x\n$5\n€6\n12%\n50\n".encode())
    assert done.stdout == b"x\n0\n0\n0\n50.0\n"
