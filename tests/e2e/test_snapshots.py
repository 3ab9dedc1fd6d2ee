"""Snapshots, and links that do not expire."""

import json
import random
import shutil
from pathlib import Path

import pytest

from harness.api import Api, Board
from harness.runs import curve, padding, put, write_everything, write_run
from harness.system import wait_for
from harness.uploads import piece, send, stored_files


def snapshot(cluster, board, *arguments):
    done = cluster.cli("snapshot", board.id, "--json", *arguments)
    assert done.returncode == 0, done.stderr
    return Board(cluster.api, json.loads(done.stdout)["tensorboard"]["id"])


@pytest.mark.asan_short
@pytest.mark.tsan
def test_a_snapshot_shows_the_same_and_outlives_its_sources_and_the_cache(keeping, bucket):
    cluster = keeping(bucket)
    api, scratch = cluster.api, cluster.logs / "scratch"
    write_everything(scratch / "all")
    # These are named like the parts of a job's file, and each takes several parts of the snapshot's own.
    for number, suffix in enumerate(["", ".part000001"]):
        halves = [curve([step], step) for step in (2 * number, 2 * number + 1)]
        put(scratch / f"parts/events.out.tfevents.1{suffix}", padding(9 << 20).join(halves))
    put(scratch / "all/plugins/profile/1/host.xplane.pb", random.Random(1).randbytes(9 << 20))
    write_run(scratch / "unwanted")
    experiment = api.experiment(checkpoint_storage=str(cluster.logs / "storage"))
    trial = api.trial(experiment)
    api.report(trial, 9000, [{"loss": step} for step in range(9000)], loss=0.5)
    api.report(trial, 9000, [{"loss": 7}], loss=0.25)
    write_run(Path(trial["logs"]), [5], tag="Determined/loss")
    board = api.launch_on(
        sources=[{"uri": str(scratch), "exclude": ["unwanted"]}], experimentIds=[experiment]
    )
    shown = board.download("scalars", superseded="true")
    assert shown.count("scratch/parts,") == 4 and shown.count("Determined/") >= 9000

    kept = snapshot(cluster, board, "--name", "table-2")
    assert kept.download("scalars", superseded="true") == shown
    files = stored_files(cluster, kept)
    write_run(scratch / "later")
    assert "is a snapshot" in send(kept, piece("tfevents", b"x")).text
    assert "never changes" in cluster.cli("upload", scratch, "--name", "table-2").stderr
    api.call("DELETE", f"/tensorboards/{board.id}")
    api.call("PATCH", f"/trials/{trial['id']}", {"state": "STATE_COMPLETED"})
    api.call("DELETE", f"/experiments/{experiment}")
    shutil.rmtree(cluster.logs)
    cluster.stop_agent()
    shutil.rmtree(cluster.folder / "state-a/cache")
    cluster.agents["a"].start()
    kept.act("restart")
    assert kept.download("scalars", superseded="true") == shown and stored_files(cluster, kept) == files
    assert kept.view("data/plugin/projector/runs").json() == ["scratch/all"]


def test_a_sleeping_board_is_woken_and_a_failed_snapshot_leaves_nothing(keeping):
    cluster = keeping()
    board = cluster.api.launch(write_run(cluster.logs / "a"), idle_timeout="1s")
    wait_for(lambda: board["asleep"])
    kept = snapshot(cluster, board)
    assert kept.scalars(".") == [3, 2, 1] and kept["keeps"] == "snapshot"
    failed = cluster.cli("snapshot", cluster.api.launch(cluster.logs / "none").id)
    assert failed.returncode == 1 and "the board shows no logs" in failed.stderr
    board.act("kill")
    assert "`tbhub restart " in cluster.cli("snapshot", board.id).stderr
    assert [one["tensorboard"]["id"] for one in cluster.api.get("/uploads")["uploads"]] == [kept.id]


def test_a_snapshot_whose_master_has_died_says_so_and_shows_no_part(keeping):
    cluster = keeping()
    board = cluster.api.launch(write_run(cluster.logs / "a")).running()
    cluster.stop_agent()
    board.act("restart")
    made = cluster.api.post(f"/tensorboards/{board.id}/snapshots")
    assert made["state"] == "copying"
    cluster.master.kill()
    cluster.start_master()
    after = cluster.api.get(f"/uploads/{made['tensorboard']['id']}")
    assert after["state"] == "failed" and "has stopped" in after["message"]

    cluster.agents["a"].start()
    board.running()
    part = Board(cluster.api, made["tensorboard"]["id"])
    for refused in (
        part.view("data/runs"),
        cluster.api.raw("GET", f"/api/v1/tensorboards/{part.id}/scalars"),
        cluster.api.request("POST", f"/tensorboards/{part.id}/snapshots", {}),
        cluster.api.request("POST", "/tensorboards", {"sources": [f"upload://{part.id}"]}),
    ):
        assert refused.status_code == 400 and "is not complete" in refused.text
    assert cluster.cli("uploads", "delete", part.id, "--yes").returncode == 0


def test_only_a_snapshots_link_can_last_for_ever_and_only_where_allowed(keeping):
    cluster = keeping(share_links={"max_lifetime": "1s"})
    board = cluster.api.launch(write_run(cluster.logs / "a"))
    kept = snapshot(cluster, board)
    assert "permanent_for_snapshots" in cluster.cli("share", kept.id, "--for", "ever").stderr
    cluster.master.stop()
    cluster.start_master(share_links={"permanent_for_snapshots": True})
    assert "only a snapshot's link" in cluster.cli("share", board.id, "--for", "ever").stderr
    assert "for ever" in cluster.cli("share", kept.id, "--for", "ever").stderr
    assert "never" in cluster.cli("share", "list", kept.id).stdout
    lasting, brief = (
        kept.seen_by(Api(cluster.url, kept.share(lifespan=time)["key"])) for time in ("forever", "1s")
    )
    for is_allowed, status in ((True, 200), (False, 401)):
        cluster.master.stop()
        cluster.start_master(share_links={"permanent_for_snapshots": is_allowed})
        wait_for(lambda: brief.view("data/runs").status_code == 401)
        assert lasting.view("data/runs").status_code == status
