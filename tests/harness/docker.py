"""Test images are made here from Debian's packages, so that no registry is needed."""

import functools
import hashlib
import json
import os
import shutil
import subprocess
import tempfile

from harness.system import ROOT, exclusively

BASE_IMAGE = "tbhub-test-base:bookworm"
RECIPE = [ROOT / "deploy" / name for name in ("build-image", "image/Dockerfile", "requirements.txt")]
IMAGE = "tbhub-test:" + hashlib.sha256(b"".join(path.read_bytes() for path in RECIPE)).hexdigest()[:12]


def run(*arguments, **options):
    result = subprocess.run(["docker", *arguments], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def succeeds(*arguments):
    return subprocess.run(["docker", *arguments], capture_output=True).returncode == 0


@functools.cache
def available():
    return shutil.which("docker") is not None and succeeds("version")


def socket_path():
    return os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://")


@exclusively("base-images")
def base_image(release):
    """Returns a bare Debian of that release."""
    image = f"tbhub-test-base:{release}"
    if not succeeds("image", "inspect", image):
        script = """
            trap 'rm -rf --one-file-system "$1"' EXIT
            chmod 755 "$1" && /usr/sbin/debootstrap --variant=minbase "$0" "$1" >&2 && tar -C "$1" -c .
        """
        as_root = [] if os.geteuid() == 0 else ["sudo"]
        with tempfile.TemporaryFile() as archive:
            subprocess.run(
                [*as_root, "sh", "-c", script, release, tempfile.mkdtemp()], stdout=archive, check=True
            )
            archive.seek(0)
            run("import", "-", image, stdin=archive)
    return image


@exclusively("images")
def build_images():
    """The base has no Python, so deploy/build-image has to install that too."""
    base = base_image("bookworm")
    if not succeeds("image", "inspect", IMAGE):
        subprocess.run([ROOT / "deploy/build-image", base, IMAGE], check=True)


def containers(cluster_id):
    """Returns container IDs by allocation ID, including stopped containers."""
    if not available():
        return {}
    columns = '{{.Label "tbhub.allocation"}} {{.ID}}'
    listing = run("ps", "--all", "--filter", f"label=tbhub.cluster={cluster_id}", "--format", columns)
    return dict(line.split() for line in listing.splitlines())


def networks(cluster_id):
    if not available():
        return []
    return run(
        "network", "ls", "--filter", f"label=tbhub.cluster={cluster_id}", "--format", "{{.Name}}"
    ).split()


@exclusively("images")
def image_with(*packages):
    """Returns the boards' image with more Python packages."""
    tag = "tbhub-test-trainer:" + hashlib.sha256(" ".join([IMAGE, *packages]).encode()).hexdigest()[:12]
    if not succeeds("image", "inspect", tag):
        with tempfile.TemporaryDirectory() as context:
            shutil.copy(os.environ.get("PIP_CERT", "/etc/ssl/certs/ca-certificates.crt"), f"{context}/ca.pem")
            install = f"pip install --no-cache-dir --cert /ca.pem {' '.join(packages)}"
            recipe = f"FROM {IMAGE}\nARG PIP_INDEX_URL\nCOPY ca.pem /\nRUN {install}\n"
            options = ["--network", "host", "--force-rm", "--build-arg", "PIP_INDEX_URL", "--tag", tag]
            run("build", *options, "--file", "-", context, input=recipe)
    return tag


def inspect(container):
    return json.loads(run("inspect", container))[0]
