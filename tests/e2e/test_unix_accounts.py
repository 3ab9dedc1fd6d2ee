"""With whose rights a root agent reads, on the packaged configs."""

import os

import pytest

from harness import docker
from harness.jobs import shell
from harness.packaged import give, packaged_cluster
from harness.runs import write_run
from harness.system import wait_for

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="the packaged agent runs as root")

ADA, BOB, DAEMON = 41001, 41002, 901
ACCOUNTS = {"ada": ADA, "bob": BOB, "alias": ADA, "service": DAEMON}


def with_accounts(folder):
    """A wrapper under which an agent sees ACCOUNTS as the machine's own."""
    lines = [f"{name}:x:{uid}:{uid}::/:/bin/sh\n" for name, uid in ACCOUNTS.items()]
    (folder / "passwd").write_text("root:x:0:0::/:/bin/sh\n" + "".join(lines))
    return ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/passwd && exec "$@"', folder / "passwd"]


def folders(user, path):
    return user.get(f"/folders?uri={path}")


@pytest.mark.every_runtime
def test_a_user_without_an_account_gets_only_what_everybody_may_read(make_cluster, folder, runtime):
    cluster = packaged_cluster(make_cluster, folder, runtime)
    cluster.add_agent(as_root=True, **cluster.agent_options)
    bob = cluster.api.add_user("bob")
    private, own = cluster.ml / "ada", cluster.homes / "bob"
    write_run(private / "unpublished")
    (private / "notes").write_text("only-for-ada\n")
    give(private, ADA)
    write_run(own)
    (own / "t.tsv").write_text("1\t2\n")
    (own / "own.tsv").write_text("his-own\n")
    (own / "link.tsv").symlink_to(private / "notes")
    labels = {"own": "own.tsv", "linked": "link.tsv", "named": private / "notes"}
    embedding = 'embeddings {{ tensor_name: "{}" tensor_path: "t.tsv" metadata_path: "{}" }}\n'
    (own / "projector_config.pbtxt").write_text("".join(embedding.format(*each) for each in labels.items()))
    give(own, BOB, 0o755)

    board = bob.launch(own).running()

    def metadata(name):
        return board.view("data/plugin/projector/metadata", params={"run": ".", "name": name}).text

    wait_for(lambda: "his-own" in metadata("own"))
    assert "only-for-ada" not in metadata("linked") + metadata("named")
    [container] = cluster.containers().values()
    if runtime == "docker":
        assert docker.run("exec", container, "id", "-u").strip() == "65520"
    else:
        assert os.stat(f"/proc/{container}").st_uid > 65535

    hers = bob.launch(private).running()
    hers.source_says("error", "assign you your own Unix account")
    assert hers.runs() == [] and folders(bob, private)["folders"] == []


def test_a_user_without_an_account_deletes_nothing_of_others(make_cluster, folder):
    cluster = packaged_cluster(make_cluster, folder)
    cluster.add_agent(**cluster.agent_options)
    bob = cluster.api.add_user("bob")
    experiment = bob.experiment(checkpoint_storage=str(cluster.ml / "storage"))
    write_run(bob.trial(experiment)["logs"])
    give(cluster.ml / "storage", ADA, 0o755)
    status, message = bob.refusal("DELETE", f"/experiments/{experiment}/tensorboard-files")
    assert status == 400 and "user ID 65534 could not delete" in message and "by_name" in message
    assert list(cluster.ml.rglob("events.*"))


def test_by_name_gives_each_user_their_own_account_and_no_other(make_cluster, folder):
    cluster = packaged_cluster(make_cluster, folder, unix_accounts="by_name")
    cluster.add_agent(wrapper=with_accounts(folder), **cluster.agent_options)
    owners = {"adas": ADA, "bobs": BOB, "services": DAEMON, "roots": 0}
    for name, uid in owners.items():
        write_run(cluster.ml / name / "run")
        give(cluster.ml / name, uid)
    users = {name: cluster.api.add_user(name) for name in (*ACCOUNTS, "root", "stranger")}

    def readable(user):
        return [name for name in owners if folders(user, cluster.ml / name)["folders"]]

    assert {name: readable(user) for name, user in users.items() if readable(user)} == {
        "ada": ["adas"],
        "bob": ["bobs"],
    }
    board = users["ada"].launch(cluster.ml / "adas").running()
    assert board.runs() == ["run"]

    # A link by an admin takes the account, whether it gives the name or the numbers.
    assert cluster.cli("user", "edit", "stranger", "--unix-account", "bob").returncode == 0
    assert cluster.cli("user", "edit", "service", "--unix-account", f"{ADA}:{ADA}").returncode == 0
    assert [readable(users[name]) for name in ("ada", "bob", "stranger", "service")] == [
        [],
        [],
        ["bobs"],
        ["adas"],
    ]
    board.source_says("error", "user ID 65534 cannot read")


def test_a_job_of_a_user_without_an_account_gets_no_folder_inside_a_private_one(make_job_cluster):
    cluster = make_job_cluster()
    cluster.add_agent()
    for name, mode in (("closed", 0o700), ("readable", 0o755)):
        (cluster.logs / name).mkdir()
        give(cluster.logs / name, ADA, mode)
        job = shell(cluster.api, "true", experiment=name, output=str(cluster.logs / name / "out"))
        assert job.ended() == "failed" and "cannot make a folder" in job["exitMessage"]
        assert not list((cluster.logs / name).iterdir())
    job = shell(cluster.api, "touch /tmp/tensorboard/events.out.tfevents.1").succeeded()
    cluster.api.call("DELETE", f"/experiments/{job['experimentId']}/tensorboard-files")
    assert not list(cluster.logs.rglob("events.*"))
