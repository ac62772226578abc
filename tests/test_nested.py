"""How JSON, XML, Avro and Parquet are flattened."""

import json
import random

import pytest
from formats import avro, parquet
from workdir import ITEMS, Workdir, table

ORDERS = [
    {"items": [{"sku": "a", "qty": 1}, {"sku": "b", "qty": 2}], "id": 1, "to": {"city": "Lund"}},
    {"items": [], "id": 2, "to": None},
    {"items": [{"sku": "c", "qty": 3}], "id": 3, "to": {"city": "Cork"}},
]
ITEM = {"type": "record", "name": "item", "fields": [{"name": "sku", "type": "string"}, {"name": "qty", "type": "int"}]}
PLACE = {"type": "record", "name": "place", "fields": [{"name": "city", "type": "string"}]}
FILES = {
    "json": lambda: json.dumps({"orders": ORDERS}),
    "jsonl": lambda: "\n".join(map(json.dumps, ORDERS)),
    "xml": lambda: (
        """<orders>
        <order id="1"><items sku="a"><qty>1</qty></items><items sku="b"><qty>2</qty></items><to city="Lund"/></order>
        <order id="2"><to/></order>
        <order id="3"><items sku="c"><qty>3</qty></items><to city="Cork"/></order></orders>"""
    ),
    "avro": lambda: avro({"items": {"type": "array", "items": ITEM}, "id": "int", "to": ["null", PLACE]}, ORDERS),
    "parquet": lambda: parquet(ORDERS),
    "parquet in row groups": lambda: parquet(ORDERS, row_group_size=1),
}
TABLES = """
tables:
  orders: {columns: [{name: id, type: int}, {name: to_city, type: string}]}
  items: {columns: [{name: order, type: int, aliases: [parent_id]}, {name: sku, type: string}, {name: qty, type: int}]}
"""
BOTH = TABLES + "rule_sets: {lines: {table: items, read: {records: items}}}"


@pytest.mark.parametrize("name", FILES)
def test_a_list_of_objects_is_a_further_dataset(work: Workdir, name: str) -> None:
    load = work.load(FILES[name](), BOTH)
    assert load.rows("orders.csv") == ["1,Lund", "2,", "3,Cork"]
    assert load.rows("items.csv") == ["1,a,1", "1,b,2", "3,c,3"]
    assert [dataset["unknown_columns"] for dataset in load.report["datasets"]] == [[], []]

    unnamed = work.load(FILES[name](), TABLES)
    assert (unnamed.rows("items.csv"), unnamed.dataset["unknown_columns"]) == ([], ["ITEMS"])

    (work.path / "rules.yaml").unlink()
    assert {name: table["rows"] for name, table in work.run().report["tables"].items()} == {"a": 3, "a_items": 3}


def test_one_record_reads_as_many_do(work: Workdir) -> None:
    one = "<orders><order id='1'><to city='Lund'/><items sku='a'><qty>1</qty></items></order></orders>"
    load = work.load(one, BOTH)
    assert (load.rows("orders.csv"), load.rows("items.csv")) == (["1,Lund"], ["1,a,1"])
    load = work.load(json.dumps(ORDERS[0]), BOTH)
    assert (load.rows("orders.csv"), load.rows("items.csv")) == (["1,Lund"], ["1,a,1", "1,b,2"])


@pytest.mark.parametrize("text", ["[]", '{"data": []}', "<?xml version='1.0'?><rows/>"])
def test_an_empty_list_is_a_quiet_night(work: Workdir, text: str) -> None:
    load = work.load(text)
    assert (load.rows(), load.dataset["status"]) == ([], "ok")


def test_plain_lists_stay_in_their_cell(work: Workdir) -> None:
    text = '[{"id": 1, "tags": ["\\u00e9", 1.50, null, [{"a": []}]]}, {"id": 2, "tags": []}]'
    work.write("a", text)
    assert work.call("cat", "a").stdout.decode() == 'ID,TAGS\n1,"[""é"",1.50,null,[{""a"":[]}]]"\n2,[]\n'
    work.write("b", parquet([{"tags": ["é", None]}]))
    assert work.call("cat", "b").stdout.decode() == 'TAGS\n"[""é"",null]"\n'


def test_a_rejected_record_keeps_its_own_text(work: Workdir) -> None:
    rules = table("id, type: int, on_invalid: reject")
    load = work.load('[{"id": 1}, {"id": 2},\n {"id": "x", "more": [{"a": 1}]},\n{"id": 3, "id": 4}]', rules)
    assert load.log("rejects.jsonl", "line", "reason", "text") == [
        (2, "invalid_cell", '{"id": "x", "more": [{"a": 1}]}'),
        (3, "duplicate_key", '{"id": 3, "id": 4}'),
    ]
    load = work.load("<a>\n<r id='1'/>\n<r id='x'>&amp;<![CDATA[<]]></r></a>", rules)
    assert load.log("rejects.jsonl", "line", "text") == [(3, "<r id='x'>&amp;<![CDATA[<]]></r>")]


def test_a_key_counts_wherever_it_first_appears(work: Workdir) -> None:
    text = '{"id": 1, "item": "mug"}\n' * 30_000 + '{"id": 2, "item": "jug", "qty": 5, "note": "x"}\n'
    optional = table("id, type: int", "item, type: string", "qty, type: int, optional: true")
    for rules in (ITEMS, optional):
        whole = work.load(text, rules)
        assert (whole.rows()[-2:], whole.dataset["unknown_columns"]) == (["1,mug,", "2,jug,5"], ["NOTE"])
        assert work.run("--chunk-size", "100KiB").essence() == whole.essence()
    assert work.call("cat", "in/a").stdout.endswith(b"1,mug,,\n2,jug,5,x\n")
    assert work.load(f"[{','.join(text.splitlines())}]", optional).rows() == whole.rows()


@pytest.mark.parametrize("seed", range(5))
def test_json_lines_read_as_pythons_parser_reads_them(work: Workdir, seed: int) -> None:
    rng = random.Random(seed)
    values = ['"é"', '"a\\"b\\\\"', '"\\u00e9\\n"', f'"{"long " * 20}"', "0", "-1.50", "1e5", "true", "false", "null"]
    broken = ["01", "1.", "-", "tru", '"a\tb"', '"\\x"', "1.5.5", '"open', "", "nul"]
    lines = ['{"id": 0, "a": 1, "b": {"c": 1}}'] * 50
    for number in range(2000):
        a, c = (rng.choice(broken if rng.random() < 0.02 else values) for _ in "ac")
        forms = [f'{{"id": {number}, "a": {a}, "b": {{"c": {c}}}}}', f'{{"a":{a},"id":{number},"b":null}}']
        lines.append(rng.choice(forms) + rng.choice([""] * 50 + [",", " "]))
    expected, rejected = [], []
    for line, text in enumerate(lines, 1):
        try:
            record = json.loads(text, parse_int=str, parse_float=str)
        except ValueError:
            rejected.append((line, "bad_json"))
            continue
        cells = [record["id"], record["a"], (record["b"] or {}).get("c")]
        expected.append([json.dumps(cell) if isinstance(cell, bool) else cell for cell in cells])
    rules = table(*(f"{name}, type: string, trim: false" for name in ("id", "a", "b_c")))
    load = work.load("\n".join(lines), rules, "--format", "jsonl")
    assert [list(json.loads(row).values()) for row in load.text("t.jsonl").splitlines()] == expected
    assert load.rejects == rejected
    chunked = work.run("--format", "jsonl", "--chunk-size", "999")
    assert chunked.essence() == load.essence() and chunked.report["timing"]["chunks"] > 50


def test_only_plain_entities_of_the_document_are_expanded(work: Workdir) -> None:
    secret = work.write("secret", "hidden")
    text = f'<!DOCTYPE a [<!ENTITY co "A &amp; B"><!ENTITY x SYSTEM "file://{secret}"><!ENTITY big "&co;&co;">]>'
    rules = table("v, type: string")
    assert work.load(text + "<a><r><v>&co;</v></r><r><v>z</v></r></a>", rules).rows() == ["A & B", "z"]
    for name in ("x", "big"):
        load = work.load(text + f"<a><r><v>&{name};</v></r><r><v>z</v></r></a>", rules, code=3)
        assert f"&{name};" in load.stderr and "hidden" not in str(load.essence())


@pytest.mark.parametrize("header", ["<id>,<item>,<qty>", "[id],[item],[qty]", "{id},{item},{qty}"])
def test_brackets_in_a_header_do_not_make_it_nested(work: Workdir, header: str) -> None:
    assert work.load(f"{header}\n1,mug,4\n").rows() == ["1,mug,4"]


def test_a_short_file_of_json_lines_loses_only_its_bad_line(work: Workdir) -> None:
    load = work.load('{"id": NaN}\n{"id": 2}\n{"id": 3}\n', table("id, type: int"))
    assert (load.rows(), load.rejects) == (["2", "3"], [(1, "bad_json")])
    assert "line 1: it is cut off or corrupt, as JSON" in work.load('// made today\n[{"id": 1}]', code=3).stderr


def test_the_main_list_loads_beside_a_named_one(work: Workdir) -> None:
    text = '{"users": [{"id": 1, "n": "a"}, {"id": 2, "n": "b"}], "groups": [{"g": "a", "h": 1}], "more": {"x": 1}}'
    load = work.load(text, None)
    assert (load.rows("a.csv"), load.rows("a_groups.csv")) == (["1,a", "2,b"], ["a,1"])


def test_naming_one_of_two_like_lists_loads_that_one(work: Workdir) -> None:
    rules = table("id, type: int") + "rule_sets: {s: {table: t, read: {records: active}}}"
    load = work.load('{"closed": [{"id": 1}, {"id": 2}], "active": [{"id": 3}]}', rules)
    assert (load.rows(), load.dataset["unknown_columns"]) == (["3"], ["CLOSED"])


def test_fields_of_enclosing_records_that_load_nowhere_are_listed(work: Workdir) -> None:
    rules = table("sku, type: string") + "rule_sets: {s: {table: t, read: {records: items}}}"
    load = work.load('{"orders": [{"id": 1, "items": [{"sku": "a"}]}, {"id": 2, "items": [{"sku": "b"}]}]}', rules)
    assert (load.rows(), load.dataset["unknown_columns"]) == (["a", "b"], ["PARENT_ID"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"id": 1\n}\n{\n"id": 2\n}\n', "one on each line"),
        ("<html><table><tr><th>id</th></tr><tr><td>1</td></tr></table></html>", "web page"),
    ],
)
def test_near_misses_are_held_with_their_cause(work: Workdir, text: str, cause: str) -> None:
    assert cause in work.load(text, code=3).dataset["problems"][0]["message"]


@pytest.mark.parametrize(
    "text",
    [
        '{"bank": "B", "rows": [{"id": 1}, {"id": 2}], "page": {"next": "N"}}',
        '<doc bank="B"><rows><id>1</id></rows><rows><id>2</id></rows><page><next>N</next></page></doc>',
    ],
    ids=["json", "xml"],
)
def test_with_no_rules_the_fields_around_a_list_load_too(work: Workdir, text: str) -> None:
    load = work.load(text, None)
    assert (load.text("a.csv"), load.text("a_document.csv")) == ("ID\n1\n2\n", "BANK,PAGE_NEXT\nB,N\n")
    assert [dataset["unknown_columns"] for dataset in load.report["datasets"]] == [[], []]


def test_a_document_may_be_larger_than_a_record(work: Workdir) -> None:
    load = work.load(json.dumps({"rows": [{"id": 1}] * 3000, "next": "N"}), None, "--max-record-bytes", "1024")
    assert load.rows("a_document.csv") == ["N"] and len(load.rows("a.csv")) == 3000


def test_each_list_is_found_by_its_exact_path_and_keeps_its_lines(work: Workdir) -> None:
    text = '{"a": [{"p": 1}, {"p": 2}],\n"A": [{"q": 3}],\n"x/y": {"z": [\n{"r": 4, "r": 5},\n{"r": 6}]},\n"A": [{"q": 7}]}'
    load = work.load(text, None)
    assert [load.rows(f"{name}.csv") for name in ("a", "a_a", "a_a_2")] == [["6"], ["1", "2"], ["3", "7"]]
    assert load.rejects == [(4, "duplicate_key")]
