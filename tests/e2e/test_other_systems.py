"""The main job on systems other than the one that builds tbhub."""

import contextlib
import json
import os
import shlex
import shutil
import subprocess
import tarfile

import pytest

from harness import docker, packages
from harness.api import Api, Board
from harness.runs import events, write_run
from harness.system import ROOT, clean_environment, wait_for

OLD_SYSTEM = ROOT / "build/old-system"
CERTIFICATES = os.environ.get("PIP_CERT", "/etc/ssl/certs/ca-certificates.crt")
NETWORK_UID = 40123


@pytest.fixture
def on_old_system(folder):
    """Returns the wrapper for a user ID, under which a program sees only glibc 2.34 and a Python."""
    with tarfile.open(packages.package_with("build-archive")) as archive:
        archive.extractall(folder / "unpacked")
    [release] = (folder / "unpacked").iterdir()
    etc, users = folder / "etc", folder / "extrausers"
    for place in (etc, users):
        place.mkdir()
    # The module extrausers stands in for LDAP's, which glibc loads in the same way.
    (etc / "nsswitch.conf").write_text("passwd: extrausers\ngroup: extrausers\n")
    (users / "passwd").write_text(f"ada:x:{NETWORK_UID}:{NETWORK_UID}::/:/bin/false\n")
    (users / "group").write_text(f"ada:x:{NETWORK_UID}:\n")
    mounts = {"/lib64": OLD_SYSTEM / "lib64", "/opt/python": OLD_SYSTEM / "python", "/opt/a place": release}
    mounts |= {"/etc": etc, "/var/lib/extrausers": users, "/dev": "/dev", "/proc": "/proc", folder: folder}
    root = folder / "root"
    root.mkdir()
    steps = [["mount", "-t", "tmpfs", "-o", "mode=755", "none", root], ["mkdir", "-m", "1777", f"{root}/tmp"]]
    for inside, source in mounts.items():
        kind = "--bind" if source == folder else "--rbind"
        steps += [["mkdir", "-p", f"{root}{inside}"], ["mount", kind, source, f"{root}{inside}"]]
    script = "".join(shlex.join(map(str, step)) + " && " for step in steps) + 'exec "$@"'
    return lambda user: [
        "unshare",
        "--mount",
        "sh",
        "-c",
        script,
        "sh",
        "chroot",
        f"--userspec={user}:{user}",
        root,
    ]


@pytest.mark.heavy(part="packages")
@pytest.mark.timeout(900)
def test_the_archive_runs_master_agent_and_command_line_on_an_old_system(
    make_cluster, folder, on_old_system, s3
):
    tbhub, python = "/opt/a place/bin/tbhub", "/opt/python/bin/python"
    version = [*on_old_system(1000), python, "-c", "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))"]
    assert subprocess.check_output(version, text=True) == "glibc 2.34\n"

    cluster = make_cluster(stores=[s3.config])
    cluster.master.stop()
    shutil.rmtree(folder / "master", ignore_errors=True)
    for state in ("master", "state-a"):
        (folder / state).mkdir()
        os.chown(folder / state, 1000, 1000)
    cluster.master.command = [*on_old_system(1000), tbhub, *cluster.master.command[1:]]
    cluster.start_master()
    cluster.add_agent("a", wrapper=on_old_system(1000), binary=tbhub, python=python)
    s3.put("run/events.out.tfevents.1", events([5]))
    login = clean_environment(folder, TBHUB_MASTER=cluster.url, TBHUB_TOKEN=cluster.api.token)
    start = [
        *on_old_system(1000),
        tbhub,
        "start",
        "--json",
        write_run(cluster.logs / "here"),
        s3.uri,
    ]
    board = Board(cluster.api, json.loads(subprocess.check_output(start, env=login))["tensorboard"]["id"])
    wait_for(lambda: board.scalars("here") == [3, 2, 1] and board.scalars(f"{s3.name}/run") == [5])

    cluster.add_agent("b", wrapper=on_old_system(0), binary=tbhub, python=python)
    private = write_run(cluster.logs / "private")
    os.chown(private, NETWORK_UID, NETWORK_UID)
    private.chmod(0o700)
    ada = cluster.api.add_user("ada")
    cluster.cli("user", "edit", "ada", "--unix-account", "ada")
    assert ada.launch(private, resources={"agent": "b"}).source_says("ok")["files"] == 1


@pytest.mark.heavy(part="debian-13")
@pytest.mark.timeout(3600)
def test_the_quickstart_and_the_package_work_on_debian_13(images, folder):
    pip = ["--env", "PIP_INDEX_URL", "--env", "PIP_CERT=/ca.pem", "--volume", f"{CERTIFICATES}:/ca.pem:ro"]
    subprocess.run(["git", "clone", "--quiet", ROOT.as_uri(), folder / "clone"], check=True)
    shutil.copytree(ROOT / "build/rclone", folder / "clone/build/rclone", symlinks=True)
    options = ["--init", "--network", "host", *pip, "--volume", f"{folder}/clone:/clone"]
    folder.chmod(0o755)
    with contextlib.closing(packages.Container(docker.base_image("trixie"), *options)) as machine:

        def shown_by(command, log):
            machine.shell(f"{command} >{log} 2>&1 || true; echo ended >>{log}", "--detach")
            wait_for(
                lambda: machine.succeeds(f"grep -q 'http://127\\|^ended' {log}"), timeout=3000, interval=2
            )
            print(machine.shell(f"tail -n 60 {log}"))
            login = json.loads(machine.shell("cat ~/.local/state/tbhub/dev/dev.json"))
            api = Api(login["url"], login["token"])
            [board] = api.boards()
            return len(Board(api, board["id"]).scalars("lr=0.01"))

        assert shown_by("/clone/deploy/quickstart", "/quickstart.log") == 1000
        machine.shell("TBHUB_BINARY=/clone/build/release/tbhub /clone/deploy/build-package")
        machine.shell("apt-get install -y procps /clone/build/packages/tbhub_*.deb; pkill -x tbhub")
        wait_for(lambda: machine.succeeds("grep -q ^ended /quickstart.log"))
        assert shown_by("PATH=/clone/build/venv/bin:$PATH /usr/bin/tbhub dev", "/dev.log") == 1000
