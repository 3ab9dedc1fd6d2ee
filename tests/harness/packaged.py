"""A cluster on the configs that the Debian package installs, with its paths moved into a test's folder."""

import os
import re
import subprocess

import yaml

from harness.system import ROOT


def packaged_config(name, folder):
    command = ["sed", "-f", ROOT / "deploy/debian/config.sed", ROOT / f"config/{name}.yaml"]
    text = subprocess.check_output(command, text=True)
    return yaml.safe_load(re.sub(r"(?<=[\s\[])/(srv|home|scratch)\b", rf"{folder}/\1", text))


def packaged_cluster(make_cluster, folder, runtime="process", **security):
    """`cluster.ml` and `cluster.homes` are its /srv/ml and /home."""
    master, agent = (packaged_config(name, folder) for name in ("master", "agent"))
    # The harness has its own database, ports and image.
    del master["db"], master["port"], master["task_container_defaults"]["image"]
    del agent["master_host"], agent["master_port"], agent["gateway"], agent["container_runtime"]
    master["security"].update(security)
    cluster = make_cluster(**master)
    cluster.ml, cluster.homes = folder / "srv/ml", folder / "home"
    cluster.ml.mkdir(parents=True)
    cluster.homes.mkdir()
    cluster.agent_options = {"runtime": runtime, **agent}
    return cluster


def give(folder, uid, mode=0o700):
    for path in [folder, *folder.rglob("*")]:
        os.lchown(path, uid, uid)
    folder.chmod(mode)


def give_to_reader(folder):
    """Lets an agent delete all of it for a user who has no Unix account."""
    if os.geteuid() == 0:
        give(folder, 65534, 0o755)
