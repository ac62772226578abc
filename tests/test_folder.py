"""Which files are read, and what the output folder holds whatever happens."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from workdir import ITEMS, TROMMEL, Workdir, table

SMALL = "id,item,qty\n1,mug,4\n"
LARGE = "id,item,qty\n" + "1,a mug with a handle,4\n" * 400_000


def listing(folder: Path) -> list[str]:
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_folders_load_in_byte_order_without_hidden_or_ignored_files(work: Workdir) -> None:
    for name in ["b.csv", "a/z.csv", "a.csv", "B.csv", ".hidden.csv", ".git/x.csv", "~$b.csv", "a/notes.pdf"]:
        work.write(f"in/{name}", SMALL)
    (work.path / "in/a/loop").symlink_to("..")
    work.write("rules.yaml", "ignore: ['*.pdf']\n" + table("id, type: int", extra=", lineage: [source_file]"))
    load = work.run()
    assert load.rows() == ["1,B.csv", "1,a.csv", "1,a/z.csv", "1,b.csv"]
    assert load.report["ignored"] == ["a/notes.pdf"]


def test_thousands_of_files_merge_in_order(work: Workdir) -> None:
    for n in range(2500):
        work.write(f"in/{n:04}.csv", f"qty;id;item\n1;{n};x\n" if n % 2 else f"id,item,qty\n{n},x,1\n")
    work.write("rules.yaml", ITEMS)
    assert work.run().rows() == [f"{n},x,1" for n in range(2500)]


def test_odd_names_and_broken_links(work: Workdir) -> None:
    work.load(SMALL)
    work.write(os.fsdecode(b"in/caf\xe9\x1b[31m.csv"), SMALL)
    (work.path / "in/gone.csv").symlink_to("nowhere")
    load = work.run(code=3)
    assert len(load.rows()) == 2
    assert "gone.csv: it cannot be read" in load.stderr
    assert "\x1b" not in load.stderr


def test_inputs_that_share_a_name_or_are_given_twice(work: Workdir) -> None:
    work.write("in/x.csv", SMALL)
    work.write("other/x.csv", SMALL)
    work.write("rules.yaml", table("id, type: int", extra=", lineage: [source_file]"))
    assert work.run("other/x.csv", "in/x.csv").rows() == ["1,in/x.csv", "1,other/x.csv"]


def test_no_inputs_is_bad_usage(work: Workdir) -> None:
    work.write("rules.yaml", ITEMS)
    assert "in" in work.run(code=2).stderr
    work.write("in/.hidden", SMALL)
    assert "nothing to load" in work.run(code=2).stderr


def test_overwrite_replaces_only_the_old_load(work: Workdir) -> None:
    work.load(SMALL)
    out = work.run("--part-size", "1MiB", out="out").out
    work.write("out/mine.txt", "keep")
    assert "--overwrite" in work.run(out="out", code=2).stderr
    assert "--dry-run" in work.run("--dry-run", "--overwrite", out="out", code=2).stderr
    load = work.run("--overwrite", "--format", "parquet", out="out")
    assert listing(out) == sorted(["mine.txt", "report.json", "t.parquet", *(f["path"] for f in load.report["files"])])


@pytest.mark.parametrize("out", ["in", "in/clean"])
def test_output_is_never_input(work: Workdir, out: str) -> None:
    work.load(SMALL)
    first = work.run(out=out).essence()
    assert work.run("--overwrite", out=out).essence() == first


def test_an_input_is_never_replaced(work: Workdir) -> None:
    work.write("in/t.csv", SMALL + "2,bowl,x\n")
    work.write("rules.yaml", ITEMS)
    assert "is an input" in work.run("--overwrite", out="in", code=2).stderr
    assert listing(work.path / "in") == ["t.csv"]
    assert (work.path / "in/t.csv").read_text() == SMALL + "2,bowl,x\n"


def test_a_dry_run_has_the_accounts_and_no_table(work: Workdir) -> None:
    real = work.load(SMALL + "2,bowl,x\n")
    dry = work.run("--dry-run", out="out")
    assert (dry.report["datasets"], dry.losses) == (real.report["datasets"], real.losses)
    assert not (dry.out / "t.csv").exists()
    assert work.run(out="out").text() == real.text()


def test_strict_holds_a_warning_and_leaves_no_table(work: Workdir) -> None:
    work.write("in/clean.csv", SMALL)
    load = work.load(SMALL + "2,bowl,x\n", ITEMS, "--strict", code=3)
    assert [dataset["status"] for dataset in load.report["datasets"]] == ["held", "ok"]
    assert (load.report["tables"]["t"]["rows"], (load.out / "t.csv").exists()) == (0, False)


def test_a_large_held_file_leaves_its_evidence_and_no_rows(work: Workdir) -> None:
    work.write("in/0.csv", SMALL)
    work.write("in/z.csv", SMALL)
    load = work.load("id,item,qty\n" + "1,a mug with a handle,many\n" * 60_000, code=3)
    assert (load.rows(), len(load.losses)) == (["1,mug,4"] * 2, 60_000)


def test_a_full_disk_keeps_the_old_load_and_the_same_command_then_succeeds(work: Workdir) -> None:
    def limit_file_size() -> None:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    old = work.load(SMALL)
    before = old.essence()
    work.write("in/a", LARGE)
    failed = work.run("--overwrite", out=old.out.name, code=1, preexec_fn=limit_file_size)
    assert "cannot write" in failed.stderr
    assert old.essence() == before
    assert listing(work.run(out="new", code=1, preexec_fn=limit_file_size).out) == []
    assert work.run(out="new").text() == LARGE


def test_a_kill_leaves_no_report_and_the_same_command_then_succeeds(work: Workdir) -> None:
    work.write("in/a", LARGE * 4)
    work.write("rules.yaml", ITEMS)
    out = work.path / "out"
    with subprocess.Popen([TROMMEL, "run", "in", "--rules", "rules.yaml", "--out", "out"], cwd=work.path) as process:
        while process.poll() is None and not listing(out):
            time.sleep(0.001)
        process.send_signal(signal.SIGSTOP)
        assert "another run" in work.run(out="out", code=2).stderr
        process.kill()
    assert all(name.startswith(".trommel/") for name in listing(out))
    assert len(work.run(out="out").rows()) == 1_600_000
    assert not (out / ".trommel").exists()


def test_a_kill_between_renames_leaves_nothing_in_the_way(work: Workdir) -> None:
    work.load(SMALL)
    work.write("out/.trommel/journal.json", '["t.csv", "old/part-00001.csv", "../in/a"]')
    work.write("out/t.csv", "id,item,qty\n")
    work.write("out/old/part-00001.csv", "id\n")
    assert work.run(out="out").text() == SMALL
    assert not (work.path / "out/old").exists()
    assert (work.path / "in/a").exists()
