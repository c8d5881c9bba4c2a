import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from dream.errors import DreamError
from dream.workflows.machine import fetch
from dream.workflows.machine.fetch import fetch_fever

CONTENT = {"pages.zip": bytes(range(256)) * 40, "train.jsonl": b'{"id": 1}\n' * 500}
FILES = {"pages.zip": hashlib.md5(CONTENT["pages.zip"]).hexdigest(), "train.jsonl": None}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * server.has_ranges
        server.requests.append((self.path, start))
        body = server.content.get(self.path[1:])
        if body is None or start >= len(body):
            return self.send_error(404 if body is None else 416)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", len(body) - start)
        self.end_headers()
        return self.wfile.write(body[start:][: server.bytes_before_dropping])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(fetch, "_PAUSES_SECONDS", (0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.content, server.requests = dict(CONTENT), []
        server.has_ranges, server.bytes_before_dropping = True, None
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def downloaded(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.name[0] != "."}


def test_dropped_connections_resume_and_a_second_call_asks_for_nothing(server, tmp_path):
    server.bytes_before_dropping = 4000
    assert downloaded(fetch_fever(tmp_path, server.url, FILES)) == CONTENT
    fetch_fever(tmp_path, server.url, FILES)
    assert [start for _, start in server.requests] == [0, 4000, 8000, 0, 4000]


@pytest.mark.parametrize("has_ranges", [True, False])
@pytest.mark.parametrize("kept", [100, None])
def test_an_earlier_try_is_continued(server, tmp_path, has_ranges, kept):
    server.has_ranges = has_ranges
    (tmp_path / "pages.zip.part").write_bytes(CONTENT["pages.zip"][:kept])
    assert downloaded(fetch_fever(tmp_path, server.url, FILES)) == CONTENT


@pytest.mark.parametrize("name", CONTENT)
def test_a_damaged_file_is_not_kept(server, tmp_path, name):
    server.content[name] = b"<html>Moved</html>"
    with pytest.raises(DreamError, match=f"{name} arrived damaged"):
        fetch_fever(tmp_path, server.url, FILES)
    assert not list(tmp_path.glob(f"{name}*"))


def test_a_missing_file_and_a_stalled_server_are_one_line_errors(server, tmp_path):
    with pytest.raises(DreamError, match="404"):
        fetch_fever(tmp_path, server.url, {"absent.jsonl": None})
    server.bytes_before_dropping = 0
    with pytest.raises(DreamError, match="closed early; the same command resumes"):
        fetch_fever(tmp_path, server.url, FILES)
