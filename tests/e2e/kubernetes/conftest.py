"""A real control plane and kubelet, with tbhub installed by its chart."""

import contextlib
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import docker
from harness.api import Board
from harness.kubernetes import Kubernetes, available
from harness.kubernetes_release import Release
from harness.packages import hub_images, postgres_image
from harness.pods import TEMPLATE, VOLUMES, Logs
from harness.stores import Bucket, Relay


@pytest.fixture(scope="session")
def hub(images):
    if not available():
        pytest.skip("needs root, and what tests/setup-kubernetes installs")
    return hub_images()


@pytest.fixture(scope="session")
def kubernetes(hub):
    folder = Path(tempfile.mkdtemp(prefix="tbhub-kubernetes-")).resolve()
    try:
        with contextlib.closing(Kubernetes(folder, [*hub, docker.IMAGE, postgres_image()])) as made:
            made.label_node("boards=welcome")
            yield made
    finally:
        for log in sorted(folder.glob("*.log")):
            print(f"--- {log.name}\n{log.read_text()[-1500:]}")
        shutil.rmtree(folder)


@pytest.fixture(scope="session")
def bucket(kubernetes, s3_server):
    class ReachableRelay(Relay):
        def server_bind(self):
            self.server_address = (kubernetes.network.outside.address, 0)
            super().server_bind()

    with contextlib.closing(Bucket(s3_server)) as made, contextlib.closing(
        ReachableRelay(s3_server.port)
    ) as relay:
        made.config["endpoint_url"] = "http://{}:{}".format(*relay.server_address)
        yield made


@pytest.fixture(scope="session")
def installed(kubernetes, hub, bucket):
    kubernetes.add_namespace("hub")
    kubernetes.add_claim("hub", "ml-logs")
    owner = int(docker.run("run", "--rm", postgres_image(), "id", "-u"))
    kubernetes.add_volume("database", kubernetes.folder / "volumes/database", owner)
    store = dict(bucket.config)
    secret_key = {"name": "TBHUB_STORES_0_SECRET_KEY", "value": store.pop("secret_key")}
    config = {"security": {"allowed_images": ["127.0.0.1:5000/*"]}, "stores": [store]}
    config["uploads"] = {"storage": f"{bucket.uri}/uploads"}
    made = Release(
        kubernetes,
        "hub",
        hub,
        master={
            "shutdownDelay": 3,
            "config": config,
            "env": [secret_key],
            "metricsNetworks": ["198.18.0.0/15"],
        },
        boards={"volumes": VOLUMES, "podTemplate": TEMPLATE},
        postgresql={
            "image": postgres_image(),
            "storageClass": "database",
            "podSecurityContext": {"runAsUser": owner},
        },
        imagePullSecrets=[{"name": "registry-login"}],
    )
    try:
        made.install()
    except AssertionError:
        print(made.report())
        raise
    return made


@pytest.fixture
def release(installed):
    yield installed
    print(installed.report())
    for listed in installed.api.boards():
        if listed["state"] != "STATE_TERMINATED":
            board = Board(installed.api, listed["id"])
            print(*board.log(), sep="\n")
            board.act("kill")


@pytest.fixture
def logs(kubernetes):
    return Logs(kubernetes)
