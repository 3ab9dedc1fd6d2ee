"""Images from a registry that needs a password."""

import contextlib
import json
import os

import pytest

from harness import docker
from harness.jobs import shell
from harness.registry import PASSWORD, USER, private_image
from harness.runs import write_run
from harness.tunnel import DockerDoor

LOGIN = {"username": USER, "password": PASSWORD}
# See the protocol in the README of docker/docker-credential-helpers.
HELPER = """#!/bin/sh
[ "$1" = get ] && [ "$(cat)" = {registry} ] || {{ echo "credentials not found in native keychain"; exit 1; }}
echo '{answer}'
"""


@pytest.fixture
def private(images, folder):
    with private_image(folder) as image:
        yield image


def test_each_kind_of_login_pulls_and_none_reaches_a_board(make_job_cluster, folder, private):
    registry = private.split("/")[0]
    cluster = make_job_cluster(task_container_defaults={"image": private, "force_pull_image": True})
    variables = {"DOCKER_CONFIG": folder / "agents", "PATH": f"{folder}:{os.environ['PATH']}"}
    cluster.add_agent("a", "docker", variables=variables)
    write_run(cluster.logs / "run")

    def pulls(**environment):
        board = cluster.api.launch(cluster.logs, environment=environment)
        assert board.scalars("run") == [3, 2, 1] and f"Pulling {private}" in board.log()
        told = [
            docker.inspect(cluster.containers()[f"{board.id}.1"]),
            cluster.api.get(f"/tensorboards/{board.id}"),
        ]
        assert PASSWORD not in json.dumps([told, board.log(), cluster.api.get("/master/config")])
        assert not [
            file
            for file in folder.glob("state-a/**/*")
            if file.is_file() and PASSWORD.encode() in file.read_bytes()
        ]
        board.act("kill")
        return board.ended()

    for elsewhere in ({}, {"registry_auth": {**LOGIN, "serveraddress": "example.org"}}):
        refused = cluster.api.launch(cluster.logs, environment=elsewhere)
        assert refused.ended() == "failed" and "docker login" in refused["exitMessage"]
    stealing = {
        "environment": {
            "image": private,
            "registry_auth": {"username": USER, "password_file": "/etc/hostname"},
        }
    }
    assert (
        cluster.api.refusal("POST", "/tensorboards", {"sources": [str(cluster.logs)], "config": stealing})[0]
        == 400
    )
    assert pulls(image=private, registry_auth=LOGIN)

    (folder / "operator").rename(folder / "agents")
    assert pulls()

    helper = folder / "docker-credential-vault"
    helper.write_text(
        HELPER.format(registry=registry, answer=json.dumps({"Username": USER, "Secret": PASSWORD}))
    )
    helper.chmod(0o755)
    (folder / "agents/config.json").write_text(
        json.dumps({"credsStore": "absent", "credHelpers": {registry: "vault"}})
    )
    assert pulls()

    helper.unlink()
    cluster.master.stop()
    cluster.start_master(
        task_container_defaults={"registry_auth": {**LOGIN, "serveraddress": f"https://{registry}/v2/"}}
    )
    assert pulls()
    assert not [line for line in shell(cluster.api, "env").succeeded().printed() if PASSWORD in line]
    assert PASSWORD not in cluster.master.log() + cluster.agents["a"].log()


class UpgradedDocker(DockerDoor):
    """Its first answer about its version is that of a release that today's daemon no longer serves."""

    is_old = True

    def connect(self, client):
        head = client.recv(65536)
        if head.startswith(b"GET /version") and self.is_old:
            self.is_old = False
            client.sendall(b'HTTP/1.0 200 OK\r\n\r\n{"ApiVersion": "1.11"}')
            raise ConnectionAbortedError
        daemon = super().connect(client)
        daemon.sendall(head)
        return daemon


def test_docker_may_be_upgraded_under_a_running_agent(cluster, folder, images):
    with contextlib.closing(UpgradedDocker(str(folder / "docker.sock"))):
        cluster.add_agent("a", "docker", docker_socket=str(folder / "docker.sock"))
        assert cluster.api.launch(write_run(cluster.logs / "run")).scalars(".") == [3, 2, 1]
