"""What the tests of boards as pods share."""

import uuid
from pathlib import PurePosixPath

from harness.runs import events, write_run
from harness.system import wait_for

MOUNT = PurePosixPath("/srv/ml")
VOLUMES = [{"claim": "ml-logs", "path": str(MOUNT)}]
TOLERATION = {"key": "dedicated", "operator": "Equal", "value": "boards", "effect": "NoSchedule"}
TEMPLATE = {
    "metadata": {"labels": {"team": "vision"}, "annotations": {"example.org/note": "kept"}},
    "spec": {"nodeSelector": {"boards": "welcome"}, "tolerations": [TOLERATION]},
}


class Logs:
    """A new folder on the claim, with one run: `here` for the test, and `path` for pods."""

    def __init__(self, kubernetes):
        name = uuid.uuid4().hex[:8]
        self.here = kubernetes.folder / "volumes/ml-logs" / name
        self.path = MOUNT / name
        write_run(self.here / "run")

    def append(self, value):
        [file] = (self.here / "run").iterdir()
        with file.open("ab") as end:
            end.write(events([value], first=3))


def soon(condition):
    """Waits long enough for a kubelet, without keeping the API server busy."""
    return wait_for(condition, timeout=90, interval=0.25)


def shows(board, *more):
    soon(lambda: board.scalars("run") == [3, 2, 1, *more])


def uids(pods):
    return {pod["metadata"]["uid"] for pod in pods}
