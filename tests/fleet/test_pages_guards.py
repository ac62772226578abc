"""What the dispatcher's pages refuse."""

import hmac
import time
from contextlib import closing
from http.client import HTTPConnection, HTTPResponse
from urllib.parse import urlencode

import pytest
from playwright.sync_api import Page, expect
from processes import finish
from trial import PRIVATE, Trial, orders

TOKEN = "sesame"
OWN = {"Sec-Fetch-Site": "same-origin"}


def ask(
    fleet: Trial, path: str, headers: dict[str, str], form: dict[str, str] | None = None
) -> tuple[HTTPResponse, bytes]:
    with closing(HTTPConnection("127.0.0.1", fleet.port)) as connection:
        body = None if form is None else urlencode(form)
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        connection.request("GET" if form is None else "POST", path, body, headers | kind)
        response = connection.getresponse()
        return response, response.read()


def session(end: float) -> dict[str, str]:
    signature = hmac.new(TOKEN.encode(), f"trommel_session {end:.0f}".encode(), "sha256").hexdigest()
    return {"Cookie": f"other=\xe9; trommel_session={end:.0f}.{signature}"}


@pytest.fixture
def waiting(fleet: Trial, request: pytest.FixtureRequest) -> Trial:
    """A fleet with a token, unless the test says otherwise, and a load that no worker takes."""
    fleet.environment["TROMMEL_TOKEN"] = getattr(request, "param", TOKEN)
    fleet.dispatcher()
    fleet.upload({"a.csv": orders(40)})
    finish(fleet.submit())
    return fleet


def test_nothing_is_shown_or_done_without_a_live_session(waiting: Trial) -> None:
    live = session(time.time() + 600)
    prolonged = {"Cookie": live["Cookie"].replace("session=", "session=9")}
    pages = ["/", "/loads/load", "/loads/load/retry", "/loads/load/files/a", "/loads/load/partner?source=*", "/feeds"]
    for cookie in [{}, session(time.time() - 600), prolonged, {"Cookie": f"trommel_session={TOKEN}"}]:
        for path, form in [*((page, None) for page in pages), ("/loads/load/cancel", {}), ("/loads/load/retry", {})]:
            response, body = ask(waiting, path, OWN | cookie, form)
            assert (response.status, body) == (303, b"") and response.headers["Location"].startswith("/sign-in")
    response, _ = ask(waiting, "/", live)
    assert response.status == 200 and "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert "unsafe" not in response.headers["Content-Security-Policy"]
    assert ask(waiting, "/v1/loads", live)[0].status == 401
    assert waiting.status("load")["state"] == "running"


def test_signing_in_leads_only_to_these_pages(waiting: Trial) -> None:
    for wanted in ["//other.test", "/\\other.test", "https://other.test", "/\t/other.test", "/\r\nX: y", ""]:
        assert ask(waiting, "/sign-in", OWN, {"token": TOKEN, "next": wanted})[0].headers["Location"] == "/"
    response, _ = ask(waiting, "/sign-in", OWN | {"Origin": "https://proxy.test"}, {"token": TOKEN, "next": "/?id=a"})
    assert response.headers["Location"] == "/?id=a" and response.headers["Set-Cookie"].endswith("; Secure")


@pytest.mark.parametrize("waiting", [TOKEN, ""], indirect=True)
def test_other_sites_change_nothing(waiting: Trial, tab: Page) -> None:
    own, live = waiting.environment["TROMMEL_URL"], session(time.time() + 600)
    foreign = [{}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": own, "Sec-Fetch-Site": "same-site"}]
    for headers in foreign:
        for path in ["/loads/load/cancel", "/loads/load/retry", "/loads/load/dismiss", "/sign-in", "/sign-out"]:
            assert ask(waiting, path, live | headers, {"token": TOKEN})[0].status == 403

    # A page on another port of this host is the hardest case, since its requests carry the cookie.
    tab.context.add_cookies([{"name": "trommel_session", "value": live["Cookie"].split("=")[-1], "url": own}])
    form = f'<form method="post" action="{own}/loads/load/cancel"><button>Go</button></form>'
    tab.route("**/other", lambda route: route.fulfill(content_type="text/html", body=form))
    tab.goto(f"{waiting.minio.environment['AWS_ENDPOINT_URL']}/other")
    tab.get_by_role("button").click()
    expect(tab.locator(".lead").first).to_contain_text("came from another site")
    assert waiting.status("load")["state"] == "running"

    assert ask(waiting, "/loads/load/cancel", live | {"Origin": own}, {})[0].status == 303
    assert waiting.status("load")["state"] == "cancelled"


@pytest.mark.parametrize("waiting", [""], indirect=True)
def test_with_no_token_only_loopbacks_names_are_answered(waiting: Trial) -> None:
    rebound = OWN | {"Host": f"rebound.test:{waiting.port}", "Origin": f"http://rebound.test:{waiting.port}"}
    for path, form in [("/", None), ("/loads/load", None), ("/loads/load/cancel", {})]:
        assert ask(waiting, path, rebound, form)[0].status == 403
    assert ask(waiting, "/", {"Host": f"localhost:{waiting.port}"})[0].status == 200


def test_downloads_are_the_loads_own_files(fleet: Trial) -> None:
    fleet.start()
    fleet.upload({"acme/a.csv": orders(3000, padding=200), "zenith/b.csv": orders(3)})
    finish(fleet.submit("--wait", "--part-size", "64MiB", chunk_size="64MiB"))
    files = fleet.minio.files(fleet.out)
    assert len(files["orders/part-00001.csv"]) > 1_000_000
    for name, content in files.items():
        response, body = ask(fleet, f"/loads/load/files/{name}", {})
        assert body == content and response.headers["Content-Disposition"].startswith("attachment;")
        assert response.headers["Content-Type"] == "application/octet-stream"

    fleet.minio.put(f"{fleet.out}/unlisted.txt", PRIVATE.encode())
    for name in ["unlisted.txt", "../in/acme/a.csv", "..%2Fstate/loads/load/order.json", "orders", "%3Cb%3E"]:
        response, body = ask(fleet, f"/loads/load/files/{name}", {})
        assert response.status == 404 and PRIVATE.encode() not in body
    assert [ask(fleet, f"/loads/{load}", {})[0].status for load in ["other", "%3Cb%3E"]] == [404, 404]

    page = ask(fleet, "/loads/load/partner?source=zenith/*", {})[1].decode()
    assert page == fleet.call("report", fleet.out, "--source", "zenith/*")[0] and "acme" not in page
    assert ask(fleet, "/loads/load/partner?source=nobody", {})[0].status == 400
