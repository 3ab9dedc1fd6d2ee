"""Debian's registry for images."""

import contextlib

import yaml

from harness import docker
from harness.cluster import Service
from harness.system import free_port, is_listening, wait_for

USER, PASSWORD = "lab", "dummy~registry?password>>"
# The registry takes only bcrypt.
HASH = "$2b$04$abcdefghijklmnopqrstuujwjGQgvbz38IrAow0TavjHQTLnb5n0a"


@contextlib.contextmanager
def running_registry(folder, needs_login=False, port=None, wrapper=()):
    """Under a wrapper it is in another network, where this process cannot wait for it."""
    port = port or free_port()
    config = {
        "version": 0.1,
        "storage": {"filesystem": {"rootdirectory": str(folder / "registry")}},
        "http": {"addr": f"127.0.0.1:{port}"},
    }
    if needs_login:
        (folder / "htpasswd").write_text(f"{USER}:{HASH}\n")
        config["auth"] = {"htpasswd": {"realm": "lab", "path": str(folder / "htpasswd")}}
    (folder / "registry.yaml").write_text(yaml.safe_dump(config))
    service = Service(folder, "registry", [*wrapper, "docker-registry", "serve", folder / "registry.yaml"])
    try:
        wait_for(lambda: service.alive() and (wrapper or is_listening(port)))
        yield f"127.0.0.1:{port}"
    finally:
        service.kill()


@contextlib.contextmanager
def private_image(folder):
    """Pushes the boards' image to a registry that needs a login, and leaves that in the folder `operator`."""
    with running_registry(folder, needs_login=True) as address:
        image, as_operator = f"{address}/team/private", ["--config", folder / "operator"]
        docker.run(*as_operator, "login", address, "--username", USER, "--password-stdin", input=PASSWORD)
        docker.run("tag", docker.IMAGE, image)
        try:
            docker.run(*as_operator, "push", image)
            yield image
        finally:
            docker.succeeds("rmi", image)
