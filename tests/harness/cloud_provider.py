"""A stand-in for the identity providers that cannot be run here, each with the rule that sets it apart."""

import base64
import json
import subprocess
import threading
import time
from http.server import ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from harness.provider import openssl
from harness.stores import RelayHandler
from harness.web_proxy import WebProxy

HOST = "id.example.test"
GRAPH_HOST = "graph.example.test"
ISSUER = f"https://{HOST}"
GROUPS_IN_TOKEN = 200


def encode(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class ProviderHandler(RelayHandler):
    def answer(self):
        target = urlsplit(self.path)
        fields = dict(parse_qsl(target.query + self.read_body().decode()))
        status, document = self.server.answer(target.path, fields, self.headers["Authorization"])
        self.reply(status, [("Content-Type", "application/json")], json.dumps(document).encode())

    do_GET = do_POST = answer


class CloudProvider(ThreadingHTTPServer):
    """It is reached only through its proxy. `kind` is okta, entra, dex or authentik."""

    def __init__(self, folder, kind, secret):
        super().__init__(("127.0.0.1", 0), ProviderHandler)
        self.kind, self.secret = kind, secret
        self.key = folder / "provider.key"
        openssl("genrsa", "-out", self.key, "2048")
        self.proxy = WebProxy(folder, [HOST, GRAPH_HOST], self.server_port)
        self.asked, self.email, self.groups = {}, "", []
        self.has_user_info = True
        # See "Default OAuth scope mappings" in the notes on Authentik's release 2025.10.
        self.is_verified = kind != "authentik"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self.proxy.close()
        self.shutdown()
        self.socket.close()

    def sign_on(self, authorization_url, email, groups=()):
        """Returns where the browser is sent next."""
        self.asked, self.email, self.groups = (
            dict(parse_qsl(urlsplit(authorization_url).query)),
            email,
            [*groups],
        )
        return (
            self.asked["redirect_uri"] + "?" + urlencode({"code": "dummy-code", "state": self.asked["state"]})
        )

    def answer(self, path, fields, authorization):
        if path == "/.well-known/openid-configuration":
            return 200, self.discovery()
        if path == "/keys":
            modulus = bytes.fromhex(openssl("rsa", "-in", self.key, "-noout", "-modulus").split("=")[1])
            return 200, {"keys": [{"kty": "RSA", "kid": "1", "n": encode(modulus), "e": "AQAB"}]}
        if path == "/token":
            return self.tokens(fields, authorization)
        assert authorization == "Bearer dummy-access-token"
        if path == "/userinfo":
            return (
                (200, {"sub": self.email, "email_verified": self.is_verified})
                if self.has_user_info
                else (500, {})
            )
        return self.graph(path, fields)

    def discovery(self):
        paths = {"authorization_endpoint": "auth", "token_endpoint": "token", "userinfo_endpoint": "userinfo"}
        return {
            "issuer": ISSUER,
            **{name: f"{ISSUER}/{path}" for name, path in {**paths, "jwks_uri": "keys"}.items()},
            "token_endpoint_auth_methods_supported": ["client_secret_basic", "client_secret_post"],
            "scopes_supported": ["openid", "profile", "email", *(["groups"] if self.kind == "dex" else [])],
            **({"msgraph_host": GRAPH_HOST} if self.kind == "entra" else {}),
        }

    def tokens(self, fields, authorization):
        # Users of several libraries report this refusal, as in ueberauth/oauth2, number 175.
        if self.kind == "okta" and authorization and "client_id" in fields:
            return 401, {
                "error": "invalid_request",
                "error_description": "Cannot supply multiple client credentials.",
            }
        given = base64.b64decode(authorization.removeprefix("Basic ")).decode().split(":")[1]
        if given != self.secret:
            return 401, {
                "error": "invalid_client",
                "error_description": f"The secret {given} has expired.\r\nTrace: 1",
            }
        head = encode(json.dumps({"alg": "RS256", "kid": "1"}).encode())
        signed = f"{head}.{encode(json.dumps(self.claims()).encode())}"
        signature = subprocess.check_output(
            ["openssl", "dgst", "-sha256", "-sign", self.key], input=signed.encode()
        )
        return 200, {"access_token": "dummy-access-token", "id_token": f"{signed}.{encode(signature)}"}

    def claims(self):
        claims = {"iss": ISSUER, "aud": "tbhub", "sub": self.email, "email": self.email, "name": "Ada"}
        claims |= {"nonce": self.asked["nonce"], "iat": int(time.time()), "exp": int(time.time()) + 600}
        # See "Scope-dependent claims" in the reference of Okta, whose ID token is thin.
        if self.kind != "okta":
            claims["email_verified"] = self.is_verified
        # See "Configure group claims for applications" in Entra's manual.
        if self.kind == "entra" and len(self.groups) > GROUPS_IN_TOKEN:
            claims["_claim_names"] = {"groups": "src1"}
        # See "Scopes" in Dex's manual.
        elif self.kind != "dex" or "groups" in self.asked["scope"].split():
            claims["groups"] = self.groups
        return claims

    def graph(self, path, fields):
        # See "List a user's memberships (direct and transitive)" in the reference of Microsoft Graph.
        if path != "/v1.0/me/transitiveMemberOf" or "User.Read" not in self.asked["scope"].split():
            return 403, {
                "error": {"code": "Authorization_RequestDenied", "message": "Insufficient privileges"}
            }
        begin = int(fields.get("$skiptoken", 0))
        end = begin + int(fields["$top"])
        page = {"value": [{"id": group} for group in self.groups[begin:end]]}
        if end < len(self.groups):
            page["@odata.nextLink"] = f"https://{GRAPH_HOST}{path}?" + urlencode(
                {**fields, "$skiptoken": end}
            )
        return 200, page
