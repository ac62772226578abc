"""The command line as a person meets it: help, completions, colour, and text from files."""

import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest
from workdir import ITEMS, TROMMEL, Workdir

COMMANDING = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\u2066]")


def commands(work: Workdir) -> list[str]:
    listed = work.call("--help").stdout.decode().split("Commands:")[1].split("\n\n")[0]
    return [name for name in re.findall(r"^  (\w+)", listed, re.MULTILINE) if name != "help"]


def on_a_terminal(work: Workdir, *arguments: str, **variables: str) -> str:
    ours, theirs = pty.openpty()
    environment, shown = {"TERM": "xterm"} | variables, b""
    with subprocess.Popen([TROMMEL, *arguments], cwd=work.path, env=environment, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    return shown.decode()


def test_every_command_has_examples_whose_flags_it_takes(work: Workdir) -> None:
    names = commands(work)
    assert len(names) >= 15
    for name in names:
        usage, examples = re.split(r"Examples?:", work.call(name, "--help").stdout.decode())
        lines = re.findall(rf"trommel {name}\b([^|\n]*)", examples)
        assert lines and [flag for flag in re.findall(r"--[a-z-]+", " ".join(lines)) if flag not in usage] == [], name


def test_completions(work: Workdir) -> None:
    for shell in ["bash", "zsh", "fish"]:
        script = work.call("completions", shell).stdout.decode()
        assert [name for name in commands(work) if name not in script] == []
    work.write("trommel.bash", work.call("completions", "bash").stdout)
    script = (
        ". trommel.bash; COMP_WORDS=(trommel run --over) COMP_CWORD=2; _trommel trommel --over run; echo $COMPREPLY"
    )
    assert subprocess.check_output(["bash", "-c", script], cwd=work.path) == b"--overwrite\n"


@pytest.mark.parametrize("command", ["run in --out out --overwrite", "inspect in/a", "check none", "--help"])
def test_colour_is_only_for_a_terminal(work: Workdir, command: str) -> None:
    work.write("in/a", "id,qty\n1,2\n")
    colour, arguments = re.compile(r"\x1b\[[0-9;]*m"), command.split()
    assert colour.search(on_a_terminal(work, *arguments))
    assert not colour.search(on_a_terminal(work, *arguments, NO_COLOR="1"))
    piped = work.call(*arguments, code=2 if "none" in command else 0, env={"TERM": "xterm"})
    assert b"\x1b" not in piped.stdout + piped.stderr


def test_a_page_is_not_poured_onto_a_terminal(work: Workdir) -> None:
    assert "`--out`" in on_a_terminal(work, "report", str(work.load("id,item,qty\n1,a,2\n").out))


def test_control_characters_are_shown_and_not_obeyed(work: Workdir) -> None:
    evil = "\x1b]0;x\x07\x9b2J\u202e\u2066"
    name, other = f"in/a{evil}.csv", f"in/b{evil}\nforged.csv"
    work.write(name, f"Title {evil}\n\nid,item,qty,x{evil}\n1,{evil},{evil},a\n2,b,3,c\n3,b,4,c\n4,{evil}\n")
    work.write(other, b"PK\x03\x04")
    work.write("items.yaml", ITEMS)
    work.write("other.yaml", ITEMS.replace("qty", "amount"))
    for arguments, code in [
        (["run", "in", "--out", "out1"], 3),
        (["run", "in", "--out", "out2", "--rules", "items.yaml"], 3),
        (["run", "in", "--out", "out3", "--rules", "other.yaml"], 3),
        (["report", "out2", "--source", "none"], 2),
        (["inspect", name, "--rules", "other.yaml"], 0),
        (["infer", name], 0),
        (["cat", other], 3),
    ]:
        done = work.call(*arguments, code=code)
        said = (done.stdout + done.stderr).decode()
        assert said and not COMMANDING.search(said) and "\nforged" not in said, arguments
    assert not COMMANDING.search(work.call("cat", name).stderr.decode())
