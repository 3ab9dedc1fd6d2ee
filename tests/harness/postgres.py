import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

from harness.system import free_port, wait_for

PASSWORD = "database-secret"


class Postgres:
    """A server on loopback that asks for a password."""

    def __init__(self, durable=False):
        # Syncing the files of a hundred test databases would take most of a minute at each stop.
        self.settings = [] if durable else ["-c", "fsync=off"]
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
        self.folder = Path(tempfile.mkdtemp(prefix="tbhub-postgres-"))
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
        self.start()

    def start(self):
        command = [self.programs / "postgres", "-D", self.folder / "data", "-p", str(self.port), "-k", ""]
        self.process = subprocess.Popen(
            [*command, "-h", "127.0.0.1", *self.settings], stderr=subprocess.DEVNULL, **self.as_user
        )
        ready = [self.programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self.port)]
        wait_for(lambda: subprocess.run(ready).returncode == 0)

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
            "127.0.0.1",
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

    def new_database(self):
        """Returns a master's `db` section."""
        name = "test_" + uuid.uuid4().hex
        self.sql("postgres", f"CREATE DATABASE {name}")
        return {"host": "127.0.0.1", "port": self.port, "name": name, "user": "tbhub", "password": PASSWORD}
