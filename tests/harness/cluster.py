import contextlib
import glob
import json
import os
import re
import signal
import subprocess

import psutil
import yaml

from harness import docker
from harness.api import Api
from harness.network import LOOPBACK
from harness.system import BINARY, BOARD_PYTHON, RCLONE, clean_environment, free_port, is_listening, wait_for

PASSWORD = "admin-secret"
ORDINARY_UID = 61010
AGENT_TOKEN = "agent-secret-0123456789"
# An agent replaces an unprivileged child that has crashed, and logs what it printed within one line.
CRASH = re.compile(
    r"(SUMMARY|ERROR): \w+Sanitizer|: runtime error: |an unprivileged \S+ was killed by signal (6|7|11)\b"
)


def merged(base, extra):
    result = dict(base)
    for key, value in extra.items():
        result[key] = merged(base[key], value) if isinstance(value, dict) and key in base else value
    return result


class Service:
    """A tbhub program that can be killed and started again."""

    def __init__(self, folder, name, command, **options):
        self.log_file = folder / f"{name}.log"
        self.command = command
        self.options = {"env": clean_environment(folder), **options}
        self.start()

    def start(self):
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **self.options)

    def log(self):
        return self.log_file.read_text()

    def alive(self):
        assert self.process.poll() is None, self.log()
        return True

    def require_no_crash(self):
        """Other masters and agents make up for a crash, so a test could pass without noticing one."""
        assert self.process.poll() not in (-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS), self.log()
        assert not CRASH.search(self.log()), self.log()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.require_no_crash()

    def stop(self, how=signal.SIGTERM):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGCONT)
            self.process.send_signal(how)
            assert self.process.wait(30) == 0, self.log()
        self.require_no_crash()

    def failure(self):
        """Waits for the program to exit with an error, and returns its log."""
        assert self.process.wait(30) == 1, self.log()
        return self.log()


def children_of(service, is_wanted):
    """Indexers come and go, so a child may have ended by the time that it is looked at."""
    found = []
    for child in psutil.Process(service.process.pid).children():
        with contextlib.suppress(psutil.NoSuchProcess):
            found += [child] if is_wanted(child) else []
    return found


def index_children_of(agent, role):
    """Returns an agent's indexers or data servers."""
    return children_of(agent, lambda child: child.cmdline() == ["tbhub", role])


def rclones_of(agent):
    return children_of(agent, lambda child: child.name() == "rclone")


class Master(Service):
    def __init__(self, cluster, name, node, config):
        self.node = node
        self.port = config["port"]
        self.url = f"https://localhost:{self.port}" if cluster.ca else f"http://{node.address}:{self.port}"
        self.api = Api(self.url, ca=cluster.ca)
        file = cluster.write_config(name, config)
        environment = clean_environment(cluster.folder, **cluster.variables)
        super().__init__(
            cluster.folder, name, [*node.wrapper, BINARY, "master", "--config", file], env=environment
        )

    def wait(self):
        wait_for(lambda: self.alive() and is_listening(self.port, self.node.address), interval=0.02)

    def role(self):
        """Returns the master's role, or None while the master is not ready."""
        return self.api.raw("GET", "/readyz").json().get("role")


def launchers_under(folder):
    """Returns the boards of the process and sandbox runtimes, by allocation ID."""
    found = {}
    for process in psutil.process_iter(["cmdline"]):
        command = process.info["cmdline"] or []
        trees = [word for word in command if word.startswith(f"{folder}/") and word.endswith("/logs")]
        if trees and len(command) >= 4 and command[-3].endswith("/launcher.py"):
            with contextlib.suppress(ProcessLookupError):
                if os.getsid(process.pid) == process.pid:
                    found[trees[0].split("/")[-2]] = process
    return found


def keepers_under(folder):
    """Returns the keepers of the process runtime's ranks, by allocation ID."""
    commands = {process: process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"])}
    return {
        command[-1].split("/")[-1]: process
        for process, command in commands.items()
        if len(command) > 2 and command[-2].endswith("/keeper.py") and command[-1].startswith(f"{folder}/")
    }


def all_containers(folder, cluster_id):
    """Returns the ID of each process or container, running or left over, by tbhub's name for it."""
    processes = {
        name: process.pid for name, process in {**launchers_under(folder), **keepers_under(folder)}.items()
    }
    return {**processes, **docker.containers(cluster_id)}


def containers_of(folder, cluster_id):
    """Returns process and container IDs by allocation ID, without warm containers that have no board."""
    found = all_containers(folder, cluster_id)
    for name in list(found):
        # `tbhub dev` keeps the agent's state at the second path.
        for state in ("*", "*/agent"):
            for record in glob.glob(f"{folder}/{state}/allocations/{name}/allocation.json"):
                with contextlib.suppress(FileNotFoundError), open(record) as file:
                    found[json.load(file)["spec"]["id"]] = found[name]
    return {name: container for name, container in found.items() if not name.startswith("warm-")}


def remove_containers(folder, cluster_id):
    for process in launchers_under(folder).values():
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    for process in keepers_under(folder).values():
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGUSR1)
            wait_for(lambda process=process: process.status() == psutil.STATUS_ZOMBIE)
    for container in docker.containers(cluster_id).values():
        subprocess.run(["docker", "rm", "--force", container], capture_output=True)
    for network in docker.networks(cluster_id):
        subprocess.run(["docker", "network", "rm", network], capture_output=True)
        subprocess.run(["sh", "-c", '/usr/sbin/nft delete table inet "$0"', network], capture_output=True)


class Cluster:
    """A master on a database of its own, and the agents that a test adds."""

    def __init__(
        self, postgres, folder, password=PASSWORD, ca=None, port=None, node=LOOPBACK, variables=None, **config
    ):
        self.folder = folder
        self.variables = variables or {}
        # A root agent reads as another user.
        folder.chmod(0o755)
        self.ca = ca
        self.logs = folder / "logs"
        self.logs.mkdir(exist_ok=True)
        self.port = port or free_port()
        usual = {
            "port": self.port,
            "listen_address": node.address,
            "db": postgres.new_database(),
            "state_dir": "master",
            "log": {"level": "debug"},
            "security": {
                "agent_token": AGENT_TOKEN,
                "initial_user_password": password,
                "allowed_paths": [str(self.logs)],
            },
            "task_container_defaults": {"image": docker.IMAGE},
        }
        if node != LOOPBACK:
            usual["security"]["allow_plain_http"] = True
        self.config = merged(usual, config)
        self.agents = {}
        self.master = Master(self, "master", node, self.config)
        self.masters = [self.master]
        self.url = self.master.url
        self.wait_for_master()
        self.id = Api(self.url, ca=ca).get("/master")["clusterId"]
        self.api = self.master.api = self.master.api.log_in(
            "admin", password or (folder / "master/admin-password").read_text().strip()
        )

    def write_config(self, name, config):
        path = self.folder / f"{name}.yaml"
        path.write_text(yaml.safe_dump(config))
        return path

    def open_folder(self):
        """Returns a folder in which a board may write."""
        folder = self.folder / "open"
        folder.mkdir(exist_ok=True)
        folder.chmod(0o1777)
        return folder

    def wait_for_master(self):
        self.master.wait()

    def add_master(self, node=LOOPBACK, **changes):
        """Adds a master. Only the agents that start later know of it."""
        config = merged(self.config, {"port": free_port(), "listen_address": node.address, **changes})
        master = Master(self, f"master{len(self.masters) + 1}", node, config)
        master.api = Api(master.url, self.api.token, self.ca)
        self.masters.append(master)
        master.wait()
        return master

    def start_master(self, **changes):
        self.config = merged(self.config, changes)
        self.write_config("master", self.config)
        self.master.start()
        self.wait_for_master()

    def start_agent(
        self,
        name,
        runtime="process",
        wrapper=(),
        binary=BINARY,
        user=None,
        variables=None,
        as_root=False,
        inner_wrapper=(),
        **config,
    ):
        """A sandbox agent is for clusters that give no root, so it runs as an ordinary user unless told."""
        python = BOARD_PYTHON
        if runtime == "sandbox" and not as_root and os.geteuid() == 0:
            demotion, binary, python = self.lend_programs(name, binary)
            wrapper = [*wrapper, *demotion]
        usual = {
            "master_host": [f"{master.node.address}:{master.port}" for master in self.masters],
            "agent_id": name,
            "state_dir": f"state-{name}",
            "container_runtime": runtime,
            "python": str(python),
            "warm_pool": 0,
            "log": {"level": "debug"},
            "security": {"agent_token": AGENT_TOKEN},
        }
        command = [
            *wrapper,
            *inner_wrapper,
            binary,
            "agent",
            "--config",
            self.write_config(name, merged(usual, config)),
        ]
        environment = clean_environment(self.folder, **(variables or {}))
        self.agents[name] = Service(self.folder, name, command, user=user, env=environment)
        return self.agents[name]

    def lend_programs(self, name, binary):
        """Returns a wrapper that becomes an ordinary user, and that user's paths of tbhub and Python.

        The checkout may lie in a closed folder, so the wrapper mounts the programs in the test's folder.
        """
        state, programs = self.folder / f"state-{name}", self.folder / "programs"
        state.mkdir(exist_ok=True)
        os.chown(state, ORDINARY_UID, ORDINARY_UID)
        folders = {"release": binary.parent, "venv": BOARD_PYTHON.parents[1]}
        if RCLONE:
            folders["rclone/bin"] = os.path.dirname(RCLONE)
        wrapper = ["unshare", "--mount"]
        for inside, source in folders.items():
            (programs / inside).mkdir(parents=True, exist_ok=True)
            wrapper += ["sh", "-c", 'mount --bind "$0" "$1" && shift && exec "$@"', source, programs / inside]
        wrapper += ["setpriv", f"--reuid={ORDINARY_UID}", f"--regid={ORDINARY_UID}", "--clear-groups"]
        return wrapper, programs / "release" / binary.name, programs / "venv/bin/python"

    def add_agent(self, name="a", runtime="process", **options):
        agent = self.start_agent(name, runtime, **options)
        wait_for(lambda: agent.alive() and self.is_connected(name))
        return agent

    def stop_agent(self, name="a", kill=False):
        """Stops an agent, and returns once the master has seen it go."""
        agent = self.agents[name]
        (agent.kill if kill else agent.stop)()
        wait_for(lambda: not self.is_connected(name))

    def is_connected(self, name):
        return any(agent["id"] == name and agent["connected"] for agent in self.api.get("/agents")["agents"])

    def containers(self):
        return containers_of(self.folder, self.id)

    def warm_containers(self):
        """Returns the containers that wait for a board."""
        taken = self.containers().values()
        return {
            name: found for name, found in all_containers(self.folder, self.id).items() if found not in taken
        }

    def allocation_folders(self):
        return [path.name for path in self.folder.glob("state-*/allocations/*")]

    def cli(self, *arguments, environment=None, **options):
        variables = (
            {"TBHUB_MASTER": self.url, "TBHUB_TOKEN": self.api.token} if environment is None else environment
        )
        return run_cli(self.folder, *arguments, environment=variables, **options)

    @contextlib.contextmanager
    def start_cli(self, *arguments):
        variables = clean_environment(self.folder, TBHUB_MASTER=self.url, TBHUB_TOKEN=self.api.token)
        with subprocess.Popen(
            [BINARY, *arguments], env=variables, stdout=subprocess.PIPE, text=True
        ) as command:
            try:
                yield command
            finally:
                command.kill()

    def close(self):
        with contextlib.ExitStack() as steps:
            steps.callback(remove_containers, self.folder, self.id)
            for service in [*self.masters, *self.agents.values()]:
                steps.callback(service.stop)


def run_cli(home, *arguments, environment=None, **options):
    variables = clean_environment(home, **(environment or {}))
    return subprocess.run(
        [BINARY, *map(str, arguments)], env=variables, capture_output=True, text=True, timeout=90, **options
    )
