"""Servers that pass connections on, and can break them."""

import contextlib
import functools
import select
import socket
import socketserver
import ssl
import struct
import threading

from harness import docker
from harness.system import wait_for

READY_FOR_QUERY = b"Z\0\0\0\5"


def copy(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


class Passing:
    daemon_threads = True

    def __init__(self, address):
        super().__init__(address, None)
        self.clients = []
        threading.Thread(target=self.serve_forever, args=[0.02]).start()

    @property
    def connections(self):
        return len(self.clients)

    def finish_request(self, client, _address):
        self.clients.append(client)
        with contextlib.suppress(OSError), self.connect(client) as upstream:
            threading.Thread(target=copy, args=[client, upstream], daemon=True).start()
            copy(upstream, client)

    def cut(self):
        """Breaks the open connections, and returns how many connections there have been."""
        for client in list(self.clients):
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
        return self.connections

    def close(self):
        self.shutdown()
        self.server_close()
        self.cut()


class DockerDoor(Passing, socketserver.ThreadingUnixStreamServer):
    """A proxy for Docker's socket, which can go away as Docker's own does."""

    def connect(self, _client):
        daemon = socket.socket(socket.AF_UNIX)
        daemon.connect(docker.socket_path())
        return daemon


class LossyDockerDoor(DockerDoor):
    """The first stream of a log is Docker's own error, and the second ends without what went to stderr."""

    streams = 0

    def __init__(self, address, may_fail):
        super().__init__(address)
        self.may_fail = may_fail

    def connect(self, client):
        head = client.recv(65536)
        if b"/logs?" in head:
            self.streams += 1
            if self.streams == 1:
                wait_for(self.may_fail)
                error = b"Error grabbing logs: unexpected EOF\n"
                client.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + struct.pack(">B3xI", 3, len(error)) + error)
                raise ConnectionAbortedError
            if self.streams == 2:
                head = head.replace(b"stderr=1", b"stderr=0")
        daemon = super().connect(client)
        daemon.sendall(head)
        return daemon


class Tunnel(Passing, socketserver.ThreadingTCPServer):
    """A proxy for a TCP port. If `reply` is set, the proxy answers with it instead."""

    reply = None

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0))
        self.port = port
        self.address = f"127.0.0.1:{self.server_address[1]}"

    def connect(self, client):
        head, reply = client.recv(65536), self.reply
        if reply:
            client.sendall(reply)
            raise ConnectionAbortedError
        upstream = socket.create_connection(("127.0.0.1", self.port))
        upstream.sendall(head)
        return upstream


class Terminator(Passing, socketserver.ThreadingTCPServer):
    """Ends TLS, and passes the stream on to a port of loopback. A subclass answers what comes before TLS."""

    def __init__(self, port, cert, key):
        super().__init__(("127.0.0.1", 0))
        self.port = port
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(cert, key)

    def make_sender(self):
        return ssl.SSLSocket.sendall

    def finish_request(self, client, _address):
        with contextlib.suppress(OSError):
            self.greet(client)
            with self.context.wrap_socket(client, server_side=True) as secure:
                self.clients.append(secure)
                with socket.create_connection(("127.0.0.1", self.port)) as plain:
                    self.pass_both_ways(secure, plain)

    def pass_both_ways(self, secure, plain):
        """One thread does it, because a TLS socket cannot be shared."""
        send = self.make_sender()
        while True:
            for source in [secure] if secure.pending() else select.select([secure, plain], [], [])[0]:
                if not (data := source.recv(1 << 20)):
                    return
                plain.sendall(data) if source is secure else send(secure, data)


class DatabaseTerminator(Terminator):
    """Ends TLS in front of PostgreSQL, as Aurora Serverless does. PostgreSQL's own records hold only 8 KB."""

    def greet(self, client):
        client.recv(8)
        client.sendall(b"S")

    def make_sender(self):
        return functools.partial(self.send, bytearray())

    @staticmethod
    def send(held, secure, data):
        """Holds rows back until the answer is whole, and ends it with as large a record as TLS allows."""
        held += data
        if len(held) < 8192 or held[-6:-1] == READY_FOR_QUERY:
            secure.sendall(held[:-16384])
            secure.sendall(held[-16384:])
            held.clear()
