"""Machines of our own: network namespaces on one switch, which can be cut off from each other."""

import collections
import os
import shutil
import subprocess
import uuid

from harness.system import claim

# `wrapper` runs a command on the node.
Node = collections.namedtuple("Node", "address wrapper namespace")
LOOPBACK = Node("127.0.0.1", (), None)
NOBODY = "02:00:00:00:00:01"


def available():
    return os.geteuid() == 0 and shutil.which("ip") is not None


def ip(namespace, *arguments):
    subprocess.run(["ip", *(["-netns", namespace] if namespace else []), *arguments], check=True)


class Network:
    def __init__(self, prefix=None):
        self.name = "tb" + uuid.uuid4().hex[:8]
        # A range that is set aside for tests.
        self.prefix = prefix or f"198.18.{claim('subnet', range(256))}"
        self.nodes = []
        self.cuts = set()
        # In a namespace of its own, the switch is out of reach of Docker's firewall rules.
        ip(None, "netns", "add", self.name)
        ip(self.name, "link", "add", "switch", "up", "type", "bridge")
        self.outside = self.plug_in(None)

    def plug_in(self, namespace):
        port = f"port{len(self.nodes)}"
        address = f"{self.prefix}.{len(self.nodes) + 1}"
        ip(namespace, "link", "add", self.name, "type", "veth", "peer", port, "netns", self.name)
        ip(self.name, "link", "set", port, "master", "switch", "up")
        ip(namespace, "address", "add", f"{address}/24", "dev", self.name)
        ip(namespace, "link", "set", self.name, "up")
        self.nodes.append(
            Node(address, ("nsenter", f"--net=/run/netns/{namespace}") if namespace else (), namespace)
        )
        return self.nodes[-1]

    def add_node(self):
        namespace = f"{self.name}-{len(self.nodes)}"
        ip(None, "netns", "add", namespace)
        ip(namespace, "link", "set", "lo", "up")
        return self.plug_in(namespace)

    def cut(self, node, others):
        """Drops packets silently, by making each side send them to a machine that does not exist."""
        for other in others:
            for here, there in [(node, other), (other, node)] if other != node else []:
                ip(here.namespace, "neigh", "replace", there.address, "lladdr", NOBODY, "dev", self.name)
                self.cuts.add((here, there))

    def heal(self):
        while self.cuts:
            here, there = self.cuts.pop()
            ip(here.namespace, "neigh", "delete", there.address, "dev", self.name)

    def close(self):
        ip(None, "link", "delete", self.name)
        for namespace in [self.name, *(node.namespace for node in self.nodes[1:])]:
            ip(None, "netns", "delete", namespace)
