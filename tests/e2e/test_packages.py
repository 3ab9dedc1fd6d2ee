"""Each way to install, down to the main job: a board on a folder of runs, read through the proxy."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import uuid

import pytest
import requests
import yaml

from harness import docker, manual, packages
from harness.api import Api, Board
from harness.cluster import AGENT_TOKEN, remove_containers
from harness.jobs import shell
from harness.network import Network
from harness.runs import write_run
from harness.system import BINARY, ROOT, free_port, wait_for
from harness.terminal import at_terminal

# The first of these to run builds images.
pytestmark = [pytest.mark.heavy(part="packages"), pytest.mark.timeout(1800)]

CERTIFICATES = os.environ.get("PIP_CERT", "/etc/ssl/certs/ca-certificates.crt")


@pytest.fixture
def logs(folder):
    folder.chmod(0o755)
    return write_run(folder / "logs/run").parent


@pytest.fixture
def start(images):
    """Starts a container that is removed after the test."""
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(
            contextlib.closing(packages.Container(*arguments, **options))
        )


def is_ready(url, ca=None):
    with contextlib.suppress(requests.ConnectionError):
        return Api(url, ca=ca).raw("GET", "/readyz").ok


def has_agent(api):
    return any(agent["connected"] for agent in api.get("/agents")["agents"])


def only_board(api):
    [board] = api.boards()
    return Board(api, board["id"])


def test_cmake_installs_the_program_and_its_files(folder):
    subprocess.run(["cmake", "--install", BINARY.parent, "--prefix", folder], check=True)
    assert subprocess.check_output([folder / "bin/tbhub", "--version"], text=True).startswith("tbhub ")
    assert ".TH" in (folder / "share/man/man1/tbhub.1").read_text()
    for name in [
        "bash-completion/completions/tbhub",
        "zsh/site-functions/_tbhub",
        "fish/vendor_completions.d/tbhub.fish",
        "tbhub/config/master.yaml",
        "tbhub/config/agent.yaml",
        "tbhub/monitoring/alerts.yaml",
        "tbhub/monitoring/dashboard.json",
        "doc/tbhub/operator/install.md",
    ]:
        assert (folder / "share" / name).stat().st_size > 0


def test_the_installed_script_builds_the_boards_image(images, folder):
    subprocess.run(["cmake", "--install", BINARY.parent, "--prefix", folder], check=True)
    subprocess.run([folder / "share/tbhub/deploy/build-image", docker.BASE_IMAGE, docker.IMAGE], check=True)


def test_dev_from_the_package_sets_itself_up_on_a_clean_machine(start, logs):
    # On this machine's network, for pip as in deploy/build-image, and since `tbhub dev` listens on loopback.
    pip = ["--env", "PIP_INDEX_URL", "--env", "PIP_CERT=/ca.pem", "--volume", f"{CERTIFICATES}:/ca.pem:ro"]
    user = ["--user", "nobody", "--env", "HOME=/tmp", "--volume", f"{logs}:/logs:ro"]
    dev = ["tbhub", "dev", "--port", str(free_port())]
    machine = start(packages.clean_machine(), "--init", "--network", "host", *pip, *user, command=dev)

    def has_announced():
        assert docker.inspect(machine.id)["State"]["Running"]
        return "tbhub is ready" in machine.log()

    wait_for(has_announced, timeout=900, interval=1)
    login = json.loads(machine.shell("cat ~/.local/state/tbhub/dev/dev.json"))
    link = machine.shell("tbhub start /logs")
    board = only_board(Api(login["url"], login["token"]))
    assert link == login["url"] + board.path
    assert board.scalars("run") == [3, 2, 1]


def test_the_package_enables_nothing_keeps_edits_and_purges(start):
    machine = start(packages.clean_machine(), "--network", "none")
    assert machine.shell("find /etc/systemd -name 'tbhub*'") == ""
    assert machine.shell("stat -c '%a %U:%G' /etc/tbhub/*").splitlines() == [
        "600 root:root",
        "640 root:tbhub",
    ]
    assert machine.shell("dpkg --verify tbhub") == ""
    for service in ("master", "agent"):
        config = yaml.safe_load(machine.shell(f"cat /etc/tbhub/{service}.yaml"))
        assert config["state_dir"] == f"/var/lib/tbhub/{service}"
        assert "example.org" not in json.dumps(config)

    assert machine.shell("tbhub --version") == "tbhub " + packages.package_field("Version")

    machine.shell("dpkg --purge tbhub")
    assert machine.shell("find /etc /usr -name '*tbhub*'") == ""
    assert "tbhub" not in machine.shell("dpkg-statoverride --list || true")

    machine.shell("dpkg -i /tbhub.deb; echo '# mine' >>/etc/tbhub/master.yaml; dpkg -i /tbhub.deb")
    assert machine.shell("tail -n 1 /etc/tbhub/master.yaml") == "# mine"


def test_the_doctor_reads_what_the_service_would(start):
    machine = start(packages.clean_machine(), "--network", "none")
    machine.shell("echo 'db: {password_file: secret}' >/etc/tbhub/master.yaml; echo hush >/etc/tbhub/secret")

    def says(script):
        return machine.shell(
            f"cd /etc/tbhub; {script}; tbhub doctor --master-config /etc/tbhub/master.yaml || true"
        )

    assert "the user tbhub cannot read /etc/tbhub/secret" in says("chmod 600 secret")
    assert "the service can read them" in says("chgrp tbhub secret; chmod 640 secret")
    assert "hidden from the service" in says("mv secret /root; ln -s /root/secret")
    half = "echo 'stores: [{prefix: s3://b, endpoint_url: http://127.0.0.1:1, access_key: k}]' >master.yaml"
    assert "give both access_key and secret_key" in says(half)
    # The package's own rclone finds that.
    assert "unreachable" in says("echo 'TBHUB_STORES_0_SECRET_KEY=\"hush\"' >master.env")


def test_the_manual_page_and_the_units_are_sound(start):
    machine = start(packages.full_machine(), "--network", "none")
    manual = machine.shell("MANWIDTH=120 man --warnings tbhub 2>&1")
    assert all(word in manual for word in ("NAME", "start", "doctor", "--idle-timeout"))
    assert "troff:" not in manual
    assert machine.shell("systemd-analyze verify tbhub-master.service tbhub-agent.service 2>&1") == ""


# Types a line and Tab at a terminal, and prints what the shell has made of the line.
TYPIST = r"""
import os, pty, re, sys
line, *shell = sys.argv[1:]
child, terminal = pty.fork()
if child == 0:
    os.execvp(shell[0], shell)
seen = ""
def read_until(pattern):
    global seen
    while not (found := re.search(pattern, seen)):
        seen += os.read(terminal, 4096).decode()
    return found
read_until("[#>]")
os.write(terminal, line.encode() + b"\t\x01printf '<<%s>>' \"\x05\"\r")
print(read_until("<<(tbhub.*?)>>")[1])
"""
SHELLS = {
    "bash": "echo '. /etc/bash_completion' >~/.bashrc",
    "zsh": "echo 'bindkey -e; autoload compinit; compinit' >~/.zshrc",
    "fish": "mkdir -p ~/.local/share/fish/generated_completions",
}


@pytest.mark.parametrize("name", SHELLS)
def test_a_shell_completes_commands_flags_and_files(start, name):
    machine = start(packages.full_machine(), "--network", "none", "--env", "TERM=xterm")
    machine.shell(f"{SHELLS[name]}; mkdir -p '/srv/my runs'")
    for typed, completed in {
        "tbhub doc": "tbhub doctor",
        "tbhub agent dr": "tbhub agent drain",
        "tbhub start --idle": "tbhub start --idle-timeout",
        "tbhub start /srv/m": "tbhub start /srv/my\\ runs/",
        "tbhub master --config /etc/tbhub/m": "tbhub master --config /etc/tbhub/master.yaml",
    }.items():
        line = docker.run("exec", machine.id, "timeout", "60", "python3", "-c", TYPIST, typed, name)
        assert line.rstrip(" /") == completed.rstrip("/")


@pytest.fixture
def fresh_machine(start, logs):
    """A machine with systemd and the package. It has a network and cgroups of its own."""
    boot = """
        if [ -e /sys/fs/cgroup/cgroup.controllers ]; then mount -o remount,bind,rw /sys/fs/cgroup
        else mount -o remount,bind,rw /sys/fs/cgroup/systemd; fi
        exec /lib/systemd/systemd --unit=basic.target systemd.mask=timers.target
    """
    rights = [f"--cap-add={name}" for name in ("SYS_ADMIN", "NET_ADMIN", "SYS_PTRACE", "DAC_READ_SEARCH")]
    options = ["--cgroupns=private", "--security-opt=apparmor=unconfined", "--env=container=docker"]
    folders = ["--tmpfs=/run", "--tmpfs=/run/lock", f"--volume={logs}:/srv/ml"]
    machine = start(packages.full_machine(), *rights, *options, *folders, command=["sh", "-ec", boot])
    wait_for(lambda: machine.succeeds("systemctl is-active basic.target"), timeout=60, interval=0.2)
    return machine


def test_the_operators_guide_leads_to_a_cluster_with_two_users(fresh_machine):
    def typed(script, user="root"):
        command = [
            "docker",
            "exec",
            "-it",
            "--user",
            user,
            fresh_machine.id,
            "bash",
            "-exo",
            "pipefail",
            "-c",
            script,
        ]
        code, shown = at_terminal(command, manual.ANSWERS)
        assert code == 0, shown
        return shown

    [runtime, *_] = manual.blocks_of("operator/agents.md", "yaml")
    # The machine has the package already, and takes the guide's way for machines without Docker.
    for block in manual.blocks_of("operator/getting-started.md", "sh")[1:]:
        if "build-image" in block.text:
            config = "/etc/tbhub/agent.yaml"
            typed(f"sed -i /^container_runtime/d {config}; echo '{runtime.text}' >>{config}")
            continue
        if "tbhub agent list" in block.text:
            wait_for(
                lambda: fresh_machine.succeeds("curl -s localhost:8080/metrics | grep '\"connected\"} 1'")
            )
        typed(block.text)

    typed("""
        for name in ada bob; do useradd --create-home $name; chmod 700 /home/$name; done
        cp -r /srv/ml/run /home/ada/run
    """)
    login = "tbhub login localhost --user"
    typed(f"{login} ada; tbhub start ~/run --name hers; tbhub start /srv/ml --name ours -w vision", "ada")
    assert " ok " in typed("tbhub sources hers", "ada")
    listed = typed(f"{login} bob; tbhub list --all", "bob")
    assert "ours" in listed and "hers" not in listed


@pytest.fixture
def booted(fresh_machine, folder):
    """The machine with a master and an agent, and with jobs on."""
    machine = fresh_machine
    machine.shell("""
        systemctl start postgresql
        sudo -u postgres psql -c "CREATE USER tbhub PASSWORD 'secret'"
        sudo -u postgres createdb --owner tbhub tbhub
        sed -i 's/^db:/&\\n  password: secret/; s/^  enabled: false/  enabled: true/' /etc/tbhub/master.yaml
        systemctl enable --now tbhub-master
    """)
    url = f"http://{docker.inspect(machine.id)['NetworkSettings']['Networks']['bridge']['IPAddress']}:8080"
    try:
        wait_for(lambda: is_ready(url))
        (folder / "ca.crt").write_text(Api(url).raw("GET", "/ca.crt").text)
        secure = Api(url.replace("http:", "https:"), ca=folder / "ca.crt")
        machine.api = secure.log_in("admin", machine.shell("cat /var/lib/tbhub/master/admin-password"))
        machine.shell("""
            sed -i 's/^container_runtime:.*/container_runtime: process/' /etc/tbhub/agent.yaml
            echo 'python: /opt/tensorboard/bin/python' >>/etc/tbhub/agent.yaml
            echo "security: {agent_token: $(cat /var/lib/tbhub/master/agent-token)}" >>/etc/tbhub/agent.yaml
            systemctl enable --now tbhub-agent
        """)
        wait_for(lambda: has_agent(machine.api))
        yield machine
    finally:
        print(machine.shell("journalctl --no-pager --lines=100 --unit='tbhub-*'"))


def test_the_units_run_boards_and_jobs_through_a_restart_and_a_reload(booted):
    api = booted.api
    board = api.launch("/srv/ml").running()
    assert board.scalars("run") == [3, 2, 1]
    script = "touch /tmp/tensorboard/made; id -u; until [ -e /srv/ml/go ]; do sleep 0.1; done"
    job = shell(api, script).prints("65534")

    booted.shell("systemctl restart tbhub-master tbhub-agent")
    wait_for(lambda: is_ready(api.url, api.ca) and has_agent(api))
    assert board.scalars("run") == [3, 2, 1]
    assert len(board.allocations()) == 1
    booted.shell("touch /srv/ml/go")
    job.succeeded()
    assert booted.shell("find /srv/ml/out -name made")

    services = "systemctl show --property=MainPID,ActiveState tbhub-master tbhub-agent"
    before = booted.shell(services)
    booted.shell("sed -i 's/^tensorboard_timeout:.*/tensorboard_timeout: 1s/' /etc/tbhub/master.yaml")
    booted.shell("systemctl reload tbhub-master tbhub-agent")
    assert api.launch("/srv/ml/run").ended() == "idle"
    assert booted.shell(services) == before


def test_the_units_read_their_environment_files(booted):
    booted.shell("""
        cd /etc/tbhub && umask 077 && systemctl stop tbhub-agent tbhub-master
        sed -i '/^  password: secret/d' master.yaml && echo TBHUB_DB_PASSWORD=secret >master.env
        sed -i '/agent_token/d' agent.yaml
        echo "TBHUB_SECURITY_AGENT_TOKEN=$(cat /var/lib/tbhub/master/agent-token)" >agent.env
        systemctl start tbhub-master tbhub-agent
    """)
    wait_for(lambda: is_ready(booted.api.url, booted.api.ca) and has_agent(booted.api))
    assert booted.api.launch("/srv/ml").scalars("run") == [3, 2, 1]


def test_the_agents_unit_lets_it_use_nft(booted):
    booted.shell("""
        mkdir /etc/systemd/system/tbhub-agent.service.d && cd "$_"
        printf '[Service]\\nExecStartPre=/usr/sbin/nft add table inet probe\\n' >probe.conf
        systemctl daemon-reload && systemctl restart tbhub-agent
    """)
    assert booted.shell("nft list tables") == "table inet probe"


def test_the_images_run_as_any_user_under_a_read_only_root(images, start, cluster, folder):
    master, agent = packages.hub_images()
    configs = folder / "configs"
    configs.mkdir()
    port = free_port()
    (configs / "master.yaml").write_text(
        yaml.safe_dump({"port": port, "listen_address": "127.0.0.1", "db": cluster.config["db"]})
    )
    # It starts no board, so any program will do for Python.
    idle = {"container_runtime": "process", "python": "/bin/false", "warm_pool": 0}
    link = {"master_host": f"127.0.0.1:{cluster.port}", "security": {"agent_token": AGENT_TOKEN}}
    (configs / "agent.yaml").write_text(yaml.safe_dump({**idle, **link}))
    options = [
        "--read-only",
        "--user=12345",
        "--cap-drop=ALL",
        "--network=host",
        f"--volume={configs}:/etc/tbhub",
    ]

    start(master, *options, command=())
    wait_for(lambda: is_ready(f"http://127.0.0.1:{port}"))
    running = start(agent, *options, command=())
    wait_for(lambda: has_agent(cluster.api))
    version = re.match(r"rclone v(\d+)\.(\d+)", running.shell("rclone version"))
    assert (int(version[1]), int(version[2])) >= (1, 70)
    assert running.succeeds("nft --version")
    docker.run("stop", running.id)
    assert docker.inspect(running.id)["State"]["ExitCode"] == 0


@pytest.fixture
def compose(images, folder):
    """Runs Compose on a copy of its folder, under a name of its own."""
    project = shutil.copytree(
        ROOT / "deploy/compose", folder / "compose", ignore=shutil.ignore_patterns(".env")
    )
    with (project / "config/master.yaml").open("a") as config:
        config.write(f"task_container_defaults: {{image: '{docker.IMAGE}'}}\n")
    program = ["docker", "compose"] if docker.succeeds("compose", "version") else ["docker-compose"]
    command = [*program, "--project-name", f"tbhub-test-{uuid.uuid4().hex[:8]}"]

    def run(*arguments):
        return subprocess.run([*command, *arguments], cwd=project, capture_output=True, text=True)

    return run


def test_compose_has_no_default_passwords(compose):
    result = compose("config")
    assert result.returncode != 0
    assert "set it in .env" in result.stderr


def test_compose_brings_up_a_cluster_whose_boards_outlast_it(compose, folder, logs):
    packages.hub_images()
    [secrets] = re.findall(r"^\(umask .*", (ROOT / "docs/operator/install.md").read_text(), re.M)
    subprocess.run(secrets, shell=True, check=True, cwd=folder / "compose")
    address = f"127.0.0.1:{free_port()}"
    variables = {
        "TBHUB_LOGS": logs,
        "TBHUB_ADDRESS": address,
        "TBHUB_STATE_HOME": folder / "state",
        "TBHUB_IMAGE_PREFIX": packages.HUB_PREFIX,
        "POSTGRES_IMAGE": packages.postgres_image(),
        "DOCKER_SOCKET": docker.socket_path(),
    }
    with (folder / "compose/.env").open("a") as file:
        file.writelines(f"{name}={value}\n" for name, value in variables.items())
    password = re.search("TBHUB_ADMIN_PASSWORD=(.+)", (folder / "compose/.env").read_text())[1]
    anybody = Api(f"http://{address}")

    def bring_up():
        result = compose("up", "--detach")
        assert result.returncode == 0, result.stderr
        wait_for(lambda: is_ready(anybody.url))
        api = anybody.log_in("admin", password)
        wait_for(lambda: has_agent(api))
        return api

    with contextlib.ExitStack() as cleanup:
        # Last of all, when no agent can start more.
        boards = cleanup.enter_context(contextlib.ExitStack())
        cleanup.callback(compose, "down", "--volumes")
        cleanup.callback(lambda: print(compose("logs").stdout[-6000:]))
        api = bring_up()
        boards.callback(remove_containers, folder, api.get("/master")["clusterId"])
        board = api.launch("/logs").running()
        assert board.scalars("run") == [3, 2, 1]

        assert compose("down").returncode == 0
        bring_up()
        assert board.scalars("run") == [3, 2, 1]
        assert len(board.allocations()) == 1

        with contextlib.closing(Network()) as network:
            wider = f"{network.outside.address}:{free_port()}"
            with (folder / "compose/.env").open("a") as file:
                file.write(f"TBHUB_ADDRESS={wider}\n")
            assert compose("up", "--detach").returncode == 0
            wait_for(lambda: is_ready(f"http://{wider}"))
            assert Api(f"http://{wider}").raw("GET", "/info").status_code == 426


@pytest.mark.timeout(3600)
def test_quickstart_in_a_fresh_clone_shows_a_board(folder):
    subprocess.run(["git", "clone", "--quiet", ROOT.as_uri(), folder / "clone"], check=True)
    # With this user's home, it shares the compiler's cache.
    environment = {
        name: value for name, value in os.environ.items() if not re.match("TBHUB_|.*DISPLAY", name)
    }
    environment.update(XDG_STATE_HOME=str(folder / "state"))
    options = {"cwd": folder / "clone", "env": environment, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["deploy/quickstart"], start_new_session=True, **options) as quickstart:
        try:
            link = next((line.strip() for line in quickstart.stdout if "http://" in line), None)
            assert link, "it ended without a link"
            login = json.loads((folder / "state/tbhub/dev/dev.json").read_text())
            assert link.startswith(login["url"])
            assert len(only_board(Api(login["url"], login["token"])).scalars("lr=0.01")) == 1000
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(quickstart.pid, signal.SIGTERM)
            quickstart.communicate(timeout=60)
    assert quickstart.returncode == 0
