"""An HTTP proxy behind which stand-ins answer under real services' names. It never dials anywhere else."""

import contextlib
import socket
import socketserver
import ssl

from harness.tls import Authority
from harness.tunnel import Passing, pass_both_ways


def read_head(client):
    head = b""
    while not head.endswith(b"\r\n\r\n") and (byte := client.recv(1)):
        head += byte
    return head.decode()


class WebProxy(Passing, socketserver.ThreadingTCPServer):
    """Ends the TLS of each `CONNECT` to one of `hosts`, and passes the stream on to a port of loopback."""

    def __init__(self, folder, hosts, port):
        super().__init__(("127.0.0.1", 0))
        self.port = port
        self.asked = []
        self.authority = Authority(folder, "web-authority")
        files = self.authority.issue("web", ",".join(f"DNS:{host}" for host in hosts))
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(files["cert"], files["key"])
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.variables = {"HTTPS_PROXY": self.url, "SSL_CERT_FILE": self.authority.cert}

    def finish_request(self, client, _address):
        with contextlib.suppress(OSError):
            self.asked.append(read_head(client).split()[1])
            client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            with self.context.wrap_socket(client, server_side=True) as inner:
                self.clients.append(inner)
                with socket.create_connection(("127.0.0.1", self.port)) as upstream:
                    pass_both_ways(inner, upstream)
