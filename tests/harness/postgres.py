import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import psutil

from harness.network import LOOPBACK
from harness.system import free_port, wait_for

PASSWORD = "database-secret"


class Postgres:
    """A server that asks for a password, on loopback unless it is given a node of a network."""

    def __init__(self, durable=False, node=LOOPBACK, parent=None, tls=None):
        self.node = node
        # Syncing the files of a hundred test databases would take most of a minute at each stop, and
        # autovacuum would start a process for each of them every minute.
        self.settings = [] if durable else ["-c", "fsync=off", "-c", "autovacuum=off"]
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
        self.folder = Path(tempfile.mkdtemp(prefix="tbhub-postgres-", dir=parent))
        self.port = free_port()
        self.as_user = {"user": "postgres", "cwd": "/"} if os.geteuid() == 0 else {}
        (self.folder / "password").write_text(PASSWORD)
        if self.as_user:
            shutil.chown(self.folder, "postgres")
        options = [
            "--username=tbhub",
            "--auth=scram-sha-256",
            f"--pwfile={self.folder}/password",
            "--no-sync",
        ]
        command = [self.programs / "initdb", self.folder / "data", "--encoding=UTF8", "--locale=C", *options]
        subprocess.run(command, check=True, capture_output=True, **self.as_user)
        with (self.folder / "data/pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet scram-sha-256\n")
        if tls:
            self.settings += ["-c", "ssl=on"]
            for given, name in ((tls["cert"], "server.crt"), (tls["key"], "server.key")):
                copy = Path(shutil.copy(given, self.folder / "data" / name))
                copy.chmod(0o600)
                os.chown(copy, self.folder.stat().st_uid, -1)
        self.start()

    def start(self):
        command = [self.programs / "postgres", "-D", self.folder / "data", "-p", str(self.port), "-k", ""]
        as_user = {} if self.node.wrapper else self.as_user
        wrapper = self.node.wrapper and [
            *self.node.wrapper,
            "setpriv",
            "--reuid=postgres",
            "--regid=postgres",
            "--clear-groups",
        ]
        self.process = subprocess.Popen(
            [*wrapper, *command, "-h", self.node.address, *self.settings],
            stderr=subprocess.DEVNULL,
            **as_user,
        )
        wait_for(self.is_ready)

    def is_ready(self):
        command = [self.programs / "pg_isready", "-q", "-h", self.node.address, "-p", str(self.port)]
        return subprocess.run(command).returncode == 0

    def signal_all(self, number):
        """Signals all of the server's processes, and returns them."""
        server = psutil.Process(self.process.pid)
        server.suspend()  # A suspended server starts no more processes.
        processes = [*server.children(), server]
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        return processes

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(30)

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def run(self, program, database, *arguments):
        command = [
            self.programs / program,
            "-h",
            self.node.address,
            "-p",
            str(self.port),
            "-U",
            "tbhub",
            "-d",
            database,
        ]
        result = subprocess.run(
            [*command, *arguments], env={"PGPASSWORD": PASSWORD}, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def sql(self, database, statement):
        return self.run("psql", database, "-Atc", statement)

    @contextlib.contextmanager
    def locked(self, database, statement):
        """Holds the locks of a statement, as a slow transaction would."""
        command = [self.programs / "psql", "-h", self.node.address, "-p", str(self.port), "-U", "tbhub"]
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": {"PGPASSWORD": PASSWORD}}
        with subprocess.Popen([*command, "-qAt", database], text=True, **options) as session:
            print(f"BEGIN; {statement}; SELECT 'held';", file=session.stdin, flush=True)
            assert "held\n" in session.stdout
            yield

    def new_database(self):
        """Returns a master's `db` section."""
        name = "test_" + uuid.uuid4().hex
        self.sql("postgres", f"CREATE DATABASE {name}")
        return {
            "host": self.node.address,
            "port": self.port,
            "name": name,
            "user": "tbhub",
            "password": PASSWORD,
            **({} if self.node == LOOPBACK else {"ssl_mode": "disable"}),
        }
