"""Two masters, PostgreSQL and three agents, each on a node of its own, and ways to break them."""

import contextlib
import signal
import subprocess

import psutil

from harness.cluster import Cluster
from harness.network import Network
from harness.postgres import Postgres
from harness.system import STAND_IN_BOARD, wait_for


@contextlib.contextmanager
def small_disk(path, size):
    path.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size},mode=755", "tmpfs", path], check=True)
    try:
        yield path
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)


@contextlib.contextmanager
def filled(disk):
    with contextlib.suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 20))
    yield
    (disk / "filler").unlink()


@contextlib.contextmanager
def ended(service, how):
    service.alive()
    service.process.send_signal(how)
    service.process.wait(30)
    yield
    service.start()


@contextlib.contextmanager
def frozen(service):
    service.process.send_signal(signal.SIGSTOP)
    yield
    service.process.send_signal(signal.SIGCONT)


class Site:
    def __init__(self, folder, stack, **config):
        folder.chmod(0o755)
        self.network = stack.enter_context(contextlib.closing(Network()))
        self.disks = {
            name: stack.enter_context(small_disk(folder / f"state-{name}", "16m")) for name in "abc"
        }
        self.database_disk = stack.enter_context(small_disk(folder / "database", "256m"))
        self.postgres = Postgres(node=self.network.add_node(), parent=self.database_disk)
        stack.callback(self.postgres.close)
        stack.callback(self.postgres_signal, signal.SIGCONT)
        self.cluster = Cluster(
            self.postgres, folder, node=self.network.add_node(), log={"level": "info"}, **config
        )
        stack.callback(self.cluster.close)
        self.cluster.add_master(self.network.add_node())
        for name in self.disks:
            node = self.network.add_node()
            self.cluster.add_agent(name, wrapper=node.wrapper, python=str(STAND_IN_BOARD)).node = node

    def postgres_signal(self, number):
        if self.postgres.process.poll() is None:
            self.postgres.signal_all(number)

    def faults(self, choose):
        """By name, what makes each fault last for a `with` block."""
        leader, follower = sorted(self.cluster.masters, key=lambda master: master.role() != "leader")
        name = choose(list(self.disks))
        agent = self.cluster.agents[name]
        inside = self.network.nodes[1:]
        faults = {
            "leader SIGTERM": lambda: ended(leader, signal.SIGTERM),
            "leader cut from the database": lambda: self.cut(leader.node, [self.postgres.node]),
            "masters cut from each other": lambda: self.cut(leader.node, [follower.node]),
            "agent cut from the leader": lambda: self.cut(agent.node, [leader.node]),
            "agent disk full": lambda: filled(self.disks[name]),
            "database SIGKILL": self.database_killed,
            "database SIGSTOP": self.database_frozen,
            "database cut off": lambda: self.cut(self.postgres.node, inside),
            "database disk full": self.database_full,
        }
        for role, service in {"leader": leader, "follower": follower, "agent": agent}.items():
            faults[f"{role} SIGKILL"] = lambda service=service: ended(service, signal.SIGKILL)
            faults[f"{role} SIGSTOP"] = lambda service=service: frozen(service)
            faults[f"{role} cut off"] = lambda service=service: self.cut(service.node, inside)
        return faults

    @contextlib.contextmanager
    def cut(self, node, others):
        self.network.cut(node, others)
        yield
        self.network.heal()

    @contextlib.contextmanager
    def database_killed(self):
        processes = self.postgres.signal_all(signal.SIGKILL)
        self.postgres.process.wait()
        psutil.wait_procs(processes, 10)
        yield
        self.postgres.start()

    @contextlib.contextmanager
    def database_frozen(self):
        self.postgres.signal_all(signal.SIGSTOP)
        yield
        self.postgres.signal_all(signal.SIGCONT)

    @contextlib.contextmanager
    def database_full(self):
        with filled(self.database_disk):
            # Its log has room set aside, which a quiet cluster would take hours to use up.
            with contextlib.suppress(AssertionError):
                for _ in range(16):
                    self.postgres.sql("postgres", "SELECT txid_current(), pg_switch_wal()")
            yield
        wait_for(lambda: self.postgres.process.poll() is not None or self.postgres.is_ready())
        if self.postgres.process.poll() is not None:
            self.postgres.start()

    def is_whole(self):
        for service in [*self.cluster.masters, *self.cluster.agents.values()]:
            service.alive()
        for master in self.cluster.masters:
            master.wait()
        roles = {master.role() for master in self.cluster.masters}
        return roles == {"leader", "follower"} and all(map(self.cluster.is_connected, self.disks))
