"""Determined's own client, pointed at a cluster."""

import contextlib
import json
import shutil
import subprocess
import uuid
from pathlib import Path

from harness.cluster import PASSWORD
from harness.system import ROOT, clean_environment

PROGRAMS = ROOT / "build/det-venv/bin"


class Determined:
    def __init__(self, cluster, **variables):
        self.cluster = cluster
        self.opened = cluster.folder / "opened"
        browser = cluster.folder / "browser"
        browser.write_text(f'#!/bin/sh\necho "$1" >"{self.opened}"\n')
        browser.chmod(0o755)
        self.environment = clean_environment(
            cluster.folder, DET_MASTER=cluster.url, BROWSER=browser, **variables
        )

    def attempt(self, *arguments, answers=""):
        # A session of its own has no terminal, so passwords are read from standard input.
        return subprocess.run(
            [PROGRAMS / "det", *map(str, arguments)],
            env=self.environment,
            input=answers,
            capture_output=True,
            text=True,
            timeout=90,
            start_new_session=True,
        )

    def __call__(self, *arguments, answers=""):
        result = self.attempt(*arguments, answers=answers)
        assert result.returncode == 0, result.stdout + result.stderr
        assert "Traceback" not in result.stderr and "version" not in result.stderr, result.stderr
        return result.stdout

    def log_in(self, name="admin", password=PASSWORD):
        self("user", "login", name, answers=password + "\n")
        return self

    def train(self, **plan):
        """Runs scripts/detached.py, and returns its experiment's and trial's IDs."""
        # The SDK stages event files under this ID, and would upload those of earlier runs too.
        allocation = str(uuid.uuid4())
        with contextlib.ExitStack() as steps:
            steps.callback(shutil.rmtree, f"/tmp/tensorboard-{allocation}-0", ignore_errors=True)
            result = subprocess.run(
                [PROGRAMS / "python", Path(__file__).parent / "scripts/detached.py", json.dumps(plan)],
                env={**self.environment, "DET_ALLOCATION_ID": allocation},
                capture_output=True,
                text=True,
                timeout=90,
            )
        assert result.returncode == 0, result.stdout + result.stderr
        return json.loads(result.stdout.splitlines()[-1])
