"""Many open requests, as a runaway script leaves them."""

import contextlib
import resource
import select
import socket


class Crowd(contextlib.ExitStack):
    def __init__(self, cluster):
        super().__init__()
        resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
        self.port = cluster.port
        self.clients = {}
        self.readable = select.poll()

    def connect(self, window=None):
        """A small `window` keeps the kernel from taking in much of a response that is not read."""
        client = self.enter_context(socket.socket())
        if window:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, window)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1000)
        client.connect(("127.0.0.1", self.port))
        self.clients[client.fileno()] = client
        self.readable.register(client, select.POLLIN)
        return client

    def send(self, api, path, count=1, method="GET", body=b"", length=None, window=None):
        head = f"{method} {path} HTTP/1.1\r\nAuthorization: Bearer {api.token}\r\n"
        for _ in range(count):
            self.connect(window).sendall(
                f"{head}Content-Length: {length or len(body)}\r\n\r\n".encode() + body
            )

    def answers(self):
        """Returns the beginning of each response so far, and leaves it unread."""
        return [self.clients[number].recv(1024, socket.MSG_PEEK) for number, _ in self.readable.poll(0)]

    def answered(self, status):
        return [answer for answer in self.answers() if answer.startswith(b"HTTP/1.1 %d" % status)]
