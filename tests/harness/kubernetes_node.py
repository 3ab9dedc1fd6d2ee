"""A real kubelet and containerd, in namespaces and cgroups of their own to leave the machine as it is."""

import json
import os
import subprocess
from pathlib import Path

import psutil

from harness.cluster import Service
from harness.system import ROOT, wait_for

PROGRAMS = ROOT / "build/kubernetes/bin"
CNI_PLUGINS = Path("/usr/lib/cni")
CGROUPS = Path("/sys/fs/cgroup")
NAME = "node"
PAUSE_IMAGE = "tbhub-test-pause:1"

# This script is the first process of its namespace, so that every pod and every mount ends with it.
INIT = """
set -eu
hostname {name}
for place in /run /var/lib/docker; do umount --recursive --lazy $place 2>/dev/null || true; done
for place in /run /var/lib /var/log; do mount -t tmpfs tmpfs $place; done
umount --recursive --lazy /sys
mount -t sysfs -o ro sysfs /sys
{mount_cgroups}

# The kubelet insists on these settings, which hold for the whole machine, so it is shown files instead.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  file=$(mktemp -p /run)
  echo "${{setting#*=}}" >"$file"
  mount --bind "$file" "/proc/sys/${{setting%=*}}"
done

containerd --config containerd.toml >containerd.log 2>&1 &
kube-proxy --config kube-proxy.json >kube-proxy.log 2>&1 &
until [ -S containerd.sock ]; do sleep 0.1; done
kubelet --config kubelet.json --kubeconfig {kubeconfig} --root-dir "$PWD/kubelet" --cert-dir "$PWD/pki" \
  --node-ip {address} >kubelet.log 2>&1 &
wait
"""

CONTAINERD = """
version = 2
root = "{folder}/containerd"
state = "/run/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[grpc]
address = "{folder}/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{pause}"
restrict_oom_score_adj = true
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "{plugins}"
conf_dir = "{folder}/cni"
"""


def own_cgroups():
    """Returns this process's folder in each cgroup v1 hierarchy, by the hierarchy's controllers."""
    lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    return {names: CGROUPS / names.removeprefix("name=") / path[1:] for _, names, path in lines if names}


class Node:
    def __init__(self, folder, name, machine, kubeconfig, pod_range):
        self.folder = folder
        hierarchies = own_cgroups()
        # In cgroup v2, a cgroup that has processes cannot pass its controllers on.
        self.cgroups = [parent / name for parent in hierarchies.values() or [CGROUPS]]
        self.write_configs(machine.address, kubeconfig, pod_range)
        for cgroup in self.cgroups:
            cgroup.mkdir()
            if hierarchies and (cgroup / "cpuset.cpus").exists():
                for file in ("cpuset.cpus", "cpuset.mems"):
                    (cgroup / file).write_text((cgroup.parent / file).read_text())
        init = INIT.format(
            name=NAME,
            mount_cgroups=mount_cgroups(hierarchies),
            kubeconfig=kubeconfig,
            address=machine.address,
        )
        join = "".join(f"echo $$ >{cgroup}/cgroup.procs && " for cgroup in self.cgroups)
        apart = ["unshare", "--pid", "--kill-child", "--mount-proc", "--cgroup", "--uts", "--ipc"]
        command = [*machine.wrapper, "sh", "-c", join + 'exec "$@"', "sh", *apart, "bash", "-c", init]
        path = f"{PROGRAMS}:/usr/sbin:/usr/bin:/sbin:/bin"
        self.init = Service(folder, NAME, command, cwd=folder, env={"PATH": path})

    def write_configs(self, address, kubeconfig, pod_range):
        folder = self.folder
        (folder / "cni").mkdir()
        (folder / "containerd.toml").write_text(
            CONTAINERD.format(folder=folder, pause=PAUSE_IMAGE, plugins=CNI_PLUGINS)
        )
        addresses = {"type": "host-local", "subnet": pod_range, "routes": [{"dst": "0.0.0.0/0"}]}
        files = {
            "cni/pods.conflist": {
                "cniVersion": "0.4.0",
                "name": "pods",
                "plugins": [{"type": "ptp", "ipam": addresses}],
            },
            "kubelet.json": {
                "apiVersion": "kubelet.config.k8s.io/v1beta1",
                "kind": "KubeletConfiguration",
                "containerRuntimeEndpoint": f"unix://{folder}/containerd.sock",
                "authentication": {"x509": {"clientCAFile": str(folder / "authority.crt")}},
                "clusterDNS": [address],
                "clusterDomain": "cluster.local",
                "resolvConf": "",
                "volumePluginDir": str(folder / "volume-plugins"),
                "podLogsDir": str(folder / "pod-logs"),
                "protectKernelDefaults": True,
                "oomScoreAdj": 0,
                "failSwapOn": False,
                # The disk is the machine's, and no image could be pulled again.
                "evictionHard": {"memory.available": "100Mi"},
                "imageGCHighThresholdPercent": 100,
            },
            "kube-proxy.json": {
                "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
                "kind": "KubeProxyConfiguration",
                "clientConnection": {"kubeconfig": str(kubeconfig)},
                "clusterCIDR": pod_range,
                "oomScoreAdj": 0,
                # Zero leaves the machine's settings alone.
                "conntrack": {"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
            },
        }
        for name, content in files.items():
            (folder / name).write_text(json.dumps(content))

    def load(self, *images):
        """Copies images from Docker to the node."""
        socket = self.folder / "containerd.sock"
        wait_for(lambda: self.init.alive() and socket.exists())
        with subprocess.Popen(["docker", "save", *images], stdout=subprocess.PIPE) as save:
            command = ["ctr", "--address", socket, "--namespace", "k8s.io", "images", "import", "-"]
            subprocess.run(command, stdin=save.stdout, stdout=subprocess.DEVNULL, check=True)
        assert save.returncode == 0

    def close(self):
        if self.init.process.poll() is None:
            for first in psutil.Process(self.init.process.pid).children():
                first.kill()
            self.init.process.wait(60)
        for cgroup in self.cgroups:
            for path, _, _ in os.walk(cgroup, topdown=False):
                os.rmdir(path)


def mount_cgroups(hierarchies):
    """Returns the commands that make our cgroups look like the machine's roots."""
    if not hierarchies:
        return (
            f"mount -t cgroup2 cgroup2 {CGROUPS}; mkdir {CGROUPS}/init; echo $$ >{CGROUPS}/init/cgroup.procs"
        )
    commands = [f"mount -t tmpfs tmpfs {CGROUPS}"]
    for names in hierarchies:
        place = CGROUPS / names.removeprefix("name=")
        commands.append(f"mkdir {place}; mount -t cgroup -o {names} cgroup {place}")
    return "\n".join(commands)
