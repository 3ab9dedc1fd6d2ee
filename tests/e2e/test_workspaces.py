"""What is limited to a workspace or a person, Unix accounts, and quotas."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.runs import write_run
from harness.system import STAND_IN_BOARD, wait_for

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="acting as other users needs root")


def refusal(api, source, workspace=None, **config):
    return api.refusal(
        "POST", "/tensorboards", {"sources": [str(source)], "workspace": workspace, "config": config}
    )


def test_a_workspace_from_the_command_line(quick_cluster):
    cluster = quick_cluster
    ada = cluster.api.add_user("ada")
    assert cluster.cli("workspace", "create", "vision lab").returncode == 0
    assert cluster.cli("workspace", "add", "vision lab", "ada", "--role", "Viewer").returncode == 0
    assert cluster.cli("workspace", "members", "vision lab").stdout.splitlines()[1].split() == [
        "ada",
        "viewer",
    ]
    assert cluster.cli("start", cluster.logs, "--workspace", "vision lab").returncode == 0
    assert cluster.cli("start", cluster.logs).returncode == 0
    [board] = ada.boards()
    assert (board["workspaceName"], board["role"]) == ("vision lab", "viewer")
    assert "admin in vision lab" in cluster.cli("list").stdout
    assert "delete them first" in cluster.cli("workspace", "delete", "vision lab").stderr

    cluster.master.stop()
    cluster.start_master()
    assert [found["id"] for found in ada.boards()] == [board["id"]]
    assert cluster.cli("workspace", "remove", "vision lab", "ada").returncode == 0
    assert ada.boards() == []
    assert cluster.cli("delete", board["id"]).returncode == 0
    assert cluster.cli("workspace", "delete", "vision lab").returncode == 0


def test_paths_stores_images_and_pools_can_be_limited(make_cluster, folder):
    only = {"workspaces": ["lab"]}
    cluster = make_cluster(
        security={
            "allowed_paths": [f"{folder}/home/{{user}}", {"path": f"{folder}/lab", **only}],
            "allowed_images": [{"image": "lab/*", **only}],
        },
        stores=[
            {"prefix": prefix, "endpoint_url": "http://127.0.0.1:1", **more}
            for prefix, more in (("s3://lab/", only), ("s3://home/{user}/", {}))
        ],
        resource_pools=[{"pool_name": "default"}, {"pool_name": "big", **only}],
    )
    ada, bob = cluster.api.add_user("ada"), cluster.api.add_user("bob")
    cluster.api.add_workspace("lab", ada="editor")
    cluster.api.add_workspace("other", bob="editor")
    home = folder / "home/ada"
    for source, config in (
        (folder / "lab", {}),
        ("s3://lab/run", {}),
        (home, {"environment": {"image": "lab/tb"}}),
        (home, {"resources": {"resource_pool": "big"}}),
    ):
        ada.launch(source, workspace="lab", **config)
        status, message = refusal(ada, source, **config)
        assert status == 403 and "workspace 'lab'" in message
        status, message = refusal(bob, str(source).replace("ada", "bob"), "other", **config)
        assert status == 403 and "workspace 'lab'" not in message
    for own in (home, "s3://home/ada/run"):
        ada.launch(own)
        assert refusal(bob, own)[0] == 403
    assert refusal(ada, folder / "home/adam")[0] == refusal(ada, folder / "home")[0] == 403
    for config in (
        {"environment": {"environment_variables": ["A=1"]}},
        {"bind_mounts": [{"host_path": str(home), "container_path": "/a"}]},
    ):
        assert "proxy.board_domain" in refusal(ada, home, **config)[1]


def test_a_link_into_another_users_logs_shows_nothing(make_cluster, folder):
    cluster = make_cluster(security={"allowed_paths": [f"{folder}/home/{{user}}"]})
    cluster.add_agent()
    ada, bob, eve = (cluster.api.add_user(name) for name in ("ada", "bob", "eve"))
    secret = write_run(folder / "home/ada/secret")
    [file] = secret.iterdir()
    assert ada.launch(secret).running().runs() == ["."]
    mine = write_run(folder / "home/bob/mine").parent
    (mine / "folder").symlink_to(secret)
    (mine / "file").mkdir()
    (mine / "file" / file.name).symlink_to(file)
    assert bob.launch(mine).running().runs() == ["mine"]
    assert refusal(bob, mine / "folder")[0] == 403
    (folder / "home/eve").symlink_to("ada")
    assert refusal(eve, folder / "home/eve")[0] == 403


@needs_root
def test_paths_are_read_as_the_linked_unix_account(cluster, folder):
    # The agent alone sees these accounts.
    (folder / "passwd").write_text("root:x:0:0::/:\nada:x:61001:61001::/:\nbob:x:61002:61002::/:\n")
    (folder / "group").write_text("root:x:0:\nteam:x:61100:ada\n")
    script = (
        f'mount --bind {folder}/passwd /etc/passwd && mount --bind {folder}/group /etc/group && exec "$@"'
    )
    cluster.add_agent(wrapper=["unshare", "--mount", "sh", "-c", script, "sh"])
    for name, owner, mode in (
        ("all", (0, 0), 0o755),
        ("ada", (61001, 0), 0o700),
        ("team", (0, 61100), 0o750),
    ):
        os.chown(write_run(cluster.logs / name), *owner)
        (cluster.logs / name).chmod(mode)
    [private_file] = write_run(cluster.logs / "file").iterdir()
    private_file.chmod(0o600)
    ada, bob = cluster.api.add_user("ada"), cluster.api.add_user("bob")
    assert cluster.cli("user", "edit", "ada", "--unix-account", "ada").returncode == 0
    assert cluster.cli("user", "edit", "bob", "--unix-account", "61002:61002").returncode == 0
    cluster.api.add_workspace("lab", ada="editor", bob="editor")

    # In this order, a cache that was shared would show too much.
    assert cluster.cli("user", "edit", "admin", "--unix-account", "0:0").returncode == 0
    assert cluster.api.launch(cluster.logs).running().runs() == ["ada", "all", "file", "team"]
    board = ada.launch(cluster.logs, workspace="lab").running()
    assert board.runs() == ["ada", "all", "team"]
    assert bob.launch(cluster.logs).running().runs() == ["all"]
    assert "user ID 61002 cannot read" in bob.launch(cluster.logs / "ada").warnings[0]
    adding = bob.refusal(
        "POST", f"/tensorboards/{board.id}/sources", {"sources": [str(cluster.logs / "ada")]}
    )
    assert adding[0] == 403 and "Unix account" in adding[1]

    assert cluster.cli("user", "edit", "ada", "--unix-account", "bob").returncode == 0
    wait_for(lambda: len(board.allocations()) > 1 or board["exitReason"] == "idle")
    assert board.runs() == ["all"]


@needs_root
def test_another_local_user_reaches_neither_a_container_nor_its_mirror(cluster, images, folder):
    cluster.add_agent("a", "docker")
    assert cluster.api.launch(write_run(cluster.logs / "run")).running().runs() == ["."]
    [container] = cluster.containers().values()
    pid = subprocess.check_output(["docker", "inspect", "-f", "{{.State.Pid}}", container], text=True).strip()
    inside = list((folder / "state-a").rglob("*"))
    assert any(path.is_socket() for path in inside) and any("tfevents" in path.name for path in inside)
    paths = [*inside, f"/proc/{pid}/root/tbhub/logs", f"/proc/{pid}/cwd", cluster.logs]
    script = 'for path; do if test -r "$path" || test -w "$path"; then echo "$path"; fi; done'
    reached = subprocess.check_output(
        ["sh", "-c", script, "sh", *paths], user=61003, group=61003, extra_groups=[], text=True
    )
    assert reached.split() == [str(cluster.logs)]


def test_quotas_are_exact_under_launches_and_wakes_at_once(make_cluster):
    cluster = make_cluster(quotas={"boards_per_user": 3})
    cluster.add_agent(python=str(STAND_IN_BOARD))
    ada = cluster.api.add_user("ada")
    sleepers = []
    for _ in range(2):
        sleepers += [ada.launch(cluster.logs).running() for _ in range(3)]
        cluster.api.post("/agents/a/disable")
        assert {board.ended() for board in sleepers} == {"idle"}
        cluster.api.post("/agents/a/enable")

    def launch():
        return ada.request("POST", "/tensorboards", {"sources": [str(cluster.logs)]})

    jobs = [job for board in sleepers for job in (launch, lambda board=board: board.view("request"))]
    with ThreadPoolExecutor(len(jobs)) as pool:
        answers = list(pool.map(lambda job: job(), jobs))
    assert sorted(answer.status_code for answer in answers) == [200] * 3 + [429] * 9
    live = [board["name"] for board in ada.boards() if not board["exitReason"]]
    assert len(live) == 3
    for answer in answers:
        assert answer.ok or all(word in answer.text for word in ["boards_per_user", *live])
    assert "3 of 3" in cluster.cli("quota").stdout

    assert cluster.cli("quota", "set", "--user", "ada", "--boards", 4).returncode == 0
    assert [launch().status_code, launch().status_code] == [200, 429]


def test_an_open_tab_wakes_its_board_as_soon_as_the_quota_has_room(make_cluster):
    cluster = make_cluster(quotas={"boards_per_user": 1})
    cluster.add_agent(python=str(STAND_IN_BOARD))
    ada = cluster.api.add_user("ada")
    sleeper = ada.launch(cluster.logs, idle_timeout="1s")
    assert sleeper.ended() == "idle"
    other = ada.launch(cluster.logs).running()
    wait_for(lambda: sleeper.view("_tbhub/heartbeat", "POST").status_code == 429)
    other.act("kill")
    other.ended()
    assert sleeper.view("_tbhub/heartbeat", "POST").status_code == 200


def test_a_workspaces_memory_is_shared_by_its_members(cluster):
    ada, bob = cluster.api.add_user("ada"), cluster.api.add_user("bob")
    cluster.api.add_workspace("lab", ada="editor", bob="editor")
    assert cluster.cli("quota", "set", "--workspace", "lab", "--memory", "6G").returncode == 0
    first = ada.launch(cluster.logs, workspace="lab")
    status, message = refusal(bob, cluster.logs, "lab")
    assert status == 429 and "memory_per_workspace" in message and first["name"] in message
    bob.launch(cluster.logs)
    bob.launch(cluster.logs, workspace="lab", resources={"memory": "2G"})
    first.act("kill")
    bob.launch(cluster.logs, workspace="lab")
    assert ada.refusal("POST", f"/tensorboards/{first.id}/restart")[0] == 429


def test_a_trial_is_read_with_the_rights_of_whoever_named_its_folder(make_cluster, folder):
    paths = [f"{folder}/home/{{user}}", {"path": f"{folder}/lab", "workspaces": ["lab"]}]
    cluster = make_cluster(security={"allowed_paths": paths})
    cluster.add_agent()
    ada, bob, eve = (cluster.api.add_user(name) for name in ("ada", "bob", "eve"))
    cluster.api.add_workspace("lab", ada="editor", bob="editor", eve="viewer")
    write_run(folder / "home/ada/secret")
    experiment = ada.experiment("e", workspace="lab", checkpoint_storage=f"{folder}/lab")
    bob.trial(experiment, logs=str(write_run(folder / "home/bob/a")))
    ada.trial(experiment, logs=str(write_run(folder / "home/ada/b")))
    write_run(ada.trial(experiment)["logs"])
    (folder / "home/bob/link").symlink_to(folder / "home/ada")
    bob.trial(experiment, logs=f"{folder}/home/bob/link")
    (folder / "home/ada/b/planted").symlink_to(folder / "home/ada/secret")
    for user, workspace in ((ada, "Uncategorized"), (ada, "lab"), (eve, None)):
        board = user.launch_on(experimentIds=[experiment], workspace=workspace).running()
        assert board.runs() == ["e-1/trial-1", "e-1/trial-2", "e-1/trial-3"]


@needs_root
def test_a_colleague_cannot_borrow_a_unix_account_by_a_trial_or_a_link(cluster, folder):
    cluster.add_agent()
    ada, bob = (
        cluster.api.add_user(name, agentUserGroup={"agentUid": uid, "agentGid": uid})
        for name, uid in (("ada", 61001), ("bob", 61002))
    )
    cluster.api.add_workspace("lab", ada="editor", bob="editor")
    secret, shared = write_run(cluster.logs / "secret"), write_run(cluster.logs / "shared")
    os.chown(secret, 61001, 61001)
    secret.chmod(0o700)
    (shared / "planted").symlink_to(secret)
    experiment = ada.experiment("e", workspace="lab")
    ada.trial(experiment, logs=str(shared))
    bob.trial(experiment, logs=str(secret))
    assert ada.launch_on(experimentIds=[experiment]).running().runs() == ["e-1/trial-1"]
    assert ada.launch(shared, workspace="lab").running().runs() == ["."]
    assert ada.launch(shared).running().runs() == [".", "planted"]


def test_whoever_leaves_takes_their_own_folders_along_and_stops_paying(make_cluster, folder):
    paths = [f"{folder}/home/{{user}}", f"{folder}/all"]
    cluster = make_cluster(security={"allowed_paths": paths}, quotas={"boards_per_user": 2})
    ada = cluster.api.add_user("ada")
    workspace = cluster.api.add_workspace("lab", ada="editor")
    own, common = (
        ada.launch(folder / path, workspace="lab").seen_by(cluster.api) for path in ("home/ada", "all")
    )
    cluster.api.call("DELETE", f"/workspaces/{workspace}/members/ada")
    assert own.ended() == "idle" and "has left the workspace" in own.view().text
    assert common["exitReason"] == ""
    assert len([ada.launch(folder / "all") for _ in range(2)]) == len(ada.boards()) == 2
