"""Servers that pass connections on, and can break them."""

import contextlib
import socket
import socketserver
import threading

from harness import docker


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
        """Returns how many connections there have been."""
        for client in list(self.clients):
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
        return self.connections

    def close(self):
        self.shutdown()
        self.server_close()
        self.cut()


class DockerDoor(Passing, socketserver.ThreadingUnixStreamServer):
    """Stands before Docker's socket, and goes away as that does."""

    def connect(self, _client):
        daemon = socket.socket(socket.AF_UNIX)
        daemon.connect(docker.socket_path())
        return daemon


class Tunnel(Passing, socketserver.ThreadingTCPServer):
    """Stands before a port. `reply` answers in its place."""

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
