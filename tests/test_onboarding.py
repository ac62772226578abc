"""inspect, cat, infer, and run without rules."""

import json

import pytest
from formats import workbook, zipped
from workdir import ITEMS, Workdir, table

MESSY = "Stock list\n\nID;Item name;Qty\n1; mug ;4\n2;bowl\n3;jug;1,5;x\nTotal;;5\n* provisional\n"


def test_cat_keeps_cells_and_names_what_it_leaves_out(work: Workdir) -> None:
    done = work.call("cat", "-", input=MESSY.encode())
    assert done.stdout == b'ID,ITEM_NAME,QTY\n1, mug ,4\n2,bowl\n3,jug,"1,5",x\nTotal,,5\n'
    assert b"line 1: left out a title: Stock list" in done.stderr and b"line 8: left out a footnote" in done.stderr
    assert work.call("cat", "-", "--raw-header", input=b"1,2\n3,4\n").stdout == b"1,2\n3,4\n"


def test_cat_picks_a_dataset_by_name(work: Workdir) -> None:
    work.write("a", zipped({"x.xlsx": workbook(one=[["a"], [1]], two=[["b"], [2]])}))
    assert work.call("cat", "a", "--dataset", "x.xlsx/two").stdout == b"B\n2\n"
    assert b"x.xlsx/one" in work.call("cat", "a", "--dataset", "three", code=2).stderr


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,Travel,,Cost\n,Air,Rail,\n1,2.5,3.5,6\n2,1.5,1.5,3\n", "ID,TRAVEL_AIR,TRAVEL_RAIL,COST"),
        ("north,,south,\nx,y,x,y\n1,2,3,4\n5,6,7,8\n", "NORTH_X,NORTH_Y,SOUTH_X,SOUTH_Y"),
        ("Made on,Monday,by us\nwave,level\n400,0.5\n401,0.6\n402,0.7\n", "WAVE,LEVEL"),
        ("# a remark\n# another\n# and more\n# still\nid;qty\n1;2\n", "ID,QTY"),
        ("id   size  cut\n 1   0.23  fair\n22  10.50  good\n 3   1.00  good\n", "ID,SIZE,CUT"),
        ("full name\nAda Berg\nBo Cruz\nJo Dahl\n", "FULL_NAME"),
        ("name,city\nAda,Lund\nBo,Cork\n", "NAME,CITY"),
        ("1;2,5;3,5\n2;1,5;4,5\n", "FIELD1,FIELD2,FIELD3"),
        ("region,2024-01,2024-02\nnorth,5,6\nsouth,7,8\n", "REGION,2024_01,2024_02"),
        ("region,31.01.2024\nnorth,5.5\nsouth,7.5\n", "REGION,31_01_2024"),
        ("who,1Q2009,3Q2009\nann,5,6\nwho,1Q2009,3Q2009\nbob,7,8\ncy,1,2\n", "WHO,1Q2009,3Q2009"),
        ("ann,2024-01-05,2024-02-01\nbob,2024-03-01,2024-03-09\ncy,2024-04-01,2024-05-01\n", "FIELD1,FIELD2,FIELD3"),
        ("Contents,Oil\nKey,RWTC\nDate,Price\n1986-01-15,22.9\n1986-02-15,15.4\n1986-03-15,12.6\n", "DATE,PRICE"),
        ("Account:,main\nPeriod:,May\nname,city,team\nAda,Lund,red\nBo,Cork,blue\n", "NAME,CITY,TEAM"),
        ("name\nSmith, John\nDoe, Jane\nBerg, Ada\n", "NAME"),
        ("Account,12345678\nDate,Amount\n2025-10-01,5.00\n2025-10-02,6.00\n", "DATE,AMOUNT"),
        ("ada@example.com\nbo@example.com\ncy@example.com\n", "FIELD1"),
        ("Ada,Lund,n/a\nBo,Oslo,31\nCy,Rome,32\n", "FIELD1,FIELD2,FIELD3"),
        ("What,Sum\nStart,1.5\nIn,2.5\nOut,1.5\nEnd,2.5\n\nDate,Who,Amount\n2025-10-01,Ada,1.5\n", "DATE,WHO,AMOUNT"),
    ],
    ids=range(19),
)
def test_the_most_header_like_row(work: Workdir, text: str, expected: str) -> None:
    assert work.call("cat", "-", input=text.encode()).stdout.decode().splitlines()[0] == expected
    assert work.load(text, None).text("a.csv").splitlines()[0] == expected


@pytest.mark.parametrize(
    "narrow", ["name,email\nann,a\nbob,b\n", "name,email\n", "id,name\n1,ann\n2,bob\n", "7\n"], ids=range(4)
)
def test_narrow_rows_above_wider_ones_are_no_titles(work: Workdir, narrow: str) -> None:
    first = "4" if narrow[0] in "i7" else "cy"
    text = narrow + f"{first},c@x,admin,x,y\n" + f"{first},d@x,user,x,y\n" * 20
    work.write("in/a", text)
    load = work.run()
    kept = load.text("a.csv").lower() + load.text("rejects.jsonl")
    assert all(line in kept for line in text.splitlines())
    assert len(load.rows("a.csv")) == 21


def test_a_title_over_data_alone_is_skipped(work: Workdir) -> None:
    load = work.load("Stock list\n\n1;2\n3;4\n", None)
    assert (load.rows("a.csv"), load.report["status"]) == (["1,2", "3,4"], "ok")


def test_the_lines_of_a_long_first_cell_are_not_taken_for_rows(work: Workdir) -> None:
    page = '"' + "1;2;3;4\n" * 20_000 + 'end"'
    load = work.load(f"id,page\n1,{page}\n2,{page}\n", None)
    assert (load.text("a.csv"), load.report["status"]) == (f"ID,PAGE\n1,{page}\n2,{page}\n", "ok")


def test_a_title_is_kept_in_the_report(work: Workdir) -> None:
    load = work.load("Account,1234\n\nday,who,sum\n2025-10-01,Ada,1.5\n", None)
    assert load.dataset["titles"] == [{"line": 1, "value": "Account,1234"}]
    assert "Account,1234" in load.text("report.html") and "1 line skipped above the header" in load.stderr


def test_a_ragged_list_keeps_its_header(work: Workdir) -> None:
    text = b"name,skills\nAda,sql\nBo,sql,rust\nCy,sql,rust,go\nDi,c,rust,go\n"
    assert work.call("cat", "-", "--raw-header", input=text).stdout == text


def test_inferred_rules_fit_the_next_nights_files(work: Workdir) -> None:
    order = '<order id="{}"><by>me</by><line sku="a"/><line sku="b"/></order>'
    work.write("in/mon.xml", f"<orders>{order.format(1)}{order.format(2)}</orders>")
    work.write("in/narrow.csv", "n,name\n1,Ada\n")
    work.write("in/wide.csv", "n,name,email\n2,Bo,b\n")
    work.write("rules.yaml", work.call("infer", "in").stdout)
    work.call("check", "rules.yaml")
    work.write("in/tue.xml", f"<orders>{order.format(3)}</orders>")
    work.write("in/wider.csv", "n,name,email\n3,Cy,c\n")
    load = work.run()
    assert (load.rows("mon_line.csv")[4:], load.rows("wide.csv")) == (["a,3,me", "b,3,me"], ["2,Bo,b", "3,Cy,c"])


def test_infer_names_what_would_be_lost_whatever_the_types(work: Workdir) -> None:
    work.write("a.xlsx", workbook(s=[["n", "twice"], [1, "=A2*2"]]))
    assert b"column TWICE has 1 cell with an error" in work.call("infer", "a.xlsx").stdout
    work.write("a.csv", "n,name\n1,Ada\n2\n3,Cy,x\n4,Di,x,y\n5,Ed\n6\n")
    assert b"would be rejected" in work.call("infer", "a.csv", code=3).stderr
    work.write("a.csv", "Account,1234\nid,qty\n1,2\n3,4\n5,6\n")
    assert b"rejected, first at line 1: a full row above the header" in work.call("infer", "a.csv").stdout


def test_a_hold_counts_the_records_that_were_rejected_for_any_reason(work: Workdir) -> None:
    load = work.load("id,item,qty\n1,mug,2\n2\n3,cup,4,5\n", table("id, type: int"), "--header", "1", "-q", code=3)
    assert "1 of 3 records rejected (and 1 for other reasons)" in load.stderr


def test_infer_says_what_to_set_for_words_under_the_header(work: Workdir) -> None:
    work.write("a.csv", "depth,heat\nmetres,celsius\n" + "1,2.5\n" * 30)
    assert b"`skip_after_header`" in work.call("infer", "a.csv").stdout


def test_inspect_gives_each_decision_with_its_evidence(work: Workdir) -> None:
    work.write("a.txt", MESSY)
    (found,) = json.loads(work.call("inspect", "a.txt", "--json").stdout)["datasets"]
    keys = ("name", "format", "delimiter", "quote", "escape", "header_row")
    assert [found[key] for key in keys] == ["", "csv", ";", '"', None, 3]
    assert [column["name"] for column in found["columns"]] == ["ID", "ITEM_NAME", "QTY"]
    shown = work.call("inspect", "a.txt", "--quote", "none").stdout.decode()
    assert all(words in shown for words in ("the steadiest", "under 1 title row", "declared"))


def test_inspect_names_the_match_or_suggests_an_alias(work: Workdir) -> None:
    work.write("in/acme/a.csv", MESSY)
    work.write("r.yaml", ITEMS)
    assert b'"Item name" to the `aliases` of item' in work.call("inspect", "in/acme/a.csv", "--rules", "r.yaml").stdout
    work.write("r.yaml", table("id, type: int") + "rule_sets: {acme: {table: t, match: {path: 'acme/*'}}}")
    assert b"into table t, by rule set acme" in work.call("inspect", "in/acme/a.csv", "--rules", "r.yaml").stdout


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1", "-2", "NA", ""], "int"),
        (["1,234,567", "1,234"], "int"),
        (["1", "2.5", "1e-3"], "float"),
        (["1.250", "2.500"], "float"),
        (["0.30000000000000004", "1"], "float"),
        (["TRUE", "false"], "bool"),
        (["01/02/2025", "02/13/2025"], "date"),
        (["2025-01-01", "2025-01-01 10:00"], "datetime"),
        (["2025-01-01T10:00Z"], "timestamp"),
        *(([cell, "5"], "string") for cell in ["007", "+5", "$5", "5%", "1,234", "1" * 20, "12E3", "555 123", "(5)"]),
        (["0.1234567890123456789", "1"], "string"),
        (["9007199254740993", "0.5"], "string"),
        (["Y", "N"], "string"),
        (["13/02/2025", "02/13/2025"], "string"),
        (["NA", "NA"], "string"),
    ],
)
def test_a_column_is_typed_only_beyond_doubt(work: Workdir, cells: list[str], kind: str) -> None:
    load = work.load("n|v\n" + "".join(f"1|{cell}\n" for cell in cells), None, "--header=1")
    assert (load.report["tables"]["a"]["columns"][1]["type"], load.report["status"]) == (kind, "ok")


def test_a_near_miss_is_a_comment(work: Workdir) -> None:
    work.write("a.csv", "n\n" + "1\n" * 50 + "few\n")
    assert (
        b'type: string}  # int but for 1 of 51 values, such as "few" at line 52' in work.call("infer", "a.csv").stdout
    )


def test_inferred_rules_load_what_they_were_inferred_from(work: Workdir) -> None:
    files = {
        "Jan Sales.csv": "id,qty\n1,2\n",
        "feb.csv": "qty;id\n2,5;3\n",
        "more[1].csv": 'id,qty,null,"a: {b}",ab,a_b\n1,2,3,4,5,6\n',
        "losses.csv": "1,2,3\n4,5,6\n",
        "book.xlsx": workbook(North=[["x", "y"], [1, 2]], South=[["x", "z"], [1, 2]]),
    }
    for name, content in files.items():
        work.write(f"in/{name}", content)
    direct = work.run()
    rows = {name: table["rows"] for name, table in direct.report["tables"].items()}
    assert rows == {"jan_sales": 2, "book_north": 1, "book_south": 1, "losses_2": 2, "more_1": 1}
    assert direct.rows("jan_sales.csv") == ["1,2.0", "3,2.5"]
    work.write("rules.yaml", work.call("infer", "in").stdout)
    assert work.run().essence() == direct.essence()


def test_a_load_without_rules_holds_what_it_cannot_read(work: Workdir) -> None:
    assert work.load(b"%PDF-1.4", None, code=3).codes == ["unreadable"]


@pytest.mark.parametrize(
    ("header", "names"),
    [(",name,score", "BLANK,NAME,SCORE"), ("item,,price", "ITEM,BLANK,PRICE"), ("name,name,age", "NAME,NAME_2,AGE")],
)
def test_one_word_among_numbers_does_not_make_a_row_a_header(work: Workdir, header: str, names: str) -> None:
    rows = "tea,green,absent\n" + "milk,whole,4\n" * 5
    assert work.load(f"{header}\n{rows}", None).text("a.csv") == f"{names}\n{rows}"


def test_without_rules_each_of_two_like_headings_keeps_its_column(work: Workdir) -> None:
    load = work.load("Margin %,Item,Margin\n12,mug,high\n", None)
    assert load.text("a.csv") == "MARGIN,ITEM,MARGIN_2\n12,mug,high\n"


def test_infer_says_what_it_takes_for_a_title(work: Workdir) -> None:
    work.write("in/a", MESSY)
    assert b"# a: 1 line from line 1 would be skipped as a title" in work.call("infer", "in", code=3).stdout


def test_without_rules_a_header_in_another_encoding_names_the_cause(work: Workdir) -> None:
    assert work.load("Größe;Menge\nS;1\n".encode("cp1252"), None, code=3).codes == ["bad_encoding"]
