"""Real servers for the whole session, and a fleet of its own for each test."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import trustme
from proxy import Proxy
from servers import SECRET, Minio, Rabbit, free_port
from trial import PRIVATE, Trial

TLS_PORT = free_port()
MEMORY = Path("/dev/shm")


def need(program: str) -> None:
    if not shutil.which(program):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{program} is not installed")


@contextmanager
def fresh_minio() -> Iterator[Minio]:
    """In memory if there is room, since it syncs every object to a folder of its own."""
    need("minio")
    has_room = MEMORY.is_dir() and shutil.disk_usage(MEMORY).free > 4 << 30
    with TemporaryDirectory(dir=MEMORY if has_room else None) as folder, closing(Minio(Path(folder))) as server:
        yield server


@pytest.fixture(scope="session")
def minio() -> Iterator[Minio]:
    with fresh_minio() as server:
        yield server


@pytest.fixture
def own_minio() -> Iterator[Minio]:
    """For a test that would leave the shared one slow."""
    with fresh_minio() as server:
        yield server


@pytest.fixture
def needs() -> Callable[[str], None]:
    return need


@pytest.fixture(scope="session")
def rabbit(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Rabbit]:
    """It also speaks TLS, and by default gives a consumer only a second to acknowledge."""
    need("rabbitmq-server")
    folder, authority = tmp_path_factory.mktemp("rabbit"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    settings = [
        "consumer_timeout = 1000",
        f"listeners.ssl.1 = 127.0.0.1:{TLS_PORT}",
        f"ssl_options.certfile = {folder / 'server.pem'}",
        f"ssl_options.keyfile = {folder / 'server.pem'}",
        "ssl_options.verify = verify_none",
    ]
    with closing(Rabbit(folder, "\n".join(settings))) as server:
        yield server


@pytest.fixture
def amqps_url(rabbit: Rabbit) -> str:
    return rabbit.url.replace("amqp:", "amqps:").replace(f":{rabbit.port}/", f":{TLS_PORT}/")


@pytest.fixture
def fleet(minio: Minio, rabbit: Rabbit, tmp_path: Path) -> Iterator[Trial]:
    with closing(Trial(os.environ["TROMMEL"], minio, rabbit, tmp_path)) as trial:
        yield trial
    for server in trial.servers:
        assert server.events("panicked") == []
        assert SECRET not in server.log.read_text() and PRIVATE not in server.log.read_text()


@pytest.fixture
def proxy(fleet: Trial) -> Iterator[Proxy]:
    """Stands between S3 and every process that is started after it."""
    with closing(Proxy(fleet.minio.port)) as proxy:
        fleet.environment |= {"AWS_ENDPOINT_URL": proxy.url, "TROMMEL_S3_TIMEOUT": "1"}
        yield proxy
