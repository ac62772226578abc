"""The dispatcher's pages, as a person uses them, in Chromium."""

from pathlib import Path

from playwright.sync_api import Locator, Page, expect
from processes import finish
from servers import eventually, free_port
from trial import RULES, Trial, orders

TOKEN = "a token; with = signs"
SCRIPT = "<script>alert(1)</script>"


def press(tab: Page, control: Locator) -> None:
    """Reaches a control with Tab alone, and presses it."""
    expect(control).to_be_visible()
    for _ in range(60):
        if control.evaluate("control => control === document.activeElement"):
            return tab.keyboard.press("Enter")
        tab.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {control}")


def sign_in(tab: Page, token: str) -> None:
    expect(tab.get_by_label("Token")).to_be_focused()
    tab.keyboard.type(token)
    tab.keyboard.press("Enter")


def submit(fleet: Trial, load: str) -> None:
    fleet.call("submit", fleet.inputs, "--rules", "rules.yaml", "--out", f"{fleet.root}/{load}", "--id", load)


def test_sign_in_watch_a_load_read_its_report_and_retry_it_by_keyboard(fleet: Trial, tab: Page) -> None:
    fleet.environment["TROMMEL_TOKEN"] = TOKEN
    url = fleet.dispatcher().url
    hostile = f"id,day,note\n1,2025-10-01,a\n{SCRIPT},2025-10-02,b\n".encode()
    fleet.upload({"a.csv": hostile, "<img src=x>.csv": b"id,when,note\n7,2025-10-03,c\n"})
    finish(fleet.submit())

    tab.goto(url)
    sign_in(tab, "a guess")
    expect(tab.get_by_role("alert")).to_have_text("That is not this fleet's token.")
    sign_in(tab, TOKEN)
    row = tab.locator(".load")
    expect(row).to_contain_text("running")
    expect(row.get_by_role("progressbar")).to_be_visible()
    row.get_by_role("link").focus()
    fleet.worker()
    expect(row).to_contain_text("2 rows, 1 dataset held")
    expect(row.get_by_role("link")).to_be_focused()

    tab.keyboard.press("Enter")
    expect(tab.locator("h1")).to_have_text("1 of 2 datasets was held")
    expect(tab.locator("#columns .values code")).to_have_text(SCRIPT)
    expect(tab.locator(".urgent a")).to_have_text("<img src=x>.csv")
    assert tab.locator("script, img").count() == 0
    with tab.expect_download() as download:
        press(tab, tab.get_by_role("link", name="orders.csv"))
    assert download.value.suggested_filename == "orders.csv"
    assert Path(download.value.path()).read_bytes() == fleet.minio.get(f"{fleet.out}/orders.csv")

    press(tab, tab.get_by_role("link", name="Retry"))
    rules = tab.get_by_label("rules.yaml")
    expect(rules).to_have_value(RULES)
    rules.fill(mistyped := RULES.replace("type: date", "type: date, alias: [when]") + "# </textarea>\n")
    press(tab, tab.get_by_role("button", name="Retry"))
    expect(tab.get_by_role("alert")).to_contain_text("alias")
    expect(rules).to_have_value(mistyped)
    rules.fill(mistyped.replace("alias", "aliases"))
    press(tab, tab.get_by_role("button", name="Retry"))
    expect(tab.locator("h1")).to_have_text("1 row loaded, and nothing was lost")
    assert tab.url == f"{url}/loads/load.retry1"
    assert fleet.minio.get(f"{fleet.out}-retry1/orders.csv").endswith(b"\n7,2025-10-03,c,<img src=x>.csv\n")

    tab.goto(f"{url}/loads/load")
    expect(tab.get_by_role("link", name="Retried as load.retry1")).to_be_visible()
    press(tab, tab.get_by_role("button", name="Sign out"))
    expect(tab.locator("h1")).to_have_text("Sign in")
    tab.goto(f"{url}/loads/load")
    sign_in(tab, TOKEN)
    expect(tab.locator("h1")).to_have_text("1 of 2 datasets was held")


def test_cancel_a_load_and_watch_its_retry_become_a_report(fleet: Trial, tab: Page) -> None:
    url = fleet.dispatcher().url
    fleet.upload()
    finish(fleet.submit())
    tab.goto(f"{url}/loads/load")
    press(tab, tab.get_by_text("Cancel…"))
    press(tab, tab.get_by_role("button", name="Cancel this load"))
    expect(tab.locator("h1")).to_have_text("It was cancelled")
    assert fleet.status("load")["state"] == "cancelled"

    press(tab, tab.get_by_role("link", name="Retry"))
    press(tab, tab.get_by_role("button", name="Retry"))
    expect(tab.locator("h1")).to_contain_text("Loading for")
    fleet.worker()
    expect(tab.locator("h1")).to_have_text("301 rows loaded, with some loss")
    fleet.run_alone()
    page = (fleet.folder / "alone/report.html").read_bytes()
    assert fleet.minio.get(f"{fleet.out}-retry1/report.html") == page
    assert fleet.call("report", f"{fleet.out}-retry1")[0] == page.decode()


def test_loads_are_filtered_and_paged(fleet: Trial, tab: Page) -> None:
    url = fleet.dispatcher().url
    fleet.upload({"a.csv": orders(3)})
    names = [f"n{number:02}" for number in range(28)]
    for name in names:
        submit(fleet, name)
    fleet.call("cancel", "n27")
    eventually(lambda: not fleet.minio.names(f"{fleet.state}/open/n27"))
    links = tab.locator(".load a")
    tab.goto(url)
    expect(tab.locator(".load")).to_have_count(25)
    press(tab, tab.get_by_role("link", name="Older"))
    expect(links).to_have_text(["n01", "n00", "n27"])
    expect(tab.get_by_role("link", name="Older")).to_have_count(0)

    for part, state, expected in [("N2", "running", names[26:19:-1]), ("", "cancelled", ["n27"]), ('"><b>', "", [])]:
        tab.get_by_label("Part of an id").fill(part)
        tab.get_by_label("State").select_option(state)
        with tab.expect_navigation():
            press(tab, tab.get_by_role("button", name="Filter"))
        expect(links).to_have_text(expected)
        expect(tab.get_by_label("Part of an id")).to_have_value(part)


def test_a_session_holds_at_every_dispatcher_and_a_dead_one_is_noticed(fleet: Trial, tab: Page) -> None:
    first, second = (fleet.dispatcher("--token", TOKEN, port=free_port()) for _ in range(2))
    tab.goto(first.url)
    sign_in(tab, TOKEN)
    expect(tab.locator("h1")).to_have_text("Loads")
    (cookie,) = tab.context.cookies()
    assert cookie["httpOnly"] and cookie["sameSite"] == "Lax" and "token" not in cookie["value"]
    tab.goto(fleet.dispatcher("--token", "another").url)
    expect(tab.locator("h1")).to_have_text("Sign in")
    tab.goto(second.url)
    expect(tab.locator("h1")).to_have_text("Loads")
    second.kill()
    expect(tab.get_by_role("alert")).to_contain_text("out of date")
