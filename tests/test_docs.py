"""The manual's examples do what it says, and its lists are whole."""

import json
import re
import shlex
import shutil

import pytest
from workdir import ROOT, Workdir

RULES = (ROOT / "docs/rules.md").read_text()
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


def test_the_readmes_load(work: Workdir) -> None:
    shutil.copytree(ROOT / "examples", work.path / "examples")
    (command,) = re.findall(r"^cargo run --release -- (.*)", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert b"Loaded 11 rows from 3 datasets" in work.call(*shlex.split(command)).stderr
    assert (
        "\n201,Jürgen Öz,2025-10-01,1299.90,DE,nordlicht/oktober.csv\n" in (work.path / "out/customers.csv").read_text()
    )
