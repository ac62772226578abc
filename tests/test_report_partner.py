"""`trommel report --source`: one partner's page holds nothing of anyone else's."""

import io
import zipfile

from workdir import ITEMS, Workdir, words

RULES = """
ignore: ["*.pdf"]
tables:
  t: {columns: [{name: id, type: int}, {name: item, type: string}, {name: qty, type: int}]}
  zenith_parts: {columns: [{name: zenith_no, type: int}, {name: weight, type: int}, {name: size, type: int}]}
rule_sets:
  acme: {table: t, match: {path: "acme/own*"}, map: {qty: {from: Amount}}}
  zenith: {table: t, map: {id: {from: ZenithId}, item: {from: Ware}, qty: {from: Menge}}}
  zenith_a: {table: t, match: {headers: [Both]}}
  zenith_b: {table: t, match: {headers: [Both]}}
  zenith_late: {table: t, match: {path: "late/*"}, required: true}
"""
OWN = {
    "acme/good.csv": "id,item,qty\n1,pen,2\n2,ink,many\n3,pad\n4,nib,5\n",
    "acme/near-a-rule-set.csv": "Ware,Menge,Other\npen,1,2\n",
    "acme/near-a-table.csv": "weight,size,other\n1,2,3\n",
    "acme/own-renamed.csv": "id,item,Count\n1,pen,2\n",
    "acme/several.csv": "id,item,qty,Both\n1,pen,2,x\n",
    "acme/twice.csv": "Ware,Menge,Zen_ithId,Zenit_hId\npen,1,2,3\n",
    "acme/terms.pdf": "%PDF",
}


def page(work: Workdir, *sources: str, code: int = 3) -> str:
    flags = [f"--source={source}" for source in sources]
    return work.call("report", work.run(code=code).out, *flags).stdout.decode()


def test_the_page_is_the_same_whatever_others_sent(work: Workdir) -> None:
    work.write("rules.yaml", RULES)
    for name, content in OWN.items():
        work.write(f"in/{name}", content)
    alone = page(work, "acme/*")
    work.write("in/zenith/a.csv", "id,item,qty\n1,cog,!\n2,nut,~\n" + "3,bolt,4\n" * 500)
    work.write("in/zenith/b.csv", "ZenithId,Ware,Menge\n1,cog,2\n")
    work.write("in/zenith/c.csv", "zenith_no,weight,size\n1,2,3\n")
    work.write("in/zenith/d.csv", "")
    work.write("in/zenith/prices.pdf", "%PDF")
    assert page(work, "acme/*") == alone
    assert "zenith" not in alone.lower()
    for own in [
        "5 of 6 datasets were held",
        "many line 3",
        "acme/terms.pdf",
        "no heading for Amount",
        "has WARE, MENGE",
    ]:
        assert own in words(alone)


def test_the_verdict_is_the_partners_own_and_no_inferred_table_is_named(work: Workdir) -> None:
    work.write("in/zenith.csv", "id,item\n1,cog\n")
    work.write("in/zenith-empty.csv", "")
    work.write("in/zz.csv", "id,item\n1,pen\n2,ink\n")
    work.write("in/zzz.csv", "id,item\n3,pad\n")
    html = page(work, "zz.csv", "zzz.csv")
    assert "3 rows loaded, and nothing was lost" in html and "zenith" not in html


def test_members_are_picked_only_from_an_upload_that_is_named(work: Workdir) -> None:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("acme/a.csv", "id,item,qty\n1,pen,2\n")
        archive.writestr("acme/terms.pdf", "%PDF")
        archive.writestr("zenith/a.csv", "id,item,qty\n1,cog,zenith\n")
    work.write("in/all.zip", buffer.getvalue())
    work.write("in/acme.csv", "id,item,qty\n1,pen,2\n2,ink,3\n")
    work.write("rules.yaml", ITEMS + "\nignore: ['*.pdf']")
    html = page(work, "all.zip/acme/*", code=0)
    assert "1 row loaded" in html and "terms.pdf" in html and "zenith" not in html
    html = page(work, "*acme*", code=0)
    assert "2 rows loaded" in html and "all.zip" not in html


def test_mistakes_are_named_and_write_nothing(work: Workdir) -> None:
    out = work.load("id,item,qty\n1,pen,2\n").out
    work.write("junk/report.json", "[]")
    for arguments, cause in [
        ([out, "--source", "acme/*"], "matches none of the load's paths"),
        ([out, "--source", "a["], "unclosed character class"),
        (["in"], "in holds no load"),
        (["junk"], "is not a load's report"),
    ]:
        assert cause in work.call("report", *arguments, "--out", "page.html", code=2).stderr.decode()
    assert not (work.path / "page.html").exists()
    work.call("report", out, "--source", "a", "--out", "page.html")
    assert "1 row loaded" in (work.path / "page.html").read_text()


def test_a_column_that_only_others_send_is_not_named(work: Workdir) -> None:
    work.write("in/acme/a.csv", "id,extra\n1,x\nodd,y\n")
    work.write(
        "rules.yaml", "tables: {t: {columns: [{name: id, type: int}, {name: birch_rebate, type: int, optional: true}]}}"
    )
    page = work.call("report", work.run().out, "--source", "acme/*").stdout
    assert b"EXTRA" in page and b"birch" not in page
