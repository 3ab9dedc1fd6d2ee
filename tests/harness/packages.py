"""The Debian package and the images of master and agent, made from the program under test."""

import functools
import os
import subprocess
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
    """The master's and the agent's."""
    docker.build_images()
    package_with("build-hub-images", docker.BASE_IMAGE, HUB_PREFIX)
    return f"{HUB_PREFIX}-master:latest", f"{HUB_PREFIX}-agent:latest"
