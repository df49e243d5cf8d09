"""A server on the loopback interface that answers as the Hugging Face hub does, and misbehaves on request."""

import contextlib
import dataclasses
import hashlib
import http.server
import socket
import ssl
import threading
import urllib.parse
from typing import Any

MODEL = "owner/tiny"
COMMIT = "c0ffee" + "1" * 34
TLS_HANDSHAKE = b"\x16"


@dataclasses.dataclass
class Request:
    method: str
    file: str
    authorization: str | None
    start: int


class MockHub(http.server.ThreadingHTTPServer):
    """Serves one model. Its fields may be changed at any time."""

    def __init__(self, files: dict[str, bytes]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = files
        self.revisions = {"main": COMMIT}
        self.requests: list[Request] = []
        self.token: str | None = None  # the model is gated behind it
        self.storage: str | None = None  # where requests for content are redirected
        self.status: int | None = None  # the answer to everything
        self.headers: dict[str, str | None] = {}  # replaced or, if None, left out
        self.honours_ranges = True
        self.cuts: list[int] = []  # how many bytes each of the next downloads sends before it breaks off
        self.may_break = threading.Event()  # while it is clear, a cut download hangs instead
        self.may_break.set()
        self.surplus = b""  # sent after a file's content
        self.rambles = False  # a download's answer is an error without end
        self.tls: ssl.SSLContext | None = None  # with it, the same port speaks https too
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = super().get_request()
        if self.tls and connection.recv(1, socket.MSG_PEEK) == TLS_HANDSHAKE:
            connection = self.tls.wrap_socket(connection, server_side=True)
        return connection, address

    def close(self) -> None:
        self.may_break.set()
        self.shutdown()
        self.server_close()

    def etag(self, file: str) -> str:
        return hashlib.sha256(self.files[file]).hexdigest()

    def downloads(self) -> list[tuple[str, int]]:
        """Each file whose content was asked for, and from which byte."""
        return [(request.file, request.start) for request in self.requests if request.method == "GET"]


class Handler(http.server.BaseHTTPRequestHandler):
    server: MockHub

    def log_message(self, *_: Any) -> None:
        pass

    def reply(self, status: int, headers: dict[str, Any]) -> None:
        self.send_response(status)
        for name, value in ({"Content-Length": 0} | headers | self.server.headers).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()

    def do_GET(self) -> None:
        hub = self.server
        model, _, rest = self.path[1:].partition("/resolve/")
        revision, _, file = map(urllib.parse.unquote, rest.partition("/"))
        stored = self.path.startswith("/stored/")
        if stored:
            file = self.path.removeprefix("/stored/")
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").split("-")[0])
        hub.requests.append(Request(self.command, file, self.headers["Authorization"], start))
        commit = revision if revision in hub.revisions.values() else hub.revisions.get(revision)
        if hub.status:
            self.reply(hub.status, {})
        elif hub.rambles and self.command == "GET":
            self.reply(500, {"Content-Length": None})
            with contextlib.suppress(ConnectionError):
                while True:
                    self.wfile.write(bytes(1 << 20))
        elif stored:
            self.send_content(file, start, {})
        elif model != MODEL:
            self.reply(401, {"X-Error-Code": "RepoNotFound"})
        elif hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
            self.reply(403 if self.headers["Authorization"] else 401, {"X-Error-Code": "GatedRepo"})
        elif not commit:
            self.reply(404, {"X-Error-Code": "RevisionNotFound"})
        elif file not in hub.files:
            self.reply(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        elif hub.storage:
            linked = {"X-Linked-Etag": f'"{hub.etag(file)}"', "X-Linked-Size": len(hub.files[file])}
            self.reply(302, {"Location": f"{hub.storage}/stored/{file}", "X-Repo-Commit": commit} | linked)
        else:
            self.send_content(file, start, {"X-Repo-Commit": commit})

    def do_HEAD(self) -> None:
        self.do_GET()

    def send_content(self, file: str, start: int, headers: dict[str, Any]) -> None:
        hub = self.server
        whole = hub.files[file] + (hub.surplus if self.command == "GET" else b"")
        start = start if hub.honours_ranges else 0
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(whole) - 1}/{len(whole)}"
        self.reply(
            206 if start else 200, headers | {"ETag": f'"{hub.etag(file)}"', "Content-Length": len(whole) - start}
        )
        if self.command == "GET":
            cut = hub.cuts.pop(0) if hub.cuts else None
            self.wfile.write(whole[start:][:cut])
            if cut is not None:
                hub.may_break.wait()
