"""Steps, filters, mappings, rules in a folder, and files in parts."""

import json

import jsonschema
import pytest
from workdir import ITEMS, Workdir, table


def rule_set(column: str, body: str) -> str:
    return table(f"v, {column}") + f"rule_sets: {{s: {{table: t, {body}}}}}\n"


@pytest.mark.parametrize(
    ("kind", "steps", "cells", "written"),
    [
        ("string", "{case: upper}", ["straße"], ["STRASSE"]),
        ("string", "{case: title}", ["o'neil-SMITH jr"], ["O'neil-Smith Jr"]),
        ("int", r"{replace: {pattern: '(\d+) pcs', with: $1}}", ["12 pcs", "7"], ["12", "7"]),
        ("int", r"{extract: '#(\d+)'}", ["no. #12", ""], ["12", ""]),
        ("string", "{split: {on: /, take: -1}}, {case: lower}", ["a/b/C"], ["c"]),
        ("string", "{split: {on: /, take: 2}}", ["a"], [""]),
        ("bool", "{lookup: {J: true, N: false, '': false}}", ["J", "N", ""], ["true", "false", "false"]),
        ("string", "{translate: {UK: GB}}", ["UK", "FR"], ["GB", "FR"]),
        ("decimal, scale: 2", "{multiply: 0.01}", ["1999", "-5", "NA"], ["19.99", "-0.05", ""]),
        ("int", "{multiply: 1000}", ["1,1", "2.500"], ["1100", "2500000"]),
        ("float", "{multiply: 3}", ["0.1"], ["0.3"]),
    ],
)
def test_steps(work: Workdir, kind: str, steps: str, cells: list[str], written: list[str]) -> None:
    rules = rule_set(f"type: {kind}", f"map: {{v: {{steps: [{steps}]}}}}")
    load = work.load("n|v\n" + "".join(f"1|{cell}\n" for cell in cells), rules)
    assert ([row.strip('"') for row in load.rows()], load.losses) == (written, [])


def test_join_and_first_take_several_headings(work: Workdir) -> None:
    text = "a,b,n\nAda, Berg,1\n,Cruz,2\n"
    joined = work.load(text, rule_set("type: string", "map: {v: {from: [a, b], steps: [{join: ' '}]}}"))
    assert joined.rows() == ["Ada Berg", "Cruz"]
    assert work.load(text, rule_set("type: string", "map: {v: {from: [a, b], steps: [first]}}")).rows() == [
        "Ada",
        "Cruz",
    ]


def test_a_loss_after_steps_keeps_what_the_file_said(work: Workdir) -> None:
    rules = rule_set("type: int", "map: {v: {steps: [{case: upper}, {lookup: {A: 1, B: x}}]}}")
    assert work.load("v\na\nb\nc\n", rules).losses == [(3, "v", "not_int", "b"), (4, "v", "step_failed", "c")]


@pytest.mark.parametrize(
    ("filters", "kept"),
    [
        ("{column: v, drop: [0, '']}", ["1", "2"]),
        ("{from: state, keep: [open]}", ["0", "1"]),
        ("{from: state, drop_matching: ^c}, {column: v, keep_matching: '[12]'}", ["1"]),
    ],
)
def test_filters(work: Workdir, filters: str, kept: list[str]) -> None:
    load = work.load("v,state\n00,open\n1, open\n2,closed\n,void\n", rule_set("type: int", f"filters: [{filters}]"))
    assert (load.rows(), load.dataset["skipped"], load.dataset["status"]) == (kept, 5 - len(kept), "ok")


def test_a_folder_of_rules_shares_tables_and_mappings(work: Workdir) -> None:
    work.write("rules/base.yaml", ITEMS + "\nmappings: {german: {item: {from: Artikel}, qty: {from: Menge}}}")
    work.write("rules/partners/a.yml", "rule_sets: {a: {table: t, match: {path: a*}, use: german}}")
    second = "rule_sets:\n  b: {table: t, match: {path: b*}, use: [german], map: {qty: {value: 1}}}"
    work.write("rules/partners/b.yaml", second)
    work.write("in/a.csv", "id,Artikel,Menge\n1,mug,4\n")
    work.write("in/b.csv", "id,Artikel\n2,jug\n")
    assert work.run("--rules", "rules").rows() == ["1,mug,4", "2,jug,1"]
    work.call("check", "rules")
    work.write("rules/partners/b.yaml", second.replace("german", "french"))
    assert b"b.yaml: line 2: rule set b: there is no mapping named french" in work.call("check", "rules", code=2).stderr


def test_check_finds_rule_sets_that_can_both_match(work: Workdir) -> None:
    sets = {"any": "path: 'acme/*'", "daily": "path: 'acme/d*.csv'", "other": "path: 'bolt/*'"}
    work.write(
        "r.yaml", ITEMS + "\nrule_sets:\n" + "".join(f"  {k}: {{table: t, match: {{{v}}}}}\n" for k, v in sets.items())
    )
    said = work.call("check", "r.yaml", code=2).stderr.decode()
    assert "rule set any and rule set daily" in said and "other" not in said


def test_the_schema_accepts_rules_and_refuses_a_misspelt_key(work: Workdir) -> None:
    schema = json.loads(work.call("schema").stdout)
    column = {"name": "a", "type": "int", "default": 0}
    mapping = {"from": ["x", "y"], "steps": ["first", {"multiply": 0.5}]}
    rules = {"tables": {"t": {"columns": [column]}}, "rule_sets": {"s": {"table": "t", "map": {"a": mapping}}}}
    jsonschema.validate(rules | {"read": {"header": False, "lines": "3-"}}, schema)
    work.call("check", work.write("r.yaml", json.dumps(rules)))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(rules | {"read": {"delimeter": ";"}}, schema)


def test_ten_thousand_rule_sets(work: Workdir) -> None:
    conditions = (f"headers: [k{n}]" if n % 2 else f"path: 'p{n}/*'" for n in range(10_000))
    sets = (
        f"  s{n}: {{table: t, match: {{{match}}}, map: {{id: {{value: {n}}}}}}}\n" for n, match in enumerate(conditions)
    )
    work.write("in/p5000/x.csv", "other\nx\n")
    assert work.load("k777\nx\n", table("id, type: int") + "rule_sets:\n" + "".join(sets)).rows() == ["777", "5000"]


PARTS = """
tables:
  orders: {columns: [{name: order, type: int}, {name: day, type: date}]}
  items: {columns: [{name: order, type: int}, {name: sku, type: string}, {name: qty, type: int}]}
read: {header: false, skip_first: 1, %s}
rule_sets:
  head: {table: orders, read: {%s}, map: {order: {from: FIELD2}, day: {from: FIELD3}}}
  line:
    table: items
    read: {%s}
    parent: head
    map: {order: {from: PARENT_FIELD2}, sku: {from: FIELD2}, qty: {from: FIELD4}}
"""
BY_PREFIX = PARTS % ("trailer: '^T\\|(\\d+)$'", "starts_with: H|", "starts_with: I|")


def test_an_order_line_then_item_lines(work: Workdir) -> None:
    load = work.load("Orders\nH|7|2025-01-31\nI|mug|red|4\nI|jug||x\n", PARTS % ("", "lines: 2", "lines: 3-"))
    assert (load.rows("orders.csv"), load.rows("items.csv")) == (["7,2025-01-31"], ["7,mug,4", "7,jug,"])
    assert load.log("losses.jsonl", "dataset", "line") == [("line", 4)]


def test_items_carry_the_order_before_them(work: Workdir) -> None:
    lines = ["Orders", "I|lost||1", "H|1|2025-01-31", "I|a||1", "I|b||2", "X|what", "H|2", "I|c||3"]
    lines += ["H|3|2025-02-01", "I|d||4", "I|e||5", "T|9"]
    load = work.load("\r".join(lines), BY_PREFIX)
    assert load.rows("items.csv") == ["1,a,1", "1,b,2", "3,d,4", "3,e,5"]
    assert load.rejects == [(7, "too_few_cells"), (2, "no_parent"), (6, "unselected"), (8, "no_parent")]
    for dataset in load.report["datasets"]:
        assert dataset["records"] == dataset["rows"] + dataset["rejected"] + dataset["skipped"]


def test_an_order_without_items_loads(work: Workdir) -> None:
    load = work.load("Orders\nH|1|2025-01-31\nT|1\n", BY_PREFIX)
    assert (load.rows("orders.csv"), load.report["status"]) == (["1,2025-01-31"], "ok")


def test_parts_are_held_together(work: Workdir) -> None:
    load = work.load("Orders\nH|1|2025-01-31\n" + "I|a||x\n" * 3 + "T|3\n", BY_PREFIX, code=3)
    assert (load.rows("orders.csv"), load.codes) == ([], ["held_together", "column_lost"])


@pytest.mark.parametrize(("ending", "codes"), [("END 002\n\n", []), ("END 3\n", ["trailer"]), ("", ["trailer"])])
def test_a_trailer_counts_the_records(work: Workdir, ending: str, codes: list[str]) -> None:
    rules = f"read: {{trailer: '^END (\\d+)'}}\n{ITEMS}"
    assert work.load("id,item,qty\n1,mug,4\n2,jug,1\n" + ending, rules, code=3 * bool(codes)).codes == codes


def test_min_rows_and_required(work: Workdir) -> None:
    rules = ITEMS + "\nrule_sets: {acme: {table: t, match: {path: '%s'}, min_rows: 2, required: true}}"
    assert work.load("id,item,qty\n1,mug,4\n", rules % "a", code=3).codes == ["too_few_rows"]
    load = work.load("id,item,qty\n1,mug,4\n", rules % "acme/*", code=3)
    assert (load.rows(), load.report["status"]) == (["1,mug,4"], "held")
    assert "acme is `required`" in load.stderr


def test_a_replacement_may_only_name_groups_that_exist(work: Workdir) -> None:
    rules = rule_set("type: string", "map: {v: {from: v, steps: [{replace: {pattern: '(7)', with: '%s'}}]}}")
    assert 'no group "1_x"' in work.load("v\n7\n", rules % "$1_x", code=2).stderr
    assert work.load("v\n7\n", rules % "$$${1}_x").rows() == ["$7_x"]


def test_a_heading_goes_to_the_column_that_has_its_unit(work: Workdir) -> None:
    margins = [f"{name}, type: int, optional: true, aliases: ['Margin {unit}']" for name, unit in ["m$", "p%"]]
    assert work.load("id,Margin $\n1,3\n", table("id, type: int", *margins)).rows() == ["1,3,"]
