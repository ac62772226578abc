"""Makes a server on this machine seem as far away as S3 does from a machine in its region."""

import socket
import threading
import time
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

SECONDS_A_REQUEST = 0.02
BYTES_A_SECOND = 90e6


class Relay(ThreadingTCPServer):
    """Delays each request, and limits the speed of each connection."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", 0), Connection)
        self.port, self.url = port, f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class Connection(BaseRequestHandler):
    server: Relay

    def handle(self) -> None:
        self.is_answered = True
        with socket.create_connection(("127.0.0.1", self.server.port)) as far:
            answers = threading.Thread(target=self.carry, args=[far, self.request], daemon=True)
            answers.start()
            self.carry(self.request, far)
            answers.join()

    def carry(self, source: socket.socket, target: socket.socket) -> None:
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        buffer, due = memoryview(bytearray(256 << 10)), 0.0
        with suppress(OSError):
            while length := source.recv_into(buffer):
                is_new = source is self.request and self.is_answered
                self.is_answered = source is not self.request
                if is_new:
                    time.sleep(SECONDS_A_REQUEST)
                # A sleep that ran over is made up for.
                due = max(due, time.monotonic() - 0.003) + length / BYTES_A_SECOND
                time.sleep(max(0, due - time.monotonic()))
                target.sendall(buffer[:length])
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
