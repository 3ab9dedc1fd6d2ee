"""HTTP proxies. Each dials only the one address that it was given, whatever a client asks for."""

import socket
import socketserver

from harness.tls import Authority
from harness.tunnel import Passing, Terminator


def accept_connect(client):
    """Answers a `CONNECT`, and returns the host and port that it names."""
    head = b""
    while not head.endswith(b"\r\n\r\n") and (byte := client.recv(1)):
        head += byte
    client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
    return head.decode().split()[1]


class PassingProxy(Passing, socketserver.ThreadingTCPServer):
    """Passes each stream on as it is."""

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0))
        self.upstream = upstream
        self.url = f"http://127.0.0.1:{self.server_address[1]}"

    def connect(self, client):
        accept_connect(client)
        return socket.create_connection(self.upstream)


class WebProxy(Terminator):
    """Lets a stand-in on a port of loopback answer under the names of real services, which are `hosts`."""

    def __init__(self, folder, hosts, port):
        self.asked = []
        self.authority = Authority(folder, "web-authority")
        files = self.authority.issue("web", ",".join(f"DNS:{host}" for host in hosts))
        super().__init__(port, files["cert"], files["key"])
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.variables = {"HTTPS_PROXY": self.url, "SSL_CERT_FILE": self.authority.cert}

    def greet(self, client):
        self.asked.append(accept_connect(client))
