"""A web server on loopback, for what is not the API server: manifest URLs and identity providers."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.certificates import SERVER_NAMES


class Web:
    """With an `authority` it speaks HTTPS. `requests` keeps each request's target and headers."""

    def __init__(self, authority=None):
        self.requests = []
        self.closing = threading.Event()
        self._answers = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.web = self
        if authority:
            tls = authority.issue("web", hosts=SERVER_NAMES).server_context()
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if authority else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def serve(self, path, *answers):
        """The answers are given in turn, and the last one ever after. Returns the URL."""
        self._answers[path] = list(answers)
        return self.url + path

    def next_answer(self, path):
        answers = self._answers.get(path) or [answer(status=404)]
        return answers.pop(0) if len(answers) > 1 else answers[0]


def answer(body=b"", status=200, headers=None):
    """`body` is text, bytes, or an iterable of chunks."""
    body = body.encode() if isinstance(body, str) else body
    if isinstance(body, bytes):
        return status, {"Content-Length": len(body), **(headers or {})}, [body]
    return status, headers or {}, body


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.web.requests.append((self.path, self.headers))
        status, headers, chunks = self.server.web.next_answer(self.path.partition("?")[0])
        with contextlib.suppress(OSError):  # the client may give up
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in chunks:
                self.wfile.write(chunk)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass
