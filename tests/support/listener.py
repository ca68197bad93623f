"""A stand-in for a web service on loopback, which keeps what it is sent."""

import json
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Heard:
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Listener(ThreadingHTTPServer):
    """Use it in a `with`. `answer` takes what was heard, and gives a status, a JSON body and headers."""

    def __init__(self, answer=lambda heard: (200, {}, {}), tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.heard = answer, []
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        heard = Heard(self.path, self.headers, self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.server.heard.append(heard)
        status, body, headers = self.server.answer(heard)
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(data)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST

    def log_message(self, *_):
        pass
