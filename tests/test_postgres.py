"""A PostgreSQL table as an input."""

import os
from urllib.parse import quote

from workdir import Load, Postgres, Workdir, table

RULES = table(
    "id, type: int",
    "note, type: string",
    "price, type: decimal, precision: 30, scale: 3",
    "day, type: date",
    "at, type: timestamp",
    "ok, type: bool",
    "doc, type: string",
)


def load(work: Workdir, url: str, rules: str = RULES, code: int = 0) -> Load:
    work.write("rules.yaml", rules)
    (work.path / "tmp").mkdir(exist_ok=True)
    environment = os.environ | {"TMPDIR": str(work.path / "tmp")}
    done = work.call("run", url, "--rules", "rules.yaml", "--out", "out", "--overwrite", code=code, env=environment)
    assert not list((work.path / "tmp").iterdir())
    return Load(work.path / "out", done.stderr.decode())


def test_values_arrive_whole_and_the_password_does_not(work: Workdir, postgres: Postgres) -> None:
    postgres.sql(
        """create table sales (id bigint, note text, price numeric, day date, at timestamptz, ok bool, doc jsonb);
        insert into sales values
          (1, e'a "b",\\n\\\\c\\x01é', 1.234, '2025-02-01', '2025-02-01 10:00+02', true, '{"k": [{"a": 1}]}'),
          (2, null, 12345678901234567890.5, null, null, null, null),
          (3, 'x', 0, 'infinity', null, false, null)"""
    )
    done = load(work, f"{postgres.url}?table=sales")
    assert done.text() == (
        "id,note,price,day,at,ok,doc\n"
        '1,"a ""b"",\n\\c\x01é",1.234,2025-02-01,2025-02-01T08:00:00Z,true,"{""k"": [{""a"": 1}]}"\n'
        "2,,12345678901234567890.500,,,,\n"
        "3,x,0.000,,,false,\n"
    )
    assert (done.dataset["source"], done.losses) == ("sales", [(3, "day", "not_date", "infinity")])
    written = done.stderr + "".join(path.read_text() for path in done.out.iterdir())
    assert "s3cr3t" not in written


def test_the_name_is_an_identifier(work: Workdir, postgres: Postgres) -> None:
    postgres.sql('create schema "In"; create table "In"."a""; drop table x --" as select 1 as "select", 2 as record')
    name = quote('In.a"; drop table x --')
    assert work.call("cat", f"{postgres.url}?table={name}").stdout == b"SELECT,RECORD\n1,2\n"


def test_an_empty_table_is_zero_rows(work: Workdir, postgres: Postgres) -> None:
    postgres.sql("create table quiet (id int)")
    done = load(work, f"{postgres.url}?table=quiet", table("id, type: int"))
    assert (done.rows(), done.report["status"]) == ([], "ok")


def test_mistakes_are_named_without_the_password(work: Workdir, postgres: Postgres) -> None:
    wrong = postgres.url.replace("s3cr3t", "s3cr3t-not")
    for url, cause in [
        (f"{postgres.url}?table=absent", "does not exist"),
        (f"{wrong}?table=absent", "password authentication failed"),
        (postgres.url, "?table=NAME"),
        (f"{postgres.url}?table=a&nonsense=1", "parameter"),
    ]:
        errors = load(work, url, code=2).stderr
        assert cause in errors and "s3cr3t" not in errors


def test_a_copy_that_breaks_off_loads_nothing(work: Workdir, postgres: Postgres) -> None:
    postgres.sql("create view failing as select 1 / (90000 - n) as id from generate_series(1, 100000) n")
    done = load(work, f"{postgres.url}?table=failing", table("id, type: int"), code=1)
    assert "division by zero" in done.stderr and not (done.out / "report.json").exists()
