"""A real Kubernetes cluster of one node, on a network of its own that leads nowhere else."""

import contextlib
import json
import os
import secrets
import shutil
import subprocess

import requests
import yaml

from harness import docker, network
from harness.cluster import Service
from harness.kubernetes_node import CNI_PLUGINS, NAME, PAUSE_IMAGE, PROGRAMS, Node
from harness.provider import openssl
from harness.system import clean_environment, wait_for
from harness.tls import Authority

COREFILE = """
cluster.local {{
  kubernetes cluster.local {{
    kubeconfig {kubeconfig} test
  }}
}}
. {{
  template ANY ANY {{
    rcode NXDOMAIN
  }}
}}
"""


def available():
    installed = (PROGRAMS / "kubelet").exists() and CNI_PLUGINS.exists() and shutil.which("ctr")
    return bool(installed) and network.available() and docker.available()


def pause_image():
    """Returns the image whose container holds a pod's namespaces."""
    recipe = f'FROM {docker.BASE_IMAGE}\nENTRYPOINT ["sleep", "infinity"]'
    if not docker.succeeds("image", "inspect", PAUSE_IMAGE):
        docker.run("build", "--force-rm", "--tag", PAUSE_IMAGE, "-", input=recipe)
    return PAUSE_IMAGE


class Kubernetes:
    def __init__(self, folder, images):
        """The node has these of Docker's images, and can pull no other."""
        self.folder = folder
        self.kubeconfig = folder / "admin.kubeconfig"
        self.token = secrets.token_hex()
        with contextlib.ExitStack() as self.steps:
            self.make_network()
            self.make_credentials()
            self.start_control_plane()
            self.node = Node(folder, self.network.name, self.machine, self.kubeconfig, self.pod_range)
            self.steps.callback(self.node.close)
            self.node.load(pause_image(), *images)
            wait_for(self.has_node, timeout=90, interval=0.5)
            self.steps = self.steps.pop_all()

    def make_network(self):
        self.network = network.Network()
        self.steps.callback(self.network.close)
        self.machine = self.network.add_node()
        self.url = f"https://{self.machine.address}:6443"
        # The other half of the range that is set aside for tests.
        self.prefix = self.network.prefix.replace("198.18.", "198.19.")
        self.pod_range = f"{self.prefix}.128/25"
        self.service_range = f"{self.prefix}.0/25"
        network.ip(None, "route", "add", f"{self.prefix}.0/24", "via", self.machine.address)

    def make_credentials(self):
        self.authority = authority = Authority(self.folder)
        self.ca = authority.cert
        self.tls = authority.issue("apiserver", f"IP:{self.machine.address},IP:{self.prefix}.1")
        self.kubelet_client = authority.issue("kubelet-client", "DNS:kubelet-client")
        openssl("genrsa", "-out", self.folder / "accounts.key", "2048")
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        self.write_kubeconfig(self.kubeconfig, {"token": self.token})

    def write_kubeconfig(self, file, user, namespace="default", proxy_url=""):
        cluster = {"server": self.url, "certificate-authority": str(self.ca), "proxy-url": proxy_url}
        context = {"cluster": "test", "user": "test", "namespace": namespace}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
            "contexts": [{"name": "test", "context": context}],
            "current-context": "test",
        }
        file.write_text(yaml.safe_dump(config))
        file.chmod(0o600)
        return file

    def start(self, program, **flags):
        arguments = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
        service = Service(self.folder, program, [*self.machine.wrapper, PROGRAMS / program, *arguments])
        self.steps.callback(service.kill)
        return service

    def start_control_plane(self):
        key = self.folder / "accounts.key"
        self.start("etcd", data_dir=self.folder / "etcd", unsafe_no_fsync=True)
        self.apiserver = self.start(
            "kube-apiserver",
            etcd_servers="http://127.0.0.1:2379",
            advertise_address=self.machine.address,
            service_cluster_ip_range=self.service_range,
            tls_cert_file=self.tls["cert"],
            tls_private_key_file=self.tls["key"],
            token_auth_file=self.folder / "tokens.csv",
            client_ca_file=self.ca,
            authorization_mode="RBAC",
            enable_admission_plugins="OwnerReferencesPermissionEnforcement",
            service_account_issuer=self.url,
            service_account_key_file=key,
            service_account_signing_key_file=key,
            kubelet_client_certificate=self.kubelet_client["cert"],
            kubelet_client_key=self.kubelet_client["key"],
            kubelet_preferred_address_types="InternalIP",
        )
        self.wait_for_apiserver()
        self.kubectl(
            "create",
            "clusterrolebinding",
            "logs",
            "--clusterrole=system:kubelet-api-admin",
            "--user=kubelet-client",
        )
        alone = {"kubeconfig": self.kubeconfig, "leader_elect": False, "secure_port": 0}
        self.start("kube-controller-manager", root_ca_file=self.ca, **alone)
        self.start("kube-scheduler", **alone)
        (self.folder / "Corefile").write_text(COREFILE.format(kubeconfig=self.kubeconfig))
        self.start("coredns", conf=self.folder / "Corefile")

    def wait_for_apiserver(self):
        def answers():
            with contextlib.suppress(requests.ConnectionError):
                return self.request("GET", "/readyz").ok

        wait_for(lambda: self.apiserver.alive() and answers(), timeout=120, interval=0.2)

    def has_node(self):
        nodes = self.request("GET", "/api/v1/nodes").json()["items"]
        return self.node.init.alive() and any(
            is_ready(node) and not node["spec"].get("taints") for node in nodes
        )

    def request(self, method, path, token=None, **options):
        with requests.Session() as session:
            session.trust_env = False
            headers = {"Authorization": f"Bearer {token or self.token}"}
            return session.request(
                method, self.url + path, headers=headers, verify=str(self.ca), timeout=30, **options
            )

    def run(self, program, *arguments, **options):
        environment = clean_environment(self.folder, KUBECONFIG=self.kubeconfig)
        command = [PROGRAMS / program, *map(str, arguments)]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def kubectl(self, *arguments, **options):
        return self.run("kubectl", *arguments, **options)

    def items(self, namespace, kind, selector=""):
        response = self.request(
            "GET", f"/api/v1/namespaces/{namespace}/{kind}", params={"labelSelector": selector}
        )
        assert response.ok, response.text
        return response.json()["items"]

    def create(self, kind, name, namespace=None, labels=None, **fields):
        metadata = {"name": name, "namespace": namespace, "labels": labels}
        manifest = {"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields}
        self.kubectl("create", "--filename", "-", input=json.dumps(manifest))

    def add_namespace(self, name):
        self.create("Namespace", name, labels={"pod-security.kubernetes.io/enforce": "restricted"})

    def add_volume(self, name, path, owner=0):
        """Adds a volume. A claim gets it by asking for the storage class of the same name."""
        path.mkdir(parents=True, exist_ok=True)
        os.chown(path, owner, owner)
        spec = {
            "storageClassName": name,
            "capacity": {"storage": "100Gi"},
            "accessModes": ["ReadWriteOnce", "ReadOnlyMany"],
            "hostPath": {"path": str(path)},
        }
        self.create("PersistentVolume", name, spec=spec)

    def add_claim(self, namespace, name, access="ReadOnlyMany"):
        """Returns the claim's folder, which claims of that name in other namespaces share."""
        volume = f"{namespace}-{name}"
        path = self.folder / "volumes" / name
        self.add_volume(volume, path)
        size = {"requests": {"storage": "1Gi"}}
        spec = {"storageClassName": volume, "accessModes": [access], "resources": size}
        self.create("PersistentVolumeClaim", name, namespace, spec=spec)
        return path

    def label_node(self, label):
        self.kubectl("label", "--overwrite", "node", NAME, label)

    def close(self):
        self.steps.close()


def is_ready(item):
    """Returns whether a pod or a node is ready."""
    conditions = {
        condition["type"]: condition["status"] for condition in item["status"].get("conditions", [])
    }
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in item["metadata"]
