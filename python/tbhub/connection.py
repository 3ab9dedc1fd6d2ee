"""Requests to the masters of one cluster."""

from __future__ import annotations

import dataclasses
import ipaddress
import os
import socket
import ssl
import urllib.parse
from typing import Any

import requests
import requests.adapters
from urllib3.util.ssl_match_hostname import CertificateError

from tbhub.errors import Error
from tbhub.logins import known_logins, pin_file

CONNECT_TIMEOUT = 10
#: A board may take minutes to index its logs, and a batch to be stored.
ANSWER_TIMEOUT = 900
#: A cluster's own authority has this organisation's name. It signs only for masters, under whatever name.
CLUSTER_AUTHORITY = "tbhub cluster authority"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


@dataclasses.dataclass(frozen=True)
class Master:
    host: str
    port: int
    prefix: str
    tls: bool

    @staticmethod
    def parse(text: str) -> Master:
        """Another machine gets plain HTTP only if its URL asks for that and no authority is pinned for it."""
        try:
            parts = urllib.parse.urlsplit(text if "://" in text else f"//{text}")
            port = parts.port or {"https": 443, "http": 80, "": 8080}[parts.scheme]
        except (ValueError, KeyError):
            parts, port = urllib.parse.urlsplit(""), 0
        if not parts.hostname:
            raise Error(f"{text!r} is no master's address; give one such as https://tbhub.example.org")
        may_be_plain = parts.scheme == "http" and not pin_file(parts.hostname, port).exists()
        tls = parts.scheme == "https" or not (may_be_plain or is_loopback(parts.hostname))
        return Master(parts.hostname, port, parts.path.rstrip("/"), tls)

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.tls else 'http'}://{host}:{self.port}{self.prefix}"


def parse_masters(text: str) -> list[Master]:
    return [Master.parse(url.strip()) for url in text.strip(", ").split(",")]


class ProbingAdapter(requests.adapters.HTTPAdapter):
    """Ends a long wait for an answer if the server's machine has gone."""

    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*arguments, **options)
        wanted = {"TCP_NODELAY": 1, "TCP_KEEPIDLE": 10, "TCP_KEEPINTVL": 3}
        tcp = [
            (socket.IPPROTO_TCP, getattr(socket, name), value)
            for name, value in wanted.items()
            if hasattr(socket, name)
        ]
        return host, {**pool, "socket_options": [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1), *tcp]}


class TrustingAdapter(ProbingAdapter):
    """Trusts the certificates in one file, and no others."""

    def __init__(self, file: str) -> None:
        super().__init__()
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            self.context.load_verify_locations(file)
        except OSError as error:
            raise Error(f"cannot read the certificates in {file}: {error}") from None
        self.context.verify_flags |= getattr(ssl, "VERIFY_X509_PARTIAL_CHAIN", 0)
        authorities = self.context.get_ca_certs()
        own = ("organizationName", CLUSTER_AUTHORITY)
        is_clusters = self.context.cert_store_stats()["x509"] == 1 and any(
            own in names for authority in authorities for names in authority["subject"]
        )
        self.context.check_hostname = not is_clusters

    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*arguments, **options)
        names = {} if self.context.check_hostname else {"assert_hostname": False}
        return host, {**pool, "ssl_context": self.context, **names}


def send(
    master: Master, trusted: str | bool, method: str, path: str, token: str = "", **options: Any
) -> requests.Response:
    """`trusted` is a file of certificates, or True for the usual authorities."""

    def authorise(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {token}"
        return request

    # Each request has its own session, so that any thread may send one, and a forked process too.
    with requests.Session() as session:
        session.trust_env = not is_loopback(master.host)
        session.mount("http://", ProbingAdapter())
        session.mount("https://", TrustingAdapter(trusted) if isinstance(trusted, str) else ProbingAdapter())
        options = {"timeout": (CONNECT_TIMEOUT, ANSWER_TIMEOUT), "allow_redirects": False, **options}
        try:
            return session.request(method, master.url + path, auth=authorise, verify=trusted, **options)
        except requests.RequestException as error:
            if not isinstance(root_cause(error), (ssl.SSLCertVerificationError, CertificateError)):
                raise Error(f"cannot reach {master.url}: {root_cause(error)}", 0) from None
            raise UntrustedCertificate(
                f"the certificate of {master.url} is not trusted; run `python -m tbhub login {master.url}`, "
                "or set TBHUB_MASTER_CERT_FILE"
            ) from None


class UntrustedCertificate(Error):
    pass


def root_cause(error: BaseException) -> BaseException:
    return root_cause(error.__context__) if error.__context__ else error


def refusal_in(response: requests.Response) -> Error:
    try:
        message = response.json()["error"]["error"]
    except (ValueError, KeyError, TypeError):
        message = f"{response.url.partition('?')[0]} answered {response.status_code} {response.reason}"
    return Error(message.replace("`tbhub login`", "`python -m tbhub login`"), response.status_code)


class Connection:
    def __init__(self, master: str | None, token: str | None, cert_file: str | None) -> None:
        known = known_logins()
        master = master or os.environ.get("TBHUB_MASTER") or (known[0].url if known else None)
        if not master:
            raise Error("no master is known; run `python -m tbhub login URL`, or set TBHUB_MASTER")
        self.masters = parse_masters(master)
        self.token = (token or os.environ.get("TBHUB_TOKEN", "")).strip()
        self.cert_file = cert_file or os.environ.get("TBHUB_MASTER_CERT_FILE", "")
        # A saved token goes only to the masters that it was saved for.
        for login in known:
            if set(self.masters) <= set(parse_masters(login.url)):
                self.token = self.token or login.token
                self.cert_file = self.cert_file or login.cert_file
        self.cert_file = self.cert_file and os.path.abspath(self.cert_file)
        self.turn = 0

    def trusted_for(self, master: Master) -> str | bool:
        pinned = pin_file(master.host, master.port)
        return self.cert_file or (str(pinned) if pinned.exists() else True)

    def choose(self) -> Master:
        """Returns the first master that is ready, from the last one on, or else that one."""
        for _ in self.masters if len(self.masters) > 1 else []:
            master = self.masters[self.turn]
            try:
                if send(master, self.trusted_for(master), "GET", "/readyz", timeout=2).ok:
                    return master
            except Error:
                pass
            self.turn = (self.turn + 1) % len(self.masters)
        return self.masters[self.turn]

    def request(self, method: str, path: str, **options: Any) -> requests.Response:
        master = self.choose()
        response = send(master, self.trusted_for(master), method, f"/api/v1{path}", self.token, **options)
        if response.status_code != 200:
            raise refusal_in(response)
        return response

    def get(self, path: str, **fields: Any) -> Any:
        return self.request("GET", path, params=fields).json()

    def post(self, path: str, **fields: Any) -> Any:
        return self.request("POST", path, json=fields).json()
