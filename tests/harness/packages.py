"""The Debian package and the images of master and agent, made from the program under test."""

import functools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import docker
from harness.system import BINARY, ROOT

HUB_PREFIX = "tbhub-test-hub"


def package_with(script, *arguments):
    environment = {**os.environ, "TBHUB_BINARY": str(BINARY)}
    result = subprocess.run(
        [ROOT / "deploy" / script, *arguments], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@functools.cache
def debian_package():
    return Path(package_with("build-package"))


@functools.cache
def hub_images():
    """Returns the master's image and the agent's."""
    docker.build_images()
    package_with("build-hub-images", docker.BASE_IMAGE, HUB_PREFIX)
    return f"{HUB_PREFIX}-master:latest", f"{HUB_PREFIX}-agent:latest"


def build(name, recipe, *files):
    tag = f"tbhub-test-{name}:latest"
    with tempfile.TemporaryDirectory() as context:
        for file in files:
            shutil.copy(file, context)
        options = ["--network", "host", "--force-rm", "--tag", tag]
        docker.run("build", *options, "--file", "-", context, input=recipe)
    return tag


def apt(wanted):
    install = f"apt-get satisfy -y --no-install-recommends '{wanted}'"
    return f"RUN apt-get update && DEBIAN_FRONTEND=noninteractive {install} && apt-get clean\n"


def package_field(name):
    return subprocess.check_output(["dpkg-deb", "--field", debian_package(), name], text=True).strip()


def machine(name, extras=""):
    """Builds a bare Debian with the package and its dependencies. Most layers outlast a new build."""
    package = debian_package()
    recommended = "".join(map(apt, package_field("Recommends").split(", ")))
    install = f"{apt(package_field('Depends'))}COPY {package.name} /tbhub.deb\nRUN dpkg -i /tbhub.deb\n"
    return build(name, f"FROM {docker.BASE_IMAGE}\n{recommended}{extras}{install}", package)


@functools.cache
def clean_machine():
    return machine("clean")


@functools.cache
def full_machine():
    """Builds a machine with systemd, the shells, `man`, nftables, and TensorBoard in /opt/tensorboard."""
    tools = apt("systemd, bash-completion, zsh, fish, man-db, nftables, sudo, curl")
    return machine("full", f"{tools}COPY --from={docker.IMAGE} /opt/tensorboard /opt/tensorboard\n")


POSTGRES_START = r"""
if [ ! -d $PGDATA/base ]; then
  echo $POSTGRES_PASSWORD >/tmp/password &&
  initdb --username=$POSTGRES_USER --pwfile=/tmp/password --encoding=UTF8 --no-sync &&
  echo host all all all scram-sha-256 >>$PGDATA/pg_hba.conf &&
  echo CREATE DATABASE $POSTGRES_USER | postgres --single postgres || exit;
fi;
exec postgres -h 0.0.0.0
"""


@functools.cache
def postgres_image():
    """Builds Debian's server with the official image's variables, folder and stop signal."""
    start = json.dumps(["sh", "-c", POSTGRES_START])
    recipe = f"""
        FROM {docker.BASE_IMAGE}
        {apt("postgresql")}
        ENV PGDATA=/var/lib/postgresql/data PATH=/usr/lib/postgresql/15/bin:$PATH
        RUN install -d -o postgres -m 700 $PGDATA
        USER postgres
        STOPSIGNAL SIGINT
        CMD {start}
    """
    return build("postgres", recipe)


class Container:
    """A container that runs until it is closed."""

    def __init__(self, image, *options, command=("sleep", "infinity")):
        self.id = docker.run("run", "--detach", *map(str, options), image, *command)

    def shell(self, script, *options):
        return docker.run("exec", *options, self.id, "bash", "-ec", script)

    def succeeds(self, script):
        return docker.succeeds("exec", self.id, "bash", "-ec", script)

    def log(self):
        return subprocess.check_output(["docker", "logs", self.id], stderr=subprocess.STDOUT, text=True)

    def close(self):
        print(self.log()[-6000:])
        docker.run("rm", "--force", "--volumes", self.id)
