"""Logs in by a password or a code, after making sure of the master."""

from __future__ import annotations

import dataclasses
import getpass
import hashlib
import ssl
import sys
import time
import warnings
from typing import Any

from tbhub.connection import Connection, Master, TrustingAdapter, UntrustedCertificate, is_loopback, send
from tbhub.errors import Error
from tbhub.logins import Login, pin_file, save_login, write_privately

UPGRADE_REQUIRED = 426


def is_trusted(master: Master, trusted: str | bool) -> bool:
    try:
        send(master, trusted, "GET", "/healthz")
    except UntrustedCertificate:
        return False
    return True


def pin_authority(master: Master, expected: str) -> None:
    """Pins the cluster's own authority, if it has the expected fingerprint or the user agrees."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        offered = send(master, False, "GET", "/ca.crt").text
    try:
        # Only what the fingerprint covers is kept.
        certificate = ssl.PEM_cert_to_DER_cert(offered.partition(ssl.PEM_FOOTER)[0] + ssl.PEM_FOOTER)
    except ValueError:
        raise Error(
            f"the certificate of {master.url} is not trusted; give its signer's with --cert"
        ) from None
    fingerprint = hashlib.sha256(certificate).hexdigest()
    pinned = pin_file(master.host, master.port)
    draft = pinned.with_suffix(".offered")
    write_privately(draft, ssl.DER_cert_to_PEM_cert(certificate))
    try:
        if TrustingAdapter(str(draft)).context.check_hostname or not is_trusted(master, str(draft)):
            raise Error(f"the certificate of {master.url} is not trusted; give its signer's with --cert")
        require_consent(master, fingerprint, expected)
        draft.replace(pinned)
    finally:
        draft.unlink(missing_ok=True)


def require_consent(master: Master, fingerprint: str, expected: str) -> None:
    if expected:
        if expected.lower().replace(":", "").replace(" ", "") != fingerprint:
            raise Error(
                f"the authority of {master.url} has the fingerprint {fingerprint}, not the one that you gave"
            )
    elif pin_file(master.host, master.port).exists():
        raise Error(
            f"{master.url} has another authority than at your last login, so somebody may be posing as it. "
            f"If its operator confirms the fingerprint {fingerprint}, give that with --fingerprint"
        )
    else:
        question = (
            f"{master.url} has a certificate from its cluster's own authority, "
            f"whose fingerprint is\n  {fingerprint}\n"
            "Your operator can give you the true one. Trust it from now on? (yes/no) "
        )
        if ask(question).lower() not in ("y", "yes"):
            raise Error("the certificate was not accepted; in a script, give --fingerprint")


def ask(question: str) -> str:
    try:
        return input(question).strip()
    except EOFError:
        return ""


def establish_trust(connection: Connection, fingerprint: str) -> None:
    chosen = connection.choose()
    pinned = pin_file(chosen.host, chosen.port)
    wants_tls = chosen.tls or fingerprint or connection.cert_file
    if not wants_tls and send(chosen, True, "GET", "/info").status_code != UPGRADE_REQUIRED:
        if not is_loopback(chosen.host):
            print(
                f"Warning: {chosen.url} has no TLS, so your login can be read on the network.",
                file=sys.stderr,
            )
        return
    connection.masters = [dataclasses.replace(master, tls=True) for master in connection.masters]
    chosen = dataclasses.replace(chosen, tls=True)
    if not fingerprint and (connection.cert_file or is_trusted(chosen, connection.trusted_for(chosen))):
        return
    if not fingerprint and pinned.exists() and is_trusted(chosen, True):
        raise Error(
            f"{chosen.url} no longer uses its cluster's own authority; if that is as meant, delete {pinned}"
        )
    connection.cert_file = ""
    pin_authority(chosen, fingerprint)
    # The other masters are of the same cluster, and may be down now.
    for master in connection.masters:
        if not pin_file(master.host, master.port).exists():
            write_privately(pin_file(master.host, master.port), pinned.read_text())


def log_in_by_code(connection: Connection) -> Any:
    begun = connection.post("/auth/device")
    print(
        f"In a browser on any machine, open {begun['url']}\nand enter the code {begun['userCode']}",
        file=sys.stderr,
    )
    # The master ends the wait with an error when the code expires.
    while (reply := connection.post("/auth/device/token", deviceCode=begun["deviceCode"]))["pending"]:
        time.sleep(1)
    return reply


def log_in(
    connection: Connection, user: str | None, password: str | None, sso: bool, fingerprint: str
) -> str:
    """Saves the login, and returns the user's name."""
    establish_trust(connection, fingerprint)
    connection.token = ""
    if sso or (not user and connection.get("/master").get("ssoProviders")):
        reply = log_in_by_code(connection)
    else:
        user = user or ask("User name: ")
        if not user:
            raise Error("give your user name with --user")
        if password is None:
            password = getpass.getpass(f"Password for {user}: ")
        reply = connection.post("/auth/login", username=user, password=password)
    connection.token = reply["token"]
    save_login(
        Login(",".join(master.url for master in connection.masters), reply["token"], connection.cert_file)
    )
    return str(reply["user"]["username"])
