"""`report.html`: what it says, that it says it as text, and that it stays small."""

import json
import random
import re
import shutil
from collections import Counter

import pytest
from playwright.sync_api import Page, expect
from workdir import ITEMS, ROOT, Load, Workdir, table, words

HOSTILE = "<script>alert(1)</script><img src=x onerror=alert(2)>"


def items(rows: int) -> str:
    return "id,item,qty\n" + "".join(f"{row},pen,{row}\n" for row in range(rows))


def assert_small(load: Load) -> str:
    assert len(load.page.encode()) < 2_000_000
    return words(load.page)


def test_the_verdict_comes_first_and_every_record_has_a_fate(work: Workdir, tab: Page) -> None:
    work.write("rules.yaml", ITEMS)
    work.write("in/a.csv", "id,item,qty,colour\n1,pen,m,red\n2,ink,3,red\n3,pad\n4,nib,z,red\n5,cap,b,red\n6,a,,red\n")
    work.write("in/b.csv", "id,item,qty\n1,pen,x\n2,ink,y\n3,pad,z\n")
    work.write("in/c.csv", "")
    load, requests = work.run(code=3), []
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto((load.out / "report.html").as_uri())

    expect(tab.locator("h1")).to_have_text("2 of 3 datasets were held")
    expect(tab.locator(".figures dt")).to_have_text(["Loaded", "Rejected", "Skipped", "Held"])
    expect(tab.locator(".figures b")).to_have_text(["5", "1", "1", "4"])
    expect(tab.locator(".urgent a")).to_have_text(["b.csv", "c.csv"])
    loaded = tab.locator("#columns .panel").nth(1).locator(".column", has_text="qty")
    expect(loaded).to_contain_text("75% · 3 of 4 cells · over its limit of 1%")
    expect(loaded.locator("dt")).to_have_text(["smallest", "sample", "largest"])
    expect(loaded.locator("dd")).to_have_text(["b line 6", "m line 2", "z line 5"])
    card = tab.locator(".dataset", has_text="a.csv")
    for fact in ["7 = 5 rows + 1 rejected + 1 skipped", "csv, utf-8, lf", "COLOUR", "3,pad", "short_rows: pad", "Fix"]:
        expect(card).to_contain_text(fact)
    assert requests == [(load.out / "report.html").as_uri()]


@pytest.mark.parametrize(
    ("flags", "code", "said"),
    [
        ([], 0, "3 rows loaded, with some loss"),
        (["--dry-run"], 0, "3 rows would load, with some loss"),
        (["--strict"], 3, "Nothing was loaded The load was held as a whole"),
    ],
)
def test_the_page_never_calls_rows_loaded_that_were_not(work: Workdir, flags: list[str], code: int, said: str) -> None:
    work.write("in/sound.csv", items(1))
    assert said in words(work.load("id,item,qty\n1,pen,x\n2,ink,3\n", ITEMS, *flags, code=code).page)


def test_a_missing_file_is_the_verdict(work: Workdir) -> None:
    rules = ITEMS + "\nrule_sets: {zenith: {table: t, required: true, match: {path: 'zenith/*'}}}"
    said = words(work.load(items(2), rules, code=3).page)
    assert "2 rows loaded, but an expected file is missing" in said and "rule set zenith is required" in said


def test_the_strip_counts_the_logs_however_the_work_is_split(work: Workdir) -> None:
    chance = random.Random(7)
    kinds = ["{},pen,1", '{},"two\nlines",1', "{},pen,x{}", "{},short", ""]
    lines = [kind.format(row, row % 97) for row, kind in enumerate(chance.choices(kinds, [60, 9, 5, 3, 1], k=90_000))]
    load = work.load("\n".join(["id,item,qty", *lines, "0,last,1\n"]))
    spread = load.dataset["spread"]
    assert spread["last_line"] == (work.path / "in/a").read_text().count("\n")
    for key, entries in [("rejected", load.rejects), ("invalid", load.losses)]:
        assert Counter(dict(enumerate(spread[key]))) == Counter((line - 1) // 2048 for line, *_ in entries)
    (qty,) = (column for column in load.dataset["columns"] if column["invalid"])
    for end in ["min_illegal", "max_illegal"]:
        assert qty[f"{end}_line"] == next(line for line, *_, value in load.losses if value == qty[end])
    for flags in [["--threads", "1"], ["--chunk-size", "50000", "--threads", "5"], ["--chunk-size", "777777"]]:
        assert work.run(*flags).essence() == load.essence()
    assert work.run("--format", "parquet", "--part-size", "100KiB").page == load.page


def test_the_page_is_one_of_the_loads_files(work: Workdir) -> None:
    load = work.load(items(2))
    assert {"path": "report.html", "bytes": len(load.page.encode())} in load.report["files"]
    assert work.call("report", load.out).stdout.decode() == load.page
    work.write("in/a", items(3))
    assert "3 rows loaded" in work.run("--overwrite", out=load.out.name).page
    work.write("mine/report.html", "my own")
    assert "report.html is in the way" in work.run(out="mine", code=2).stderr
    assert (work.path / "mine/report.html").read_text() == "my own"


def test_text_from_files_stays_text(work: Workdir, tab: Page) -> None:
    work.write("rules.yaml", table("id, type: int", "'<u>qty', type: int"))
    name = "<img src=x onerror=alert(3)>\x1b[31m\u202e.csv"
    work.write(f"in/{name}", f"id,<u>qty,<svg onload=x>\n1,{HOSTILE},a\n2,\x1b[2J\u202eabc,b\n3,4,c\n</title><b>\n")
    work.write("in/other.csv", f'"{HOSTILE}",b\nx,1\n')
    load = work.run(code=3)
    tab.goto((load.out / "report.html").as_uri())
    expect(tab.locator("#columns .values code")).to_have_text([r"\u{1b}[2J\u{202e}abc", HOSTILE])
    expect(tab.locator("#places b")).to_have_text(r"<img src=x onerror=alert(3)>\u{1b}[31m\u{202e}.csv")
    expect(tab.locator("samp")).to_have_text("</title><b>")
    assert tab.locator("script, img, u, [onload]").count() == 0
    assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", load.page + load.stderr)


@pytest.mark.parametrize("width", [340, 1280])
def test_long_text_never_widens_the_page(work: Workdir, tab: Page, width: int) -> None:
    work.write(f"in/{'n' * 250}", f"id,item,qty\n1,pen,{'W' * 5000}\n2,ink,3\n{'W' * 5000}\n")
    tab.set_viewport_size({"width": width, "height": 800})
    tab.goto((work.load("a,b\n", code=3).out / "report.html").as_uri())
    assert tab.evaluate("document.documentElement.scrollWidth") == width


def test_the_page_works_by_keyboard(work: Workdir, tab: Page) -> None:
    tab.goto((work.load(items(2)).out / "report.html").as_uri())
    for hidden in [tab.locator("#columns .column").first, tab.locator(".facts")]:
        expect(hidden).to_be_hidden()
        tab.keyboard.press("Tab")
        tab.keyboard.press("Enter")
        expect(hidden).to_be_visible()


def test_ten_thousand_files(work: Workdir) -> None:
    for number in range(9_999):
        work.write(f"in/{'&' * 100}{number}.csv", f"id,item,qty\n1,pen,{'&' * 100}\n2,ink,3\n3,pad\n")
    work.write("in/empty.csv", "")
    work.write("rules.yaml", ITEMS)
    said = assert_small(work.run(code=3))
    assert "1 of 10,000 datasets was held" in said and "Invalid cells 9,999 datasets" in said
    shown = re.search(r"worst (\d+) are shown in full. Left out: ([\d,]+) datasets.*see report.json", said)
    brief = re.search(r"([\d,]+) more datasets with problems", said)
    assert shown and brief
    assert sum(int(number.replace(",", "")) for number in [*shown.groups(), brief[1]]) == 10_000


def test_a_million_losses(work: Workdir) -> None:
    rules = table(*(f"c{column}, type: int" for column in range(10)))
    lines = (",".join([f"x{row}"] * 10) for row in range(100_000))
    load = work.load("\n".join([",".join(f"c{column}" for column in range(10)), "1," * 9 + "1", *lines]), rules, code=3)
    assert "1,000,000 invalid cells" in assert_small(load) and "losses.jsonl" in load.page


def test_the_most_columns(work: Workdir) -> None:
    names = [f"c{column}" for column in range(16_384)]
    content = "\n".join([",".join(names), ",".join(["1"] * len(names)), ",".join(["&" * 90] * len(names))])
    said = assert_small(work.load(content, table(*(f"{name}, type: int" for name in names))))
    assert re.search(r"Left out: 16,\d+ more columns", said) and "Left out: 16,364 more problems" in said


def test_huge_cells(work: Workdir) -> None:
    cell = "\x01<" * 500_000
    assert "…" in assert_small(work.load(f"id,item,qty\n1,a,1\n2,b,2\n3,c,{cell}\n4,d,{cell}z\n{cell}\n"))


def test_thousands_of_tables(work: Workdir) -> None:
    tables = {f"t{number}": {"columns": [{"name": f"c{number}", "type": "int"}]} for number in range(2_000)}
    for number in range(2_000):
        work.write(f"in/{number}.csv", f"c{number}\n1\n2\nx\n")
    work.write("rules.yaml", json.dumps({"tables": tables}))
    said = assert_small(work.run("--dry-run"))
    assert "Left out: 1,950 more tables" in said


def test_a_load_from_before_there_were_pages(work: Workdir) -> None:
    shutil.copytree(ROOT / "tests/report_v1", work.path / "old")
    said = words(work.call("report", "old", "--source", "acme/*").stdout.decode())
    assert "3 rows loaded, with some loss" in said and "many line 3" in said and "all in line 3, line 4" in said
    work.write("in/a", items(2))
    assert "2 rows loaded" in work.run("--overwrite", out="old").page
