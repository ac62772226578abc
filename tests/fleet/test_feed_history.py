"""A long history costs a feed little."""

from contextlib import closing

import pytest
from feed import Feed, clean
from proxy import Proxy
from servers import Minio, eventually, key
from trial import Trial

OBJECTS = 100_000


@pytest.fixture
def minio(own_minio: Minio) -> Minio:
    return own_minio


def test_a_pass_over_100_000_old_objects_only_lists_them(fleet: Trial, minio: Minio) -> None:
    names = (f"partner-{number % 50:02}/orders-export-{number:06}.csv" for number in range(OBJECTS))
    minio.put_all(fleet.inputs, {name: clean(number) for number, name in enumerate(names)})
    fleet.minio.put(f"{fleet.root}/rules.yaml", (fleet.folder / "rules.yaml").read_bytes())
    partners = {f"p{number}": {"files": f"partner-{number:02}/*", "by": "06:00"} for number in range(50)}
    feed, requests = Feed(fleet, existing="skip", rules=f"{fleet.root}/rules.yaml", expect=partners), []
    first = fleet.dispatcher()
    (began,) = eventually(lambda: first.events("a feed began"), 600)
    peaks = [first.peak_mebibytes()]
    first.kill()
    with closing(Proxy(fleet.minio.port)) as proxy:
        fleet.environment["AWS_ENDPOINT_URL"] = proxy.url
        proxy.choose = lambda method, path: requests.append((method, path))
        second = fleet.dispatcher()
        eventually(lambda: feed.status()["listed"], 600)
        peaks.append(second.peak_mebibytes())
        second.kill()
    # Start-up reads the journal and the rules. The pass begins with the first request for the watched prefix.
    start = next(place for place, (_, path) in enumerate(requests) if "%2Fin%2F" in path)
    listings = [path for method, path in requests[start:] if method == "GET" and "list-type=2" in path]
    assert began["skipped"] == OBJECTS and sum("%2Fin%2F" in path for path in listings) >= OBJECTS / 1000
    assert len(listings) == len(requests[start:]) and not any(f"/{key(fleet.inputs)}/" in path for _, path in requests)
    assert max(peaks) < 200, peaks
