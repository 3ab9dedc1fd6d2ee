"""Debian's registry for images."""

import contextlib

import yaml

from harness.cluster import Service
from harness.system import free_port, is_listening, wait_for

USER, PASSWORD = "lab", "dummy~registry?password>>"
# The registry takes only bcrypt.
HASH = "$2b$04$abcdefghijklmnopqrstuujwjGQgvbz38IrAow0TavjHQTLnb5n0a"


@contextlib.contextmanager
def running_registry(folder, needs_login=False):
    port = free_port()
    config = {
        "version": 0.1,
        "storage": {"filesystem": {"rootdirectory": str(folder / "registry")}},
        "http": {"addr": f"127.0.0.1:{port}"},
    }
    if needs_login:
        (folder / "htpasswd").write_text(f"{USER}:{HASH}\n")
        config["auth"] = {"htpasswd": {"realm": "lab", "path": str(folder / "htpasswd")}}
    (folder / "registry.yaml").write_text(yaml.safe_dump(config))
    service = Service(folder, "registry", ["docker-registry", "serve", folder / "registry.yaml"])
    try:
        wait_for(lambda: service.alive() and is_listening(port))
        yield f"127.0.0.1:{port}"
    finally:
        service.kill()
