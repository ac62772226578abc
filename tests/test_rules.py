"""Column keys, matching, statuses, and rules that cannot be used."""

import pytest
from workdir import ITEMS, Workdir, table


@pytest.mark.parametrize(
    ("column", "cells", "written", "reasons"),
    [
        ("type: int, min: -5, max: 10", ["-6", "-5", "10", "11"], ["", "-5", "10", ""], ["out_of_range"] * 2),
        ("type: float, max: 0.5", ["0.50", "51%"], ["0.50", ""], ["out_of_range"]),
        ("type: date, min: 2025-01-01", ["2024-12-31", "1 Jan 2025"], ["", "2025-01-01"], ["out_of_range"]),
        ("type: string, pattern: '[A-Z]{2}'", ["DE", "DEU"], ["DE", ""], ["pattern_mismatch"]),
        ("type: string, max_length: 2", ["éé", "abc"], ["éé", ""], ["too_long"]),
        ("type: int, values: [1, 2]", ["01", "3"], ["1", ""], ["not_in_values"]),
        ("type: string, trim: false", [" a ", " "], [" a ", " "], []),
        ("type: string", ["\u00a0a\t", "NULL"], ["a", "NULL"], []),
        ("type: string, nulls: [NULL, '-']", ["NULL", "-", "x"], ["", "", "x"], []),
        ("type: int, nulls: [-999]", ["-999", "NA", "1"], ["", "", "1"], ["not_int"]),
        ("type: enum, values: [NO, Y]", ["no", "y"], ["NO", "Y"], []),
        ("type: decimal, scale: 2, default: 0", ["", "x", "1"], ["0.00", "", "1.00"], ["not_decimal"]),
        ("type: float, decimal_mark: ','", ["1.250", "1,5", "1.5"], ["1250.0", "1.5", ""], ["not_float"]),
        ("type: float", ["1.250", "2.500"], ["1.250", "2.500"], []),
        ("type: float", ["－１２．５０"], ["-12.50"], []),
        ("type: int", ["1,250", "7"], ["1250", "7"], []),
        ("type: float", ["$1.5", "2", "($3)"], ["1.5", "2.0", "-3.0"], []),
        ("type: float", ["12%", "0.5"], ["0.12", "0.5"], []),
    ],
)
def test_column_keys(work: Workdir, column: str, cells: list[str], written: list[str], reasons: list[str]) -> None:
    load = work.load("n|v\n" + "".join(f"1|{cell}\n" for cell in cells), table("n, type: int", f"v, {column}"))
    assert load.rows() == [f"1,{cell}" for cell in written]
    assert [loss[2] for loss in load.losses] == reasons


@pytest.mark.parametrize("cells", [["$1", "€2"], ["12%", "12"], ["1,250", "7"], ["1.5", "1,5", "1.250"]])
def test_what_stays_unsettled_is_ambiguous(work: Workdir, cells: list[str]) -> None:
    load = work.load("n|v\n" + "".join(f"1|{cell}\n" for cell in cells), table("v, type: float"), code=3)
    assert load.codes == ["ambiguous"]


def test_one_dissenter_in_a_hundred_is_invalid_and_two_unsettle(work: Workdir) -> None:
    rules, votes = table("day, type: date"), "day\n01/02/2025\n" + "25/02/2025\n" * 99
    load = work.load(votes + "02/25/2025\n", rules)
    assert (load.rows()[0], load.losses) == ("2025-02-01", [(102, "day", "not_date", "02/25/2025")])
    assert work.load(votes + "02/25/2025\n" * 2, rules, code=3).codes == ["ambiguous"]


def test_an_assumption_is_reported(work: Workdir) -> None:
    load = work.load("n,v\n1,1.250\n", table("v, type: float"))
    assert (load.report["status"], load.codes) == ("ok", ["assumed"])


@pytest.mark.parametrize(
    ("bad", "rows", "limits", "status"),
    [(9, 20, "", "warn"), (10, 50, "", "warn"), (10, 49, "", "held"), (10, 49, "hold_above: 0.5", "warn")]
    + [(2, 2, "", "warn"), (3, 3, "hold_above: 1", "held")],
)
def test_hold_thresholds(work: Workdir, bad: int, rows: int, limits: str, status: str) -> None:
    rules = table("id, type: int", f"qty, type: int, limits: {{{limits}}}")
    load = work.load("id,qty\n" + "1,x\n" * bad + "1,2\n" * (rows - bad), rules, code=3 * (status == "held"))
    assert load.report["status"] == status


def test_the_report_sums_the_datasets_that_loaded(work: Workdir) -> None:
    work.write("in/b", "id,item,qty\n1,x,zebra\n2,x,\n3,x,1\n")
    work.write("in/held", "id,item,qty\n" + "1,x,~\n" * 3)
    load = work.load("id,item,qty\n1,x,ant\n2,x,5\n", code=3)
    qty = load.report["tables"]["t"]["columns"][2]
    assert [qty[key] for key in ("nulls", "invalid", "invalid_share", "flagged")] == [1, 2, 0.5, True]
    assert (qty["min_illegal"], qty["max_illegal"]) == ("ant", "zebra")


def test_a_rule_set_reads_maps_and_marks_its_files(work: Workdir) -> None:
    work.write("in/acme/x.csv", "KUNDE;Land\n7;Österreich\n".encode("cp1252"))
    lineage = ", lineage: [source_file, source_dataset, source_line, rule_set, load_id]"
    rules = table("id, type: int", "land, type: string", "rate, type: float, optional: true", extra=lineage)
    rules += """rule_sets:
      acme:
        table: t
        match: {path: "acme/*", headers: [kunde]}
        read: {encoding: windows-1252, decimal_mark: ","}
        map: {id: {from: KUNDE}, rate: {value: 1.250}}"""
    load = work.load("\nID,land\n1,Peru\n", rules, "--id", "night")
    assert load.rows() == ["1,Peru,,a,,3,,night", "7,Österreich,1.250,acme/x.csv,,2,acme,night"]


def test_an_alias_spelt_as_the_heading_picks_among_repeats(work: Workdir) -> None:
    rules = table("cash, type: int, aliases: [Margin $]", "share, type: int, aliases: [Margin %]")
    assert work.load("Margin %,Margin $\n1,2\n", rules).rows() == ["2,1"]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("id,colour\n1,red\n", "possible_rename"),
        ("id,item\n1,mug,x\n2,jug,y\n", "beyond_header"),
        ("id,item,item\n1,mug,jug\n", "repeated_heading"),
    ],
)
def test_signs_of_a_shift_or_a_rename_warn(work: Workdir, text: str, code: str) -> None:
    load = work.load(text, table("id, type: int", "item, type: string, optional: true"))
    assert (load.report["status"], load.codes) == ("warn", [code])


def test_optional_columns_alone_match_nothing(work: Workdir) -> None:
    assert work.load("x,y\n1,2\n", table("id, type: int, optional: true"), code=3).codes == ["no_match"]


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ("{name: b, type: integer}", "integer"),
        ("{name: b, type: enum}", "values"),
        ("{name: b, type: decimal}", "scale"),
        ("{name: A, type: int}", "two columns"),
        ("{name: b, type: int, default: x}", "default"),
        ("{name: b, type: int, min: 2, max: 1}", "min"),
        ("{name: b, type: int, timezone: UTC}", "does not apply"),
        ("{name: b, type: timestamp, timezone: Mars}", "Mars"),
        ("{name: b, type: date, formats: [DD/MM/YYYY]}", "%d/%m/%Y"),
        ("{name: b, type: string, pattern: '('}", "pattern"),
        ("{name: b, type: int, on_invalid: default}", "default"),
        ("{name: b, type: int, limits: {hold_above: 20}}", "0 to 1"),
        ("{name: b, name: c, type: int}", "name"),
    ],
)
def test_bad_rules_name_the_line_and_the_cause(work: Workdir, column: str, cause: str) -> None:
    rules = f"tables:\n  t:\n    columns:\n      - {{name: a, type: int}}\n      - {column}\n"
    load = work.load("a,b\n1,2\n", rules, code=2)
    assert "rules.yaml" in load.stderr and "line 5" in load.stderr and cause in load.stderr
    assert not load.out.exists()


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("", "tables"),
        ("tables: {../up: {columns: [{name: a, type: int}]}}", "file name"),
        (f"{ITEMS}\nrule_sets: {{x: {{table: u}}}}", "line 2: rule set x: there is no table"),
        (f"{ITEMS}\nrule_sets: {{x: {{table: t, map: {{id: {{value: one}}}}}}}}", "line 2: column id"),
        (f"{ITEMS}\nread: {{encoding: klingon}}", "klingon"),
    ],
)
def test_other_bad_rules(work: Workdir, rules: str, cause: str) -> None:
    assert cause in work.load("a\n1\n", rules + "\n", code=2).stderr
