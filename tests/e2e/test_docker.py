import http.server
import socketserver
import subprocess
import threading

import pytest

from harness import docker
from harness.registry import running_registry
from harness.runs import write_heavy_runs, write_run
from harness.system import wait_for


@pytest.fixture
def cluster(make_cluster, images):
    made = make_cluster(security={"allowed_images": ["tbhub-test*", "127.0.0.1:*"]})
    made.add_agent("a", "docker")
    return made


def test_a_container_is_confined(cluster):
    write_run(cluster.logs / "run")
    cluster.api.launch(cluster.logs).running()
    [container] = cluster.containers().values()

    def inside(script):
        return docker.run("exec", container, "sh", "-c", script)

    status = dict(line.split(":\t") for line in inside("cat /proc/1/status").splitlines() if ":\t" in line)
    assert status["Uid"].split() == ["65520"] * 4
    assert (int(status["CapBnd"], 16), status["NoNewPrivs"]) == (0, "1")
    assert inside("python3 -c 'import socket; print(socket.if_nameindex())'") == "[(1, 'lo')]"
    for path in ("/var/tmp", "/tbhub/logs", "/tbhub/control"):
        assert "Read-only" in inside(f"touch {path}/x 2>&1 || true")
    assert "secret" not in inside("cat /proc/1/environ /proc/1/cmdline")

    details = docker.inspect(container)
    limits = details["HostConfig"]
    assert (limits["Memory"], limits["PidsLimit"], limits["CpuQuota"]) == (
        4 << 30,
        1024,
        2 * limits["CpuPeriod"],
    )
    assert not limits["Devices"] and not limits["DeviceRequests"]
    assert "NVIDIA_VISIBLE_DEVICES=void" in details["Config"]["Env"]
    assert cluster.api.get("/agents")["agents"][0]["reservedMemory"] == 256 << 20


def test_a_custom_image_gets_its_environment_and_a_read_only_mount(cluster):
    image = "tbhub-test-custom:1"
    docker.run("build", "--tag", image, "-", input=f"FROM {docker.IMAGE}\nENV FLAVOUR=custom\n")
    write_run(cluster.logs / "run")
    data = cluster.logs / "data"
    data.mkdir()
    data.chmod(0o777)
    (data / "note").write_text("mounted")
    mount = {"host_path": str(data), "container_path": "/data"}
    environment = {"image": image, "environment_variables": ["ASKED=yes"]}
    board = cluster.api.launch(cluster.logs, environment=environment, bind_mounts=[mount]).running()
    assert board.scalars("run") == [3, 2, 1]
    [container] = cluster.containers().values()
    seen = docker.run(
        "exec", container, "sh", "-c", "echo $FLAVOUR $ASKED $(cat /data/note; touch /data/x 2>&1)"
    )
    assert seen.startswith("custom yes mounted") and "Read-only" in seen

    for change, rule in (({"read_only": False}, "writable_paths"), ({"host_path": "/etc"}, "allowed_paths")):
        request = {"sources": [str(cluster.logs)], "config": {"bind_mounts": [{**mount, **change}]}}
        status, message = cluster.api.refusal("POST", "/tensorboards", request)
        assert status == 403 and rule in message
    (cluster.logs / "out").symlink_to("/etc")
    escaping = cluster.api.launch(
        cluster.logs / "run", bind_mounts=[{**mount, "host_path": f"{cluster.logs}/out"}]
    )
    assert escaping.ended() == "failed" and "leads outside" in escaping["exitMessage"]


# On a busy machine, each board thrashes for up to 40 s before the kernel ends it.
@pytest.mark.timeout(300)
def test_out_of_memory_is_retried_once_at_double(cluster):
    write_heavy_runs(cluster.logs)
    python_loader = ["--load_fast=false"]

    def ends(board):
        return [
            (allocation["memoryLimit"] >> 20, allocation["exitReason"]) for allocation in board.allocations()
        ]

    saved = cluster.api.launch(cluster.logs, resources={"memory": "300M"}, tensorboard_args=python_loader)
    # A slow copy is shown as far as it has come, so the board may serve before it has too much.
    wait_for(lambda: len(saved.allocations()) == 2, timeout=90)
    assert ends(saved.running()) == [(600, ""), (300, "out_of_memory")]
    hopeless = cluster.api.launch(cluster.logs, resources={"memory": "128M"}, tensorboard_args=python_loader)
    wait_for(lambda: len(hopeless.allocations()) == 2, timeout=90)
    assert hopeless.ended() == "out_of_memory"
    assert "ran out of memory at its limit of 256 MiB" in hopeless["exitMessage"]
    assert ends(hopeless) == [(256, "out_of_memory"), (128, "out_of_memory")]
    assert list(cluster.containers()) == [f"{saved.id}.2"]


def test_containers_without_our_labels_are_left_alone(cluster):
    labels = [
        "--label",
        f"tbhub.cluster={cluster.id}",
        "--label",
        "tbhub.agent=other",
        "--label",
        "tbhub.allocation=x.1",
    ]
    foreign = docker.run("create", *labels, docker.BASE_IMAGE, "true")
    orphan = [label.replace("=other", "=a").replace("x.1", f"{cluster.id}.1") for label in labels]
    docker.run("create", "--name", f"tbhub-{cluster.id}.1", *orphan, docker.BASE_IMAGE, "true")
    cluster.agents["a"].stop()
    cluster.agents["a"].start()
    wait_for(lambda: cluster.containers() == {"x.1": foreign[:12]})


@pytest.fixture
def registry(folder):
    with running_registry(folder) as address:
        yield address


def test_a_missing_image_is_pulled_with_progress(cluster, registry):
    image = f"{registry}/team/tensorboard"
    docker.run(
        "build", "--tag", image, "-", input=f"FROM {docker.IMAGE}\nRUN head -c 1000000 /dev/urandom >/layer"
    )
    docker.run("push", image)
    docker.run("rmi", image)
    write_run(cluster.logs / "run")
    try:
        board = cluster.api.launch(cluster.logs, environment={"image": image})
        assert board.scalars("run") == [3, 2, 1]
        assert f"Pulling {image}" in board.log()
        assert any(line.endswith("Pull complete") for line in board.log())
        board.act("kill")
        board.ended()
    finally:
        subprocess.run(["docker", "rmi", "--force", image], capture_output=True)

    unknown = cluster.api.launch(cluster.logs, environment={"image": f"{registry}/nothing:1"})
    assert unknown.ended() == "failed"
    assert "cannot pull" in unknown["exitMessage"] and "not found" in unknown["exitMessage"]


def test_an_image_without_tensorboard_fails_with_the_cause(cluster):
    docker.run("build", "--tag", "tbhub-test-python", "-", input=f"FROM {docker.IMAGE}\nENV PATH=/usr/bin")
    for image, cause in [
        ("tbhub-test-python", "cannot import TensorBoard"),
        (docker.BASE_IMAGE, "has no python3"),
    ]:
        board = cluster.api.launch(cluster.logs, environment={"image": image})
        assert board.ended() == "failed"
        assert cause in board["exitMessage"]
        assert len(board.allocations()) == 1
    assert cluster.containers() == {}


class DockerWithoutImages(http.server.BaseHTTPRequestHandler):
    """This machine's own daemon may have the default image."""

    def do_GET(self):
        known = self.path.endswith(("/version", "/_ping")) or "/containers/json" in self.path
        self.send_response_only(200 if known else 404)
        self.end_headers()
        self.wfile.write(b'{"ApiVersion": "1.41"}' if self.path == "/version" else b"[]")


def test_a_missing_default_image_names_the_command_that_builds_it(make_cluster, folder):
    cluster = make_cluster(task_container_defaults={"image": None})
    with socketserver.UnixStreamServer(str(folder / "docker.sock"), DockerWithoutImages) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        cluster.add_agent("a", "docker", docker_socket=str(folder / "docker.sock"))
        result = cluster.cli("start", cluster.logs)
        server.shutdown()
    assert result.returncode == 1
    assert "lacks the image tbhub-tensorboard:latest; run deploy/build-image" in result.stderr
