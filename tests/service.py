"""A web service on loopback."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest


@pytest.fixture
def server(monkeypatch):
    """It answers with `reply(request)`, once it has worked off its `faults`."""
    monkeypatch.setattr("urllib3.Retry.sleep", lambda *_: None)
    monkeypatch.setattr("openai._base_client.BaseClient._calculate_retry_timeout", lambda *_: 0)
    over = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = json.loads(body) if body else parse_qs(urlsplit(self.path).query)
            fault = server.faults.pop(0) if server.faults else None
            if fault == "hang":
                over.wait()
                return
            server.requests += [(request, self.headers["Authorization"])] * (not fault)
            with suppress(OSError):
                self.send_response(fault or 200)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps({} if fault else server.reply(request)).encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.faults, server.requests = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        over.set()
        server.shutdown()
