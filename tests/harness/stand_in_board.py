#!/usr/bin/python3
"""Takes the place of an agent's `python`, to speak the HTTP that TensorBoard never does."""

import collections
import contextlib
import json
import os
import socket
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler

PIECE = b"x" * 65536
progress = {"sent": 0}
seen = collections.deque(maxlen=1000)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def reply(self, body, status=200, headers=None):
        self.head(status, {"Content-Length": len(body), **(headers or {})})
        if self.command != "HEAD":
            self.wfile.write(body)

    def pieces(self):
        if self.headers["Transfer-Encoding"]:
            while size := int(self.rfile.readline(), 16):
                yield self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
        left = int(self.headers["Content-Length"] or 0)
        while left and (piece := self.rfile.read1(min(left, len(PIECE)))):
            left -= len(piece)
            yield piece

    def answer(self):
        seen.append(f"{self.requestline}\n{self.headers}")
        handler = getattr(self, "on_" + self.path.partition("?")[0].split("/")[1], None)
        handler() if handler else self.reply(b"", 404)

    do_GET = do_HEAD = do_POST = answer

    def on_request(self):
        self.reply(json.dumps({"target": self.path, "headers": self.headers.items()}).encode())

    def on_(self):
        self.reply(
            b"<!doctype html><title>stand-in</title><h1>A board</h1>", headers={"Content-Type": "text/html"}
        )

    def on_script(self):
        """Serves a script with the headers that open a board to other origins as far as it can."""
        headers = {
            "Content-Type": "text/javascript",
            "Access-Control-Allow-Origin": self.headers["Origin"] or "*",
            "Access-Control-Allow-Credentials": "true",
            "Service-Worker-Allowed": "/",
        }
        self.reply(b"self.loot = 'curves';", headers=headers)

    def on_data(self):
        self.reply(b'{"scalars": {"enabled": true}}')

    def on_seen(self):
        self.reply(json.dumps(list(seen)).encode())

    def on__tbhub(self):
        self.reply(self.headers["X-Content"].encode())

    def on_hops(self):
        hops = {
            "Set-Cookie": "auth=x",
            "Keep-Alive": "timeout=1",
            "Connection": "X-Hop",
            "X-Hop": "1",
            "X-Kept": "1",
        }
        self.reply(b"", 302, {"Location": "/elsewhere", **hops})

    def on_range(self):
        first, last = map(int, self.headers["Range"].partition("=")[2].split("-"))
        self.reply(b"0123456789"[first : last + 1], 206, {"Content-Range": f"bytes {first}-{last}/10"})

    def on_echo(self):
        """Answers each piece before it reads the next."""
        self.head(200, {"Transfer-Encoding": "chunked"})
        for piece in self.pieces():
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    def on_unframed(self):
        self.head(200, {"Connection": "close"})
        self.wfile.write(b"until the end")

    def on_broken(self):
        self.head(200, {"Transfer-Encoding": "chunked", "Connection": "close"})
        self.wfile.write(b"4\r\nhalf\r\n")

    def on_trickle(self):
        """Sends an interim response and the head a byte at a time, with one value over two lines."""
        interim = b"HTTP/1.1 102 Processing\r\nX-Interim: 1\r\n\r\n"
        head = b"HTTP/1.1 200 OK\r\nX-First: one\r\nX-Folded: two\r\n lines\r\nContent-Length: 4\r\n\r\n"
        self.wfile.write(interim + head[:35])
        for byte in head[35:] + b"body":
            time.sleep(0.001)
            self.wfile.write(bytes([byte]))

    def on_garbage(self):
        self.wfile.write(b"this is no HTTP\r\n\r\n")

    def on_refuse(self):
        self.reply(b"too large", 413, {"Connection": "close"})

    def on_flood(self):
        """Sends as many bytes as the query says, or else a gibibyte."""
        progress["sent"] = 0
        size = int(self.path.partition("?")[2] or 1 << 30)
        self.head(200, {"Content-Length": size})
        for _ in range(size // len(PIECE)):
            self.wfile.write(PIECE)
            progress["sent"] += len(PIECE)

    def on_gate(self):
        """Answers once the file in the query is there."""
        file = self.path.partition("?")[2]
        # An earlier board may have made it, under another user ID.
        with contextlib.suppress(FileExistsError):
            open(file + ".reached", "x").close()
        while not os.path.exists(file):
            time.sleep(0.01)
        self.reply(b"passed")

    def on_progress(self):
        self.reply(json.dumps(progress).encode())

    def on_upgrade(self):
        self.head(101, {"Connection": "Upgrade", "Upgrade": self.headers["Upgrade"]})
        while data := self.rfile.read1():
            self.wfile.write(data.upper())
        self.close_connection = True


def serve(connection):
    with connection, contextlib.suppress(ConnectionError, ValueError):
        Handler(connection, ("master", 0), None)


if __name__ == "__main__":
    # An agent runs the keepers of its jobs with the same `python`.
    if any(argument.endswith("/keeper.py") for argument in sys.argv):
        os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
    # The hang comes before "waiting", as a slow import does. A board that waits for its sources has no turn.
    if "LOADS_FOREVER" in os.environ:
        print("Loading", flush=True)
        threading.Event().wait()
    os.chdir(sys.argv[2])
    agent = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    agent.connect("control.sock")
    agent.send(b"waiting")
    while not (descriptors := socket.recv_fds(agent, 65536, 1))[1]:
        assert descriptors[0], "the agent has gone"
    listener = socket.socket(fileno=descriptors[1][0])
    agent.send(b"serving index")
    while True:
        threading.Thread(target=serve, args=[listener.accept()[0]], daemon=True).start()
