"""tbhub as its Helm chart installs it."""

import base64
import contextlib
import json

import requests

from harness import docker
from harness.api import Api
from harness.cluster import merged
from harness.kubernetes import is_ready
from harness.system import ROOT, wait_for

CHART = ROOT / "deploy/helm/tbhub"


class Release:
    """A Helm release named tbhub, in a namespace that exists."""

    def __init__(self, kubernetes, namespace, hub_images, ca=None, **values):
        self.kubernetes = kubernetes
        self.namespace = namespace
        self.ca = ca
        master, agent = hub_images
        # The node is small, and its cores are not what is tested.
        modest = {"resources": {"requests": {"cpu": "10m"}}}
        usual = {
            "master": {"image": master, "config": {"log": {"level": "debug"}}, **modest},
            "agent": {"image": agent, "config": {"log": {"level": "debug"}}, **modest},
            "boards": {"image": docker.IMAGE},
            "postgresql": modest,
        }
        self.values = merged(usual, values)
        self.board_namespace = self.values["boards"].get("namespace", namespace)

    def install(self):
        self.upgrade()
        [service] = self.items("services", "app.kubernetes.io/component=master")
        port = service["spec"]["ports"][0]
        if "nodePort" in port:
            place = f"{self.kubernetes.machine.address}:{port['nodePort']}"
        else:
            place = f"{service['spec']['clusterIP']}:{port['port']}"
        anonymous = Api(f"{port['name']}://{place}", ca=self.ca)

        def is_served():
            with contextlib.suppress(requests.RequestException):
                return anonymous.raw("GET", "/readyz", timeout=1).ok

        wait_for(is_served, interval=0.2)
        self.api = anonymous.log_in("admin", self.secrets()["admin-password"])
        self.wait_for_agent()

    def upgrade(self, **changes):
        self.values = merged(self.values, changes)
        options = ["--install", "--namespace", self.namespace, "--values", "-", "--wait", "--timeout", "150s"]
        self.kubernetes.run("helm", "upgrade", "tbhub", CHART, *options, input=json.dumps(self.values))

    def uninstall(self):
        self.kubernetes.run("helm", "uninstall", "tbhub", "--namespace", self.namespace)

    def wait_for_agent(self):
        def is_connected():
            return any(agent["connected"] for agent in self.api.get("/agents")["agents"])

        wait_for(lambda: any(map(is_ready, self.pods("agent"))) and is_connected(), timeout=90, interval=0.2)

    def kubectl(self, *arguments, **options):
        return self.kubernetes.kubectl("--namespace", self.namespace, *arguments, **options)

    def items(self, kind, selector=""):
        return self.kubernetes.items(self.namespace, kind, selector)

    def secrets(self):
        name = self.values.get("secrets", {}).get("existingSecret", "tbhub")
        [data] = [item["data"] for item in self.items("secrets") if item["metadata"]["name"] == name]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def pods(self, component):
        return self.items("pods", f"app.kubernetes.io/component={component}")

    def pod_of(self, board, number=1):
        """Returns the board's pod, or None."""
        pods = self.kubernetes.items(self.board_namespace, "pods", f"tbhub/allocation={board.id}.{number}")
        return pods[0] if pods else None

    def leftovers(self, board):
        """Returns the names of the board's pods and secrets."""
        kinds = {kind: self.kubernetes.items(self.board_namespace, kind) for kind in ("pods", "secrets")}
        names = [f"{kind}/{item['metadata']['name']}" for kind, items in kinds.items() for item in items]
        return [name for name in names if board.id in name]

    def report(self):
        """Returns the cluster's state, to explain a failure."""
        parts = [self.kubernetes.kubectl("get", "pods", "--all-namespaces", "--output", "wide")]
        parts.append(self.kubectl("get", "events", "--field-selector", "type=Warning")[-3000:])
        for namespace in {self.namespace, self.board_namespace}:
            for log in sorted(self.kubernetes.folder.glob(f"pod-logs/{namespace}_*/*/*.log")):
                with contextlib.suppress(FileNotFoundError):
                    parts.append(f"--- {log.parent.parent.name} {log.parent.name}\n{log.read_text()[-3000:]}")
        return "\n".join(parts)
