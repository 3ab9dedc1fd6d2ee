"""A certificate authority, and nginx in front of a master."""

import contextlib
import hashlib
import re
import ssl
import subprocess

from harness.provider import openssl
from harness.system import ROOT, is_listening, wait_for

NAMES = "DNS:localhost,DNS:*.boards.localhost,DNS:hub.localhost,IP:127.0.0.1"
KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
NGINX = """
daemon off; master_process off; pid {folder}/nginx.pid; error_log stderr;
events {{}}
http {{
  access_log off;
  client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
  uwsgi_temp_path {folder}; scgi_temp_path {folder};
  {site}
}}
"""


class Authority:
    def __init__(self, folder, name="authority", organisation="Example"):
        self.folder = folder
        self.cert, self.key = folder / f"{name}.crt", folder / f"{name}.key"
        subject = f"/O={organisation}/CN={name}"
        openssl("req", "-x509", *KEY, "-subj", subject, "-out", self.cert, "-keyout", self.key)

    def issue(self, name="server", names=NAMES):
        """Returns the master's security.tls."""
        cert, key = self.folder / f"{name}.crt", self.folder / f"{name}.key"
        signer = ["-CA", self.cert, "-CAkey", self.key]
        extensions = ["-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:FALSE"]
        openssl(
            "req", "-x509", *KEY, *signer, *extensions, "-subj", f"/CN={name}", "-out", cert, "-keyout", key
        )
        return {"cert": str(cert), "key": str(key)}


def served_certificate(port):
    return ssl.get_server_certificate(("127.0.0.1", port))


def fingerprint(pem):
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(pem)).hexdigest()


def trusting_anybody():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


@contextlib.contextmanager
def nginx(folder, port, site):
    config = folder / "nginx.conf"
    config.write_text(NGINX.format(folder=folder, site=site))
    with subprocess.Popen(["/usr/sbin/nginx", "-c", config]) as process:
        try:
            wait_for(lambda: is_listening(port))
            yield
        finally:
            process.terminate()


def site_from_manual(folder, port, tls, upstream):
    """Returns the manual's nginx config, with this test's ports and files."""
    [site] = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/operator/network.md").read_text(), re.DOTALL)
    for example, ours in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/tbhub/tls.crt": tls["cert"],
        "/etc/tbhub/tls.key": tls["key"],
        "/var/log/nginx": str(folder),
        "127.0.0.1:8080;": f"{upstream}; proxy_bind 127.0.0.5;",
    }.items():
        assert example in site
        site = site.replace(example, ours)
    return site
