"""Two masters, PostgreSQL and three agents, each on a node of its own, and ways to break them."""

import collections
import contextlib
import functools
import signal
import subprocess

import psutil

from harness.cluster import Cluster
from harness.network import Network
from harness.postgres import Postgres
from harness.system import STAND_IN_BOARD, is_listening, wait_for

AGENT_CPUS = 4
# `begin` returns what makes the fault last for a `with` block. No two faults at once have the same `victim`.
Fault = collections.namedtuple("Fault", "victim begin")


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
    try:
        yield
    finally:
        service.process.send_signal(signal.SIGCONT)


class Site:
    def __init__(self, folder, stack, **config):
        folder.chmod(0o755)
        self.cuts = []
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
            self.cluster.add_agent(
                name,
                wrapper=node.wrapper,
                python=str(STAND_IN_BOARD),
                shared_roots=[str(self.cluster.logs)],
                jobs={"cpus": AGENT_CPUS},
            ).node = node

    def postgres_signal(self, number):
        if self.postgres.process.poll() is None:
            self.postgres.signal_all(number)

    def faults(self, choose):
        """All faults by name, for the present leader and an agent that `choose` picks."""
        leader, standby = sorted(self.cluster.masters, key=lambda master: master.role() != "leader")
        name = choose(list(self.disks))
        agent = self.cluster.agents[name]
        inside = self.network.nodes[1:]
        faults = {
            "leader SIGTERM": Fault("leader", lambda: ended(leader, signal.SIGTERM)),
            "leader cut from the database": self.cut(leader.node, [self.postgres.node]),
            "masters cut from each other": self.cut(leader.node, [standby.node]),
            "agent cut from the leader": self.cut(agent.node, [leader.node]),
            "agent disk full": Fault("agent's disk", lambda: filled(self.disks[name])),
            "database SIGKILL": Fault("database", self.database_killed),
            "database SIGSTOP": Fault("database", self.database_frozen),
            "database cut off": self.cut(self.postgres.node, inside),
            "database disk full": Fault("database", self.database_full),
        }
        for role, service in {"leader": leader, "standby": standby, "agent": agent}.items():
            faults[f"{role} SIGKILL"] = Fault(role, functools.partial(ended, service, signal.SIGKILL))
            faults[f"{role} SIGSTOP"] = Fault(role, functools.partial(frozen, service))
            faults[f"{role} cut off"] = self.cut(service.node, inside)
        return faults

    def cut(self, node, others):
        @contextlib.contextmanager
        def partition():
            self.cuts.append((node, others))
            self.network.cut(node, others)
            try:
                yield
            finally:
                self.cuts.pop()
                self.network.heal()
                for lasting in self.cuts:
                    self.network.cut(*lasting)

        return Fault((node, *others), partition)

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
        try:
            yield
        finally:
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
        for master in self.cluster.masters:
            # A master exits if it finds no database as it starts. Its service manager would start it again.
            if (
                master.process.poll() == 1
                and "\ntbhub: the database is not available" in master.log()[-1000:]
            ):
                master.start()
        for service in [*self.cluster.masters, *self.cluster.agents.values()]:
            service.alive()
        if not all(is_listening(master.port, master.node.address) for master in self.cluster.masters):
            return False
        roles = {master.role() for master in self.cluster.masters}
        return roles == {"leader", "follower"} and all(map(self.cluster.is_connected, self.disks))
