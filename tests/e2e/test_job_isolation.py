"""What a job in Docker can and cannot reach. Every address here is a server of this test's own."""

import contextlib
import json
import socket
import subprocess
import sys

import pytest

from harness import docker, network
from harness.jobs import shell, submit
from harness.stores import ACCESS_KEY, SECRET_KEY
from harness.system import is_listening, wait_for

PROBE = """
import json, socket, sys
def reaches(host, port):
    try:
        socket.create_connection((host, port), 2).close()
        return True
    except OSError:
        return False
print(json.dumps({name: reaches(*address) for name, address in json.loads(sys.argv[1]).items()}))
"""
MTU = "com.docker.network.driver.mtu"
LISTEN = (
    "import socket, time; s = socket.create_server(('', 7000)); print('ready', flush=True); time.sleep(200)"
)


@pytest.fixture(autouse=True)
def as_root(images):
    if not network.available():
        pytest.skip("only root can confine jobs")


@contextlib.contextmanager
def machine_with_a_server(prefix=None):
    with contextlib.closing(network.Network(prefix)) as made:
        node = made.add_node()
        server = subprocess.Popen([*node.wrapper, sys.executable, "-c", LISTEN], stdout=subprocess.DEVNULL)
        try:
            wait_for(lambda: is_listening(7000, node.address))
            yield made
        finally:
            server.kill()
            server.wait()


def test_a_job_reaches_the_network_the_master_and_the_stores_but_not_its_host(make_job_cluster, s3):
    cluster = make_job_cluster(stores=[s3.config])
    cluster.add_agent("a", "docker")
    ada, bob = cluster.api.add_user("ada"), cluster.api.add_user("bob")
    neighbours = [
        submit(bob, "python3", "-c", LISTEN, replicas=count).prints("ready", count) for count in (1, 2)
    ]
    single, pair = (
        next(iter(docker.inspect(f"tbhub-{job.id}.1")["NetworkSettings"]["Networks"].values()))
        for job in neighbours
    )
    with contextlib.ExitStack() as stack:
        elsewhere = stack.enter_context(machine_with_a_server())
        # A range of link-local addresses that no cloud uses.
        link_local = stack.enter_context(machine_with_a_server("169.254.77"))
        port = stack.enter_context(socket.create_server(("", 0))).getsockname()[1]
        forbidden = {
            "link-local": (link_local.nodes[1].address, 7000),
            "host": (elsewhere.outside.address, port),
            "gateway": (single["Gateway"], port),
        }
        unfenced = docker.run("run", "--rm", docker.IMAGE, "python3", "-c", PROBE, json.dumps(forbidden))
        assert json.loads(unfenced) == dict.fromkeys(forbidden, True)

        forbidden["database"] = ("host.docker.internal", cluster.config["db"].get("port", 5432))
        forbidden.update({"a job": (single["IPAddress"], 7000), "a rank": (pair["IPAddress"], 7000)})
        allowed = {
            "elsewhere": (elsewhere.nodes[1].address, 7000),
            "master": ("host.docker.internal", cluster.port),
            "store": ("host.docker.internal", s3.relay.server_port),
        }
        for replicas in (1, 2):
            job = submit(ada, "python3", "-c", PROBE, json.dumps({**forbidden, **allowed}), replicas=replicas)
            assert json.loads(job.succeeded().printed(0)[-1]) == {
                **dict.fromkeys(forbidden, False),
                **dict.fromkeys(allowed, True),
            }
    for job in neighbours:
        job.cancel().ended()
    assert len(docker.networks(cluster.id)) == 1
    cluster.agents["a"].stop()
    assert docker.networks(cluster.id) == []


def test_a_jobs_network_has_the_mtu_of_dockers_own(make_job_cluster):
    def mtu_of(network):
        return json.loads(docker.run("network", "inspect", network))[0]["Options"][MTU]

    cluster = make_job_cluster()
    cluster.add_agent("a", "docker")
    submit(cluster.api, "python3", "-c", LISTEN).prints("ready")
    [network] = docker.networks(cluster.id)
    assert mtu_of(network) == mtu_of("bridge")


def test_a_job_writes_only_its_own_output_and_keeps_to_its_limits(make_job_cluster):
    cluster = make_job_cluster()
    cluster.add_agent("a", "docker")
    cluster.code.chmod(0o777)
    ada = cluster.api.add_user("ada")
    earlier = shell(ada, 'echo secret >"$TBHUB_OUTPUT/mine"').succeeded()
    script = f"""
        for path in /x ./x /etc/x "$TBHUB_OUTPUT/../x" {earlier["output"]}/mine /tbhub/control/x \\
            "$TBHUB_OUTPUT/x" /tmp/tensorboard/x /tmp/x; do (: >"$path") 2>/dev/null && echo "$path"; done
        id -u; grep CapEff /proc/self/status
    """
    job = shell(ada, script, workDir=str(cluster.code)).succeeded()
    assert job.printed() == [
        job["output"] + "/x",
        "/tmp/tensorboard/x",
        "/tmp/x",
        "65534",
        "CapEff:\t" + "0" * 16,
    ]

    greedy = submit(ada, "python3", "-c", "data = b'x' * 2**28", memory="128M")
    assert (greedy.ended(), greedy["exitMessage"][:44]) == (
        "out_of_memory",
        "it ran out of memory at its limit of 128 MiB",
    )
    running = shell(ada, "echo ready; sleep 100", cpus=0.5).prints("ready")
    assert docker.inspect(f"tbhub-{running.id}.1")["HostConfig"]["CpuQuota"] == 50000


def test_no_link_leads_a_jobs_output_elsewhere(make_job_cluster, folder):
    cluster = make_job_cluster()
    cluster.add_agent("a", "docker")
    for path in (folder / "private", cluster.logs / "trap"):
        path.mkdir()
    (cluster.logs / "trap/jobs").symlink_to(folder / "private")
    (cluster.logs / "away").symlink_to(folder / "private")
    job = shell(cluster.api, "true", output=str(cluster.logs / "trap"))
    assert job.ended() == "failed"
    assert "a symlink or a file has that name" in job["exitMessage"]
    request = {"experiment": "e", "command": ["true"], "output": str(cluster.logs / "away")}
    assert cluster.api.refusal("POST", "/jobs", request)[0] == 403
    assert list((folder / "private").iterdir()) == []


def test_a_linked_users_job_runs_as_their_account(make_job_cluster):
    cluster = make_job_cluster()
    cluster.add_agent("a", "docker")
    ada = cluster.api.add_user("ada", agentUserGroup={"agentUid": 4321, "agentGid": 4321})
    denied = shell(ada, "true")
    assert denied.ended() == "failed"
    assert "user ID 4321 cannot make the folder" in denied["exitMessage"]
    cluster.logs.chmod(0o1777)
    job = shell(ada, 'touch "$AIP_MODEL_DIR/x"').succeeded()
    assert (cluster.logs / f"out/jobs/{job.id}/model/x").stat().st_uid == 4321


def test_only_a_service_accounts_credentials_reach_a_job_and_none_its_log(make_job_cluster, s3):
    account = {"name": "trainer", "users": ["ada"], "stores": [s3.config]}
    cluster = make_job_cluster(stores=[s3.config], jobs={"service_accounts": [account]})
    cluster.add_agent("a", "docker")
    ada, bob = cluster.api.add_user("ada"), cluster.api.add_user("bob")
    script = 'env; echo "KEYS=$(echo "$AWS_ACCESS_KEY_ID$AWS_SECRET_ACCESS_KEY" | rev)"'
    plain = shell(ada, script, output=s3.uri).succeeded().variables()
    assert (plain["KEYS"], plain["AIP_MODEL_DIR"]) == ("", "/tbhub/output/model/")

    job = shell(ada, script, serviceAccount="trainer").succeeded()
    given = job.variables()
    assert given["KEYS"][::-1] == ACCESS_KEY + SECRET_KEY
    assert given["AWS_SECRET_ACCESS_KEY"] == "********"
    assert given["AIP_MODEL_DIR"] == f"{s3.uri}/jobs/{job.id}/model/"
    assert given["AWS_ENDPOINT_URL"] == f"http://host.docker.internal:{s3.relay.server_port}"
    request = {"experiment": "e", "command": ["true"], "serviceAccount": "trainer"}
    assert bob.refusal("POST", "/jobs", request)[0] == 403


def test_ranks_on_two_agents_meet_on_any_port_of_the_operators_network(make_job_cluster):
    cluster = make_job_cluster()
    name = f"tbhub-test-{cluster.id}"
    docker.run("network", "create", "--internal", "--label", f"tbhub.cluster={cluster.id}", name)
    for agent in "ab":
        cluster.add_agent(
            agent, "docker", jobs={"cpus": 1, "network": name}, shared_roots=[str(cluster.logs)]
        )
    connect = "import os, socket; socket.create_connection((os.environ['MASTER_ADDR'], 7000), 2)"
    script = f"""
        [ $RANK = 0 ] && python3 -c "{LISTEN}"
        until python3 -c "{connect}" 2>/dev/null; do :; done; echo met
    """
    job = shell(cluster.api, script, replicas=2).prints("met")
    assert {rank["agentId"] for rank in job["ranks"]} == {"a", "b"}
    assert (
        "make the Docker network" in cluster.start_agent("c", "docker", jobs={"network": "bridge"}).failure()
    )
