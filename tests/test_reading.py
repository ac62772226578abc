"""The `read` keys, and what is sniffed without them."""

import pytest
from workdir import ITEMS, Workdir, table

CLEAN = ["1,mug,4", "2,bowl,9"]


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("id\titem\tqty\n1\tmug\t4\n2\tbowl\t9", ""),
        ("id|item|qty\r1|mug|4\r\n2|bowl|9\n\x1a", ""),
        ("id:item:qty\n1:mug:4\n2:bowl:9\n", ""),
        ("id item qty\n1 mug 4\n2 bowl 9\n", ""),
        ('id, item, qty\n1, "mug", 4\n2, "bowl" , 9\n', ""),
        ("'id','item','qty'\n'1','mug','4'\n'2','bowl','9'\n", ""),
        ("id,item,qty,\n1,mug,4\n2,bowl,9,\n", ""),
        ("id,item,qty\n1,mug,4,\n2,bowl,9,\n", ""),
        ('"sep=;"\nid;item;qty\n1;mug;4\n ; ;\n2;bowl;9\n', ""),
        ("id¦¦item¦¦qty\n1¦¦mug¦¦4\n2¦¦bowl¦¦9\n", "delimiter: ¦¦"),
        ("# it's \"odd\n" * 300 + "id,item,qty\n1,mug,4\n#3,x,1\n2,bowl,9\n", "comment: '#'"),
        ("x,y,z\n" * 500 + "id,item,qty\n1,mug,4\n2,bowl,9\n", "skip_first: 500"),
        ("id,item,qty\n\nid,item,qty\n0,units,0\n1,mug,4\n2,bowl,9\n", "header: 3, skip_after_header: 1"),
        ("id,item,qty\n1,mug,4\n2,bowl,9\n0,end,2\nbye\n\n\n", "skip_last: 2"),
        ("id,item,qty\n1,mug,4\nSubtotal,,4\n2,bowl,9\n,Total,13\n", "totals: skip"),
        ("\ufeffid,item,qty\n1,mug,4\n2,bowl,9\n", "skip_bytes: 3, encoding: latin-1"),
    ],
    ids=range(16),
)
def test_the_same_table(work: Workdir, text: str, read: str) -> None:
    load = work.load(text, f"read: {{{read}}}\n{ITEMS}")
    assert (load.rows(), load.report["status"]) == (CLEAN, "ok")


def test_short_rows_pad_and_long_rows_cut(work: Workdir) -> None:
    load = work.load("id,item,qty\n1,mug\n2,bowl,x,,extra\n3,jug,1\n", ITEMS, "--short-rows=pad", "--long-rows=cut")
    assert load.rows() == ["1,mug,", "2,bowl,", "3,jug,1"]
    assert load.losses == [(3, "qty", "not_int", "x"), (3, "FIELD5", "cut", "extra")]


def test_quotes_and_line_ends_as_declared(work: Workdir) -> None:
    assert work.load('id,item,qty\n1,"mug,4\n2,bowl",9\n', ITEMS, "--quote=none").rows() == [
        '1,"""mug",4',
        '2,"bowl""",9',
    ]
    one_line = work.load('id,item,qty\n1,"mug,4\n2,bowl",9\n3,jug,1\n', ITEMS, "--multiline=false")
    assert one_line.rejects == [(2, "unclosed_quote")]
    assert work.load("id,item,qty\r\n1,a\nb,4\r\n", ITEMS, "--line-end=crlf").text().endswith('1,"a\nb",4\n')


def test_totals_can_be_kept(work: Workdir) -> None:
    load = work.load("id,item,qty\n1,mug,4\nTotal,,4\n", ITEMS, "--totals=keep")
    assert (load.rows(), load.losses) == (["1,mug,4", ",,4"], [(3, "id", "not_int", "Total")])


def test_footnotes_padded_to_the_width_or_of_several_lines(work: Workdir) -> None:
    rows = "".join(f"{n},mug,4\n" for n in range(5))
    load = work.load(f'id,item,qty\n{rows}Figures are provisional,,\n"See also\n7,8,9\nelsewhere"\n')
    assert (len(load.rows()), load.rejects) == (5, [(7, "footnote"), (8, "footnote")])


def test_a_full_row_above_the_header_is_rejected(work: Workdir) -> None:
    load = work.load("Stock\n0,lid,1\nid,item,qty\n1,mug,4\n2,bowl,9\n")
    assert (load.rows(), load.rejects, load.dataset["skipped"]) == (CLEAN, [(2, "above_header")], 2)


def test_a_header_repeated_in_another_order_holds_the_dataset(work: Workdir) -> None:
    assert work.load("id,item,qty\n1,mug,4\nqty,item,id\n9,bowl,2\n", code=3).codes == ["reordered_header"]


@pytest.mark.parametrize(
    ("encoding", "bad", "shown"), [("utf-8", b"\xe9", r"\xE9"), ("utf-16-le", b"\x00\xd8", r"\x00\xD8")]
)
def test_bad_bytes_cost_their_record_and_are_kept(work: Workdir, encoding: str, bad: bytes, shown: str) -> None:
    before = "\ufeffid,item,qty\n" + "1,mug,4\n" * 200 + "2,caf"
    load = work.load(before.encode(encoding) + bad + ",9\n3,jug,1\n".encode(encoding))
    assert load.log("rejects.jsonl", "line", "reason", "text") == [(202, "bad_encoding", f"2,caf{shown},9")]
    assert len(load.rows()) == 201


def test_limits_refuse_by_name_and_can_be_raised(work: Workdir) -> None:
    long_line = "id,item,qty\n" + "1,mug,4\n" * 5000 + f"2,{'x' * (17 << 20)},9\n"
    for flags in ([], ["--chunk-size", "1MiB"]):
        refusal = work.load(long_line, ITEMS, *flags, code=3).stderr
        assert "line 5002" in refusal and "max_record_bytes" in refusal
    assert len(work.run("--max-record-bytes", "20000000").rows()) == 5001

    wide = ",".join(f"c{n}" for n in range(16_385)) + "\n" + ",".join("1" * 16_385) + "\n"
    assert "max_columns" in work.load(wide, table("c0, type: int"), code=3).stderr
    assert work.run("--max-columns", "20000").rows() == ["1"]


def test_a_quote_open_at_the_record_limit_costs_one_line(work: Workdir) -> None:
    load = work.load('id,item,qty\n1,"mug,4\n' + "2,bowl,9\n" * 30, ITEMS, "--max-record-bytes=100")
    assert (load.rejects, len(load.rows())) == ([(2, "record_too_long")], 30)


def test_a_header_past_the_limit_is_refused_as_such_though_it_matches_nothing(work: Workdir) -> None:
    load = work.load("a,b,c,d\n1,2,3,4\n", ITEMS, "--max-columns", "3", code=3)
    assert "max_columns" in load.dataset["problems"][0]["message"]
