"""What each release stored, as tests/releases/keep froze it."""

import contextlib
import hashlib
import json
import os
import shutil
import tarfile
from pathlib import Path

from harness.api import Api
from harness.cluster import Cluster, merged
from harness.system import ROOT, exclusively

FOLDER = ROOT / "tests/releases"
# Stored paths are absolute, and are part of boards' fingerprints. So the data always lies here.
HOME = Path("/tmp/tbhub-release")
CONFIG = {
    "cluster_name": "kept",
    "audit": {"retention": 0},
    "jobs": {"enabled": True, "output": str(HOME / "logs/out")},
    "task_container_defaults": {"cpus": 1, "memory": "1G", "image": "tbhub-tensorboard:latest"},
}


def versions():
    return sorted(path.parent.name for path in FOLDER.glob("*/facts.json"))


def facts_of(version):
    return json.loads((FOLDER / version / "facts.json").read_text())


def migration_hashes(checkout):
    files = sorted((checkout / "migrations").glob("*.sql"))
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


@contextlib.contextmanager
def empty_home():
    with exclusively("release"):
        shutil.rmtree(HOME, ignore_errors=True)
        HOME.mkdir()
        HOME.chmod(0o755)
        # Through this symlink, nothing that is stored names the checkout.
        (HOME / "venv").symlink_to(ROOT / "build/venv")
        try:
            yield
        finally:
            for log in sorted(HOME.glob("*.log")):
                print(f"--- {log.name}\n{log.read_text()[-6000:]}")
            shutil.rmtree(HOME)


def add_agent(cluster, **config):
    return cluster.add_agent(python=str(HOME / "venv/bin/python"), **config)


@contextlib.contextmanager
def reopened(postgres, version, kept_at):
    """Starts a master on a release's data, as after a reboot. The agent has its state but does not run."""
    with empty_home():
        with tarfile.open(FOLDER / version / "files.tar.gz") as archive:
            archive.extractall(HOME, numeric_owner=os.geteuid() == 0)
        database = postgres.new_database()
        postgres.run(
            "psql", database["name"], "-v", "ON_ERROR_STOP=1", "-f", FOLDER / version / "database.sql"
        )
        # Tokens and links get back the life that they had left, or none would outlast a year.
        postgres.sql(
            database["name"], f"UPDATE credentials SET expires_at = expires_at + (now() - '{kept_at}')"
        )
        with contextlib.closing(Cluster(postgres, HOME, **merged(CONFIG, {"db": database}))) as cluster:
            yield cluster


def without_expiry(value):
    """Drops expiry times, which `reopened` changes."""
    if isinstance(value, dict):
        return {key: without_expiry(inner) for key, inner in value.items() if key != "expiry"}
    return list(map(without_expiry, value)) if isinstance(value, list) else value


def read(cluster, token, path):
    """Returns each line of the reply, without the master's address."""
    response = Api(cluster.url, token).request("GET", path)
    assert response.status_code == 200, f"{path}: {response.text}"
    return [without_expiry(json.loads(line)) for line in response.text.replace(cluster.url, "").splitlines()]
