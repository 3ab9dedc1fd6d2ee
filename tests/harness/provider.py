"""A real OpenID Connect provider: Debian's glewlwyd."""

import contextlib
import json
import sqlite3
import subprocess
from urllib.parse import parse_qs, urlsplit

import requests

from harness.system import ROOT, clean_environment, free_port, is_listening, wait_for

UNPACKED = ROOT / "build/glewlwyd/usr"
SCHEMA = UNPACKED / "share/dbconfig-common/data/glewlwyd/install/sqlite3"
MODULES = UNPACKED / "lib/glewlwyd"
# The account that the schema creates.
ADMIN = ("admin", "password")
PASSWORD = "provider-secret"
SCOPES = ["openid", "profile", "email"]


def openssl(*arguments, given=None):
    return subprocess.run(
        ["openssl", *arguments], input=given, check=True, capture_output=True, text=True
    ).stdout


def create_database(path):
    # The property is declared so that a user can have several groups.
    groups = {"multiple": True, "read": True, "write": True}
    users = {"use-glewlwyd-connection": True, "data-format": {"groups": groups}}
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA synchronous = OFF")
        database.executescript(SCHEMA.read_text())
        database.execute("UPDATE g_user_module_instance SET gumi_parameters = ?", [json.dumps(users)])
        # Otherwise the administrator's session would lapse after ten minutes.
        database.execute("UPDATE g_scope SET gs_password_max_age = 0")
        database.commit()


def oidc_parameters(issuer):
    key = openssl("genrsa", "2048")
    return {
        "iss": issuer,
        "jwt-type": "rsa",
        "jwt-key-size": "256",
        "key": key,
        "cert": openssl("rsa", "-pubout", given=key),
        "jwks-show": True,
        "auth-type-code-enabled": True,
        # glewlwyd has a default for issuing tokens but not for checking them, so userinfo would refuse all.
        "access-token-duration": 3600,
        "allowed-scope": SCOPES,
        "pkce-allowed": True,
        "pkce-required": True,
        "name-claim": "mandatory",
        "email-claim": "mandatory",
        "claims": [{"name": "groups", "user-property": "groups", "type": "string", "mandatory": True}],
    }


def user_record(name, groups):
    return {
        "username": name,
        "name": name.title(),
        "email": f"{name}@example.org",
        "enabled": True,
        "scope": SCOPES,
        "groups": list(groups),
    }


class Provider:
    """A server on loopback that signs ID tokens with RS256 and insists on PKCE."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.issuer = f"{self.url}/api/oidc"
        self.log_file = folder / "provider.log"
        create_database(folder / "provider.db")
        (folder / "provider.conf").write_text(self.config(folder))
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(
                [UNPACKED / "bin/glewlwyd", f"--config-file={folder}/provider.conf"],
                stdout=log,
                stderr=log,
                env=clean_environment(folder),
            )
        try:
            wait_for(lambda: self.alive() and is_listening(self.port))
            self.admin = self.log_in(*ADMIN)
            self.set_up()
        except BaseException:
            self.close()
            raise

    def config(self, folder):
        settings = {
            "bind_address": "127.0.0.1",
            "port": self.port,
            "external_url": self.url,
            "api_prefix": "api",
            "login_url": "login.html",
            "cookie_secure": 0,
            "log_mode": "file",
            "log_file": str(self.log_file),
            # Only this level says why a request was refused.
            "log_level": "DEBUG",
            "user_module_path": f"{MODULES}/user",
            "client_module_path": f"{MODULES}/client",
            "user_auth_scheme_module_path": f"{MODULES}/scheme",
            "plugin_module_path": f"{MODULES}/plugin",
        }
        lines = [f"{name} = {json.dumps(value)}\n" for name, value in settings.items()]
        return "".join(lines) + f'database = {{ type = "sqlite3"; path = "{folder}/provider.db"; }}\n'

    def set_up(self):
        for scope in ("profile", "email"):
            self.call(self.admin, "POST", "scope/", {"name": scope, "password_required": True, "scheme": {}})
        plugin = {"module": "oidc", "name": "oidc", "parameters": oidc_parameters(self.issuer)}
        self.call(self.admin, "POST", "mod/plugin/", plugin)

    def log(self):
        return self.log_file.read_text()

    def alive(self):
        assert self.process.poll() is None, self.log()
        return True

    def close(self):
        self.process.kill()
        self.process.wait()

    def call(self, session, method, path, body):
        response = session.request(method, f"{self.url}/api/{path}", json=body, timeout=30)
        assert response.ok, f"{method} {path}: {response.status_code} {response.text}\n{self.log()}"

    def log_in(self, name, password):
        session = requests.Session()
        session.trust_env = False
        self.call(session, "POST", "auth/", {"username": name, "password": password})
        return session

    def add_client(self, client_id, secret, redirect_uri):
        client = {
            "client_id": client_id,
            "name": client_id,
            "enabled": True,
            "confidential": True,
            "password": secret,
            "redirect_uri": [redirect_uri],
            "authorization_type": ["code"],
            "token_endpoint_auth_method": ["client_secret_basic"],
            "scope": [],
        }
        self.call(self.admin, "POST", "client/", client)

    def add_user(self, name, groups=()):
        self.call(self.admin, "POST", "user/", {**user_record(name, groups), "password": PASSWORD})

    def set_groups(self, name, groups):
        self.call(self.admin, "PUT", f"user/{name}", user_record(name, groups))

    def sign_on(self, name, authorization_url):
        """Does what the login page's script does, and returns where the browser is sent next."""
        query = parse_qs(urlsplit(authorization_url).query)
        with self.log_in(name, PASSWORD) as browser:
            self.call(browser, "PUT", f"auth/grant/{query['client_id'][0]}", {"scope": query["scope"][0]})
            # Without g_continue, even a signed-in browser is sent to the login page.
            response = browser.get(f"{authorization_url}&g_continue", allow_redirects=False, timeout=30)
        assert response.is_redirect, f"{response.status_code} {response.text}\n{self.log()}"
        location = response.headers["Location"]
        assert not location.startswith(f"{self.url}/"), f"sent back to {location}\n{self.log()}"
        return location
