"""The manual's examples do what it says, and its lists are whole."""

import json
import os
import re
import shutil
import subprocess
from contextlib import chdir

import duckdb
import pytest
from workdir import ROOT, TROMMEL, Postgres, Workdir

RULES = (ROOT / "docs/rules.md").read_text()
TRICKY = "'); DROP TABLE customers; --\n$(id) `id` \\N"
EXAMPLES = RULES.split("```yaml\n")[1:]


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_of_the_rules(work: Workdir, example: str) -> None:
    work.write("rules.yaml", example.split("```")[0])
    files = dict(re.findall(r"```text (\S+)\n(.*?)```", example, re.DOTALL))
    expected = {name: files.pop(name) for name in list(files) if name.startswith("out/")}
    for name, text in files.items():
        work.write(name, text)
    work.call("check", "rules.yaml")
    work.run(out="out")
    assert expected and {name: (work.path / name).read_text() for name in expected} == expected


def test_every_key_of_the_rules_is_documented(work: Workdir) -> None:
    schema = json.loads(work.call("schema").stdout)
    manual = RULES + (ROOT / "docs/formats.md").read_text()
    keys = {key for part in [schema, *schema["definitions"].values()] for key in part.get("properties", {})}
    assert len(keys) > 50 and [key for key in keys if f"`{key}`" not in manual] == []


def test_every_reason_and_code_is_documented() -> None:
    source, manual = (ROOT / "shared/report/src/reasons.rs").read_text(), (ROOT / "docs/output.md").read_text()
    variants = "".join(re.findall(r"pub enum (?:Reason|Code) \{(.*?)\}", source, re.DOTALL))
    names = [
        re.sub(r"(?<!^)([A-Z])", r"_\1", name).lower() for name in re.findall(r"^    (\w+),", variants, re.MULTILINE)
    ]
    names += re.findall(r'\("([a-z_]+)", "', source)
    assert len(names) > 50 and [name for name in names if f"`{name}`" not in manual] == []


def blocks(page: str, section: str = "") -> list[tuple[str, str]]:
    """A page's fenced blocks, or one section's, each with what follows its fence."""
    text = (ROOT / page).read_text()
    text = text.split(f"\n## {section}\n")[1].split("\n## ")[0] if section else text
    return re.findall(r"^```([^\n]+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def shell(work: Workdir, script: str, **variables: str) -> str:
    """What a script prints, with the `trommel` under test on its path."""
    program = work.path / "bin/trommel"
    if not program.exists():
        program.parent.mkdir()
        program.symlink_to(TROMMEL)
    environment = os.environ | variables
    environment["PATH"] = f"{program.parent}:{environment['PATH']}"
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(["sh", "-c", script], cwd=work.path, env=environment, text=True, check=False, **output)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture
def examples(work: Workdir) -> Workdir:
    """With the examples' rules and uploads, and an upload whose name and cell look like SQL and shell."""
    shutil.copytree(ROOT / "examples", work.path, dirs_exist_ok=True)
    work.write("incoming/'$(id).csv", f'cust no,name,joined,balance,country\n900,"{TRICKY}",2025-10-05,1,US\n')
    return work


def test_the_readmes_commands(work: Workdir) -> None:
    load, tests, own_files = (script for _, script in blocks("README.md"))
    assert tests == "tests/run\n"
    shutil.copytree(ROOT / "examples", work.path / "examples")
    assert "Loaded 11 rows from 3 datasets" in shell(work, load.replace("cargo run --release --", "trommel"))
    assert (
        "\n201,Jürgen Öz,2025-10-01,1299.90,DE,nordlicht/oktober.csv\n" in (work.path / "out/customers.csv").read_text()
    )

    work.write("incoming/acme/export.csv", (ROOT / "examples/incoming/acme.csv").read_bytes())
    shell(work, f"set -e\n{own_files}")
    assert (work.path / "clean/export.parquet").exists() and "105,Lou Egan" in (work.path / "fix.html").read_text()


def test_the_first_load(work: Workdir) -> None:
    commands = 0
    for fence, text in blocks("docs/first-load.md"):
        if fence != "console":
            work.write(fence.split()[1], text)
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
            pattern = ".*".join(map(re.escape, shown.replace("…\n", "…").split("…")))
            assert re.fullmatch(pattern, printed := shell(work, command), re.DOTALL), printed
            commands += 1
    assert commands == (ROOT / "docs/first-load.md").read_text().count("\n$ ")
    page = (work.path / "for-birch.html").read_text()
    assert "no heading for amount" in page and "acme" not in page


def test_the_recipe_for_postgresql(examples: Workdir, postgres: Postgres) -> None:
    ((_, script),) = blocks("docs/recipes.md", "PostgreSQL")
    shell(examples, script, DATABASE_URL=postgres.url, PATH=f"{postgres.programs}:{os.environ['PATH']}")
    assert postgres.sql("SELECT count(*), count(signup_date), sum(balance) FROM customers") == "12|11|5614.90\n"
    assert postgres.sql("SELECT name FROM customers WHERE customer_id = 900") == f"{TRICKY}\n"
    postgres.sql("DROP TABLE customers")


def test_the_recipe_for_duckdb(examples: Workdir) -> None:
    script, create, query = (text for _, text in blocks("docs/recipes.md", "DuckDB"))
    shell(examples, script)
    with chdir(examples.path), duckdb.connect() as database:
        database.sql(create)
        assert database.sql("SELECT count(*), min(name) FROM customers").fetchall() == [(12, TRICKY)]
        losses = [("acme.csv", "signup_date", "not_date", 1), ("straits.jsonl", "country", "not_in_values", 1)]
        assert database.sql(query).fetchall() == losses


def test_the_recipe_for_cron(examples: Workdir) -> None:
    ((_, crontab),) = blocks("docs/recipes.md", "cron")
    command = crontab.splitlines()[-1].split(maxsplit=5)[5]
    assert shell(examples, command.replace("/srv/partners", ".").replace("\\%", "%")) == ""
    assert len(list(examples.path.glob("clean/????-??-??/customers.csv"))) == 1


def test_the_readme_lists_every_page() -> None:
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme] == []


def test_every_link_leads_somewhere() -> None:
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], page
