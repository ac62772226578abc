"""The pages of feeds, in Chromium."""

from datetime import UTC, datetime, timedelta

from feed import Feed, clean, daily
from playwright.sync_api import Page, expect
from test_pages import press
from trial import RULES, Trial, orders


def test_a_feed_shows_its_deadlines_its_concerns_and_its_loss(fleet: Trial, tab: Page) -> None:
    later = daily(datetime.now(UTC) + timedelta(hours=5, minutes=30))
    partners = {name: {"files": f"{name}/*", "by": later} for name in ["acme", "<b>birch"]}
    feed = Feed(fleet, expect=partners | {"tardy": {"files": "tardy/*", "by": "* * * * * *"}})
    url = fleet.start().url
    tab.goto(url)
    press(tab, tab.get_by_role("link", name="Feeds"))
    deadlines = tab.locator(".partners li")
    expect(deadlines).to_contain_text(["latetardy", "expected<b>birch due in 5 hours", "expectedacme"])

    uploads = {"acme/1.csv": orders(300), "acme/2.csv": clean(1, "id,day,note,<i>"), "acme/<img>.csv": b"a,b\nx,1\n"}
    for count, (name, content) in enumerate(uploads.items(), 1):
        feed.put({name: content})
        loads = [load["id"] for load in feed.settled(count)]
    concerns = ["heldacme/<img>.csv", "orders.id lost 2.7%", "acme/2.csv gained I"]
    expect(tab.locator(".concerns li")).to_contain_text(concerns)
    expect(deadlines.last).to_contain_text("deliveredacme")
    expect(tab.locator(".trend")).to_contain_text("Up to 5.00 in 100 records")
    expect(tab.locator(".trend title").last).to_have_text(
        f"{loads[0]}, warn: 293 rows, 7 rejected records, 8 invalid cells"
    )
    assert tab.locator("img, i").count() == 0

    press(tab, tab.get_by_role("link", name="nightly", exact=True))
    expect(tab.locator(".load a")).to_have_text(loads[::-1])
    press(tab, tab.locator(".load a").first)
    expect(tab.locator("h1")).to_have_text("Nothing was loaded")
    press(tab, tab.get_by_role("link", name="Retry"))
    press(tab, tab.get_by_role("button", name="Dismiss instead"))
    expect(tab.locator(".concerns .badge")).to_have_text(["loss", "drift"])

    (fleet.folder / "rules.yaml").write_text(RULES.replace("type: int", "type: <u>"))
    expect(tab.locator(".concerns li").first).to_contain_text("<u>")


def test_a_duplicate_is_loaded_on_request_and_its_partner_is_not_told_whose_it_was(fleet: Trial, tab: Page) -> None:
    feed = Feed(fleet)
    url = fleet.start().url
    for count, name in enumerate(["zenith/a.csv", "acme/a.csv"], 1):
        feed.put({name: clean(1)})
        load = feed.settled(count)[-1]
    page = fleet.call("report", load["out"], "--source", "acme/*")[0]
    assert "It was sent before" in page and "zenith" not in page

    tab.goto(f"{url}/loads/{load['id']}")
    expect(tab.locator(".urgent")).to_contain_text("zenith/a.csv")
    press(tab, tab.get_by_role("link", name="Retry"))
    tab.get_by_label("1 duplicate upload").select_option("Load anyway")
    press(tab, tab.get_by_role("button", name="Retry"))
    expect(tab.locator("h1")).to_have_text("1 row loaded, and nothing was lost")
    assert feed.ids() == [1, 1]
