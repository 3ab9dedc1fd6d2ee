"""What a board on a folder or a prefix leaves out, on the packaged configs."""

import contextlib
from pathlib import Path

import pytest

from harness.api import Api
from harness.jobs import shell
from harness.packaged import give, packaged_cluster
from harness.runs import events, write_run
from harness.system import wait_for

UUID = "0b6f3c1e-7d52-4a89-9c10-5e2f8a4d6b37"


@pytest.fixture
def cluster(make_cluster, folder):
    made = packaged_cluster(make_cluster, folder)
    made.add_agent(**made.agent_options)
    made.ada, made.bob = (made.api.add_user(name) for name in ("ada", "bob"))
    return made


def private_run(cluster, **config):
    """Returns the folder of a trial of ada's."""
    experiment = cluster.ada.experiment(checkpoint_storage=str(cluster.ml / "storage"), **config)
    return write_run(Path(cluster.ada.trial(experiment)["logs"]), [7])


def values(board):
    """The first value of each run. Private runs have 7."""
    return sorted(value for run in board.runs() for value in board.scalars(run)[:1])


def shows(board, expected):
    with contextlib.suppress(AssertionError):
        wait_for(lambda: values(board) == expected)
    assert values(board) == expected, board.sources()


def test_a_board_shows_only_what_its_owner_may_see(cluster):
    ada, bob = cluster.ada, cluster.bob
    private = private_run(cluster)
    write_run(cluster.ml / "out/ada/job", [7])
    for name in ("public", "out/not-a-user", f"other-tool/{UUID}"):
        write_run(cluster.ml / name, [1])
    # Naming a folder in a trial does not make it hers.
    ada.trial(ada.experiment("claim"), logs=str(cluster.ml / "public"))
    hers, his = ada.launch(cluster.ml).running(), bob.launch(cluster.ml).running()
    shows(hers, [1, 1, 1, 7, 7])
    shows(his, [1, 1, 1])
    assert his.sources()[0]["state"] == "ok" and his.sources()[0]["files"] == 3

    # Later experiments are judged as they come, and a deleted one stays hers.
    private_run(cluster)
    write_run(bob.trial(bob.experiment(checkpoint_storage=str(cluster.ml / "storage")))["logs"], [2])
    assert ada.raw("DELETE", "/v1/projects/p/locations/l/tensorboards/1").ok
    shows(hers, [1, 1, 1, 7, 7, 7])
    shows(his, [1, 1, 1, 2])

    direct = bob.launch(private).running()
    direct.source_says("empty", "may not see")
    assert bob.get(f"/folders?uri={cluster.ml}/out")["folders"] == ["not-a-user"]
    assert "may not see" in bob.get(f"/folders?uri={private}")["problem"]


def test_no_link_and_no_trial_leads_into_a_private_folder(cluster):
    private, own = private_run(cluster), write_run(cluster.homes / "bob", [1])
    write_run(cluster.ml / "out/ada/job", [7])
    (own / "folder").symlink_to(private)
    (own / "above").symlink_to(private.parents[3])
    (own / "output").symlink_to(cluster.ml / "out")
    (own / "file").mkdir()
    (own / "file/events.out.tfevents.1").symlink_to(next(private.iterdir()))
    board = cluster.bob.launch(own).running()
    board.source_says("ok")
    assert values(board) == [1]
    assert cluster.bob.get(f"/folders?uri={own}/above/experiment")["folders"] == []

    experiment = cluster.bob.experiment()
    for logs in (cluster.ml, own):
        cluster.bob.trial(experiment, logs=str(logs))
    imported = cluster.bob.launch_on(experimentIds=[experiment]).running()
    imported.source_says("ok")
    assert values(imported) == [1]

    # Her own links to her own experiment work.
    (cluster.homes / "ada").mkdir()
    (cluster.homes / "ada/best").symlink_to(private)
    shows(cluster.ada.launch(cluster.homes / "ada").running(), [7])


def test_a_workspaces_folders_show_to_its_members_and_a_colleague_borrows_no_rights(cluster):
    lab = cluster.api.add_workspace("lab", ada="editor", bob="editor")
    write_run(
        cluster.ada.trial(
            cluster.ada.experiment(checkpoint_storage=str(cluster.ml / "storage"), workspace="lab")
        )["logs"],
        [2],
    )
    private_run(cluster)
    his = cluster.bob.launch(cluster.ml).running()
    shows(his, [2])
    hers = cluster.ada.launch(write_run(cluster.ml / "public", [1]), workspace="lab").running()
    cluster.bob.post(f"/tensorboards/{hers.id}/sources", {"sources": [str(cluster.ml / "storage")]})
    shows(hers, [1, 2])
    cluster.api.call("DELETE", f"/workspaces/{lab}/members/bob")
    shows(his, [1])


def test_a_link_in_a_colleagues_trial_borrows_none_of_their_rights(cluster):
    cluster.api.add_workspace("lab", ada="editor", bob="editor")
    private = private_run(cluster)
    experiment = cluster.ada.experiment(checkpoint_storage=str(cluster.ml / "storage"), workspace="lab")
    (write_run(Path(cluster.bob.trial(experiment)["logs"]), [1]) / "planted").symlink_to(private)
    board = cluster.bob.launch_on(experimentIds=[experiment]).running()
    board.source_says("error", "is left out")
    assert values(board) == [1]


def test_a_status_names_no_folder_of_others(cluster):
    write_run(cluster.ml / "public", [1])
    give(write_run(cluster.ml / "out/ada/closed"), 41001)
    cluster.ada.launch(cluster.ml).running().source_says("error", "out/ada/closed")
    assert cluster.bob.launch(cluster.ml).running().source_says("ok")["message"] == ""


def test_a_shared_boards_source_may_be_the_operators_link_but_not_another_users(make_cluster, folder):
    (folder / "open").mkdir()
    (folder / "open").chmod(0o1777)
    (folder / "open/ml").symlink_to(write_run(folder / "disk/public", [1]).parent)
    cluster = make_cluster(security={"allowed_paths": [str(folder / "open/ml")]})
    cluster.add_agent()
    (folder / "disk/bob").mkdir()
    (folder / "disk/bob/run").symlink_to(write_run(folder / "disk/secret", [7]))
    give(folder / "disk/bob", 41002, 0o755)
    public, his = (cluster.api.launch(folder / "open/ml" / name) for name in ("public", "bob/run"))
    for board in (public, his):
        board.share()
    shows(public.running(), [1])
    his.running().source_says("error", "is left out")
    assert his.runs() == []


def test_a_bucket_and_a_jobs_folder_are_private_too(make_job_cluster, s3):
    cluster = make_job_cluster(stores=[s3.config])
    cluster.add_agent()
    bob = cluster.api.add_user("bob")
    logs = cluster.api.trial(cluster.api.experiment("cloud", checkpoint_storage=s3.uri))["logs"]
    s3.put(logs.removeprefix(s3.uri + "/") + "/events.out.tfevents.1", events([7]))
    s3.put("public/events.out.tfevents.1", events([1]))
    job = shell(cluster.api, "true").succeeded()
    write_run(cluster.logs / "out/jobs" / job.id / "model", [7])
    shows(cluster.api.launch(s3.uri, cluster.logs).running(), [1, 7, 7])
    board = bob.launch(s3.uri, cluster.logs).running()
    wait_for(lambda: sorted(source["state"] for source in board.sources()) == ["empty", "ok"])
    assert values(board) == [1]


def test_from_the_moment_that_it_is_shared_a_board_follows_no_link_out_of_its_source(cluster):
    team, secret = (
        write_run(cluster.ml / "team/run", [1]).parent,
        write_run(cluster.homes / "ada/secret", [7]),
    )
    (team / "inside").symlink_to(team / "run")
    (cluster.homes / "ada/runs").symlink_to(team)
    plain = cluster.ada.launch(cluster.homes / "ada/runs").running()
    plain.source_says("ok")
    guest = plain.seen_by(Api(cluster.url, plain.share()["key"]))
    assert len(plain.allocations()) == 1

    (team / "planted").symlink_to(secret)
    plain.source_says("error", "is left out")
    shows(guest, [1, 1])
    linked = cluster.ada.launch(team).running()
    shows(linked, [1, 1, 7])
    assert values(linked.seen_by(Api(cluster.url, linked.share()["key"]))) == [1, 1]

    # Whoever can write beside the source could put a link in its place.
    cluster.ml.chmod(0o777)
    team.rename(cluster.ml / "moved")
    team.symlink_to(secret)
    cluster.master.stop()
    cluster.start_master()
    linked.act("restart")
    linked.running().source_says("error", "is left out")
    assert linked.runs() == []
