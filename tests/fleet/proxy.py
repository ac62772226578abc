"""An S3 that misbehaves on request."""

import http.client
import threading
from collections import Counter
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from servers import SECRET

ERRORS = {
    "400": "InvalidRequest",
    "403": "AccessDenied",
    "409": "ConditionalRequestConflict",
    "500": "InternalError",
    "503": "SlowDown",
}


class Proxy(ThreadingHTTPServer):
    """`choose` is given each request's method and path, and may name a fault: a status in ERRORS, `cut` or `stall`
    for the body of the answer, `lose` for the whole answer, or `unconditional` to ignore If-None-Match."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, store_port: int) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.store_port, self.url = store_port, f"http://127.0.0.1:{self.server_port}"
        self.choose: Callable[[str, str], str | None] = lambda method, path: None
        self.faults: Counter[str] = Counter()
        self.closed = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def handle_error(self, *_: Any) -> None:
        """Clients hang up whenever they have read enough."""

    def close(self) -> None:
        self.closed.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def relay(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.choose(self.command, self.path)
        if fault in ERRORS:
            self.server.faults[fault] += 1
            error = f"<Error><Code>{ERRORS[fault]}</Code></Error>".encode()
            self.answer(int(fault), [("Content-Length", str(len(error)))], b"" if self.command == "HEAD" else error)
            return
        store = http.client.HTTPConnection("127.0.0.1", self.server.store_port)
        store.request(
            self.command, self.path, body, self.unconditional(body) if fault == "unconditional" else self.headers
        )
        answer = store.getresponse()
        content = answer.read()
        store.close()
        headers = [header for header in answer.getheaders() if header[0] not in ("Transfer-Encoding", "Content-Length")]
        headers.append(("Content-Length", answer.getheader("Content-Length", str(len(content)))))
        if fault == "lose" or (fault in ("cut", "stall") and len(content) > 1):
            self.server.faults[fault] += 1
            self.close_connection = True
            if fault != "lose":
                self.answer(answer.status, headers, content[: len(content) // 2])
            if fault == "stall":
                self.server.closed.wait()
        else:
            self.answer(answer.status, headers, content)

    def unconditional(self, body: bytes) -> dict[str, str]:
        """The condition was signed, so the request is signed afresh."""
        request = AWSRequest(self.command, self.server.url + self.path, {"Host": self.headers["Host"]}, body)
        S3SigV4Auth(Credentials("tester", SECRET), "s3", "us-east-1").add_auth(request)
        return dict(request.headers)

    def answer(self, status: int, headers: list[tuple[str, str]], content: bytes) -> None:
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay
