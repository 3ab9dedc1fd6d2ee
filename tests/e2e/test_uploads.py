"""Uploads, by the program and by the Python package, into a folder and into a store."""

import contextlib
import functools
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.cluster import PASSWORD
from harness.runs import curve, events, padding, put, write_everything, write_run
from harness.system import STAND_IN_BOARD, wait_for
from harness.uploads import (
    COMMANDS,
    board_named,
    environment_of,
    files_under,
    new_upload,
    piece,
    send,
    start_upload,
    storage_in,
    stored_files,
    try_upload,
    upload,
)
from harness.web_proxy import PassingProxy

MIB = 1 << 20
FILE = "a/events.out.tfevents.1"
TRACE = "a/plugins/profile/1/host.xplane.pb"
QUICK = {"python": str(STAND_IN_BOARD)}
each_client = pytest.mark.parametrize("client", COMMANDS)


def append(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("ab") as opened:
        opened.write(content)


@each_client
@pytest.mark.asan_short
@pytest.mark.tsan
def test_it_sends_what_a_board_reads_and_then_only_what_is_new(keeping, bucket, laptop, client):
    cluster = keeping(bucket)
    write_everything(laptop / "all ü")
    append(laptop / FILE, curve(range(5)) + padding(9 * MIB) + curve([5], 5))
    put(laptop / TRACE, random.Random(1).randbytes(9 * MIB))
    wanted = files_under(laptop)
    put(laptop / "a/model.pt", b"weights")
    (laptop / "a/loop").symlink_to(laptop)
    board = upload(cluster, laptop, client=client)
    assert stored_files(cluster, board) == wanted
    assert board.table()["a"]["metrics"]["loss"]["count"] == 6
    assert board.view("data/plugin/projector/runs").json() == ["all ü"]

    shutil.rmtree(laptop / "all ü")
    for step in (6, 7):
        append(laptop / FILE, curve([step], step))
        put(laptop / TRACE, bytes([step]))
        assert upload(cluster, laptop, client=client).id == board.id
        assert board.table()["a"]["metrics"]["loss"]["count"] == step + 1
    assert stored_files(cluster, board) == {**wanted, FILE: (laptop / FILE).read_bytes(), TRACE: b"\7"}
    [listed] = cluster.api.get("/uploads")["uploads"]
    assert listed["bytes"] == sum(map(len, stored_files(cluster, board).values()))
    if client == "program":
        assert "Sent 0" in try_upload(cluster, laptop)[2]


@each_client
def test_an_event_file_that_differs_is_replaced_only_on_request(keeping, bucket, laptop, client):
    cluster = keeping(bucket)
    append(laptop / FILE, curve(range(3)) + padding(9 * MIB) + curve([3], 3))
    board = upload(cluster, laptop, "--name", "paper", client=client)
    first = stored_files(cluster, board)
    put(laptop / FILE, curve(range(2), base=10))
    write_run(laptop / "b")
    code, _, errors = try_upload(cluster, laptop, "--name", "paper", client=client)
    assert code == 1 and "--replace overwrites" in errors
    assert stored_files(cluster, board)[FILE] == first[FILE] and len(stored_files(cluster, board)) == 2
    upload(cluster, laptop, "--name", "paper", "--replace", client=client)
    assert stored_files(cluster, board) == files_under(laptop)
    assert board.scalars("a") == [10, 11]


@each_client
def test_a_training_gets_signals_and_gives_its_exit_code_while_the_master_comes_and_goes(
    keeping, laptop, client
):
    cluster = keeping()
    script = """
import os, signal, sys, time
signal.signal(signal.SIGUSR1, lambda *_: os.write(1, b"warned\\n"))
signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
os.write(1, b"training\\n")
while True:
    time.sleep(0.01)
"""
    cluster.master.kill()
    arguments = [laptop / "runs", "--name", "live", "--", sys.executable, "-c", script]
    with start_upload(cluster, *arguments, client=client) as command:
        assert command.stdout.readline() == "training\n"
        command.send_signal(signal.SIGUSR1)
        assert command.stdout.readline() == "warned\n"
        append(laptop / "runs" / FILE, curve([0]))
        cluster.start_master()
        board = wait_for(lambda: board_named(cluster.api, "live"))
        wait_for(lambda: board.scalars("a") == [0])
        append(laptop / "runs" / FILE, curve([1], 1))
        wait_for(lambda: board.scalars("a") == [0, 1])
        append(laptop / "runs" / FILE, curve([2], 2))
        command.terminate()
        assert command.wait(60) == 7
    assert board.scalars("a") == [0, 1, 2]
    assert try_upload(cluster, laptop / "runs", "--", "sh", "-c", "kill -9 $$", client=client)[0] == 137


@each_client
def test_a_training_succeeds_though_its_upload_is_refused(cluster, laptop, client):
    write_run(laptop)
    code, out, errors = try_upload(cluster, laptop, "--", "echo", "trained", client=client)
    assert (code, out) == (0, "trained\n") and "an admin can set uploads.storage" in errors
    assert try_upload(cluster, laptop, client=client)[0] == 1
    assert "event files" in try_upload(cluster, cluster.logs, client=client)[2]


def test_several_nodes_send_to_one_name_and_follow_ends_with_everything(keeping, laptop):
    cluster = keeping(agent=QUICK)
    with contextlib.ExitStack() as stack:
        nodes = [
            stack.enter_context(
                start_upload(cluster, laptop / name, "--name", "sweep", "--follow", client=name)
            )
            for name in COMMANDS
        ]
        for name, node in zip(COMMANDS, nodes):
            stack.callback(node.kill)
            append(laptop / name / name / "tfevents", events([1]))
        board = wait_for(lambda: board_named(cluster.api, "sweep"))
        wait_for(lambda: len(stored_files(cluster, board)) == 2)
        for name, node in zip(COMMANDS, nodes):
            append(laptop / name / name / "tfevents", events([2], 1))
            node.terminate()
            assert node.wait(60) == 0 and node.stdout.read() == board["url"] + "\n"
    assert stored_files(cluster, board) == {f"{name}/tfevents": events([1, 2]) for name in COMMANDS}
    assert len(cluster.api.boards()) == 1


@pytest.mark.tsan
def test_two_clients_cannot_interleave_a_file(keeping, bucket):
    cluster = keeping(bucket, agent=QUICK)
    board = new_upload(cluster.api)
    kept = b""
    with ThreadPoolExecutor(4) as pool:
        for step in range(8):
            offers = [events([writer], step) for writer in range(4)]
            answers = pool.map(functools.partial(send, board), [piece(FILE, offer, kept) for offer in offers])
            [winner] = [
                offer for offer, answer in zip(offers, answers) if answer.json()["files"][0]["stored"]
            ]
            kept += winner
    assert not send(board, piece(FILE, b"x", bytes(len(kept)))).json()["files"][0]["stored"]
    assert not send(board, piece(FILE, b"x", total=1)).json()["files"][0]["stored"]
    assert stored_files(cluster, board) == {FILE: kept}


@pytest.mark.asan_short
def test_bad_batches_are_refused_and_store_nothing(keeping):
    cluster = keeping(agent=QUICK)
    board = new_upload(cluster.api)
    names = [
        "../tfevents",
        "/tfevents",
        "a//tfevents",
        "a/./tfevents",
        "a/../../tfevents",
        "a\n/tfevents",
    ]
    refused = [
        ([piece(name, b"x")], "cannot be uploaded")
        for name in [*names, "a/" * 40 + "tfevents", "tfevents" * 31]
    ]
    refused += [
        ([piece("model.pt", b"x")], "only an event file can grow"),
        ([piece("a", b"x", total=2)], "pieces of 8388608 bytes"),
        ([piece("a", b"x", total=3 << 30)], "total"),
        ([piece(FILE, b"x"), piece(FILE, b"y")], "one piece of each file"),
        ([piece(FILE, b"x", size=8 * MIB)], "may unpack to 1032 times"),
        ([piece(FILE, b"x", packedSize=999)], "the body ends"),
        ([piece(f"{number}tfevents", bytes(5 * MIB)) for number in range(2)], "may unpack to 8"),
        ([piece(f"{number}tfevents", b"x") for number in range(257)], "from 1 to 256"),
    ]
    for pieces, words in refused:
        answer = send(board, *pieces)
        assert answer.status_code == 400 and words in answer.text, answer.text
    [bomb] = send(board, piece(FILE, bytes(100 * MIB), size=100)).json()["files"]
    assert not bomb["stored"] and "damaged" in bomb["refusal"]
    assert files_under(cluster.folder / "kept") == {} and cluster.api.get("/uploads")["usedBytes"] == 0


@each_client
def test_a_full_quota_says_so_and_keeps_what_was_there(keeping, laptop, client):
    cluster = keeping(rules={"quota_per_user": "1M"}, agent=QUICK)
    append(laptop / FILE, padding(600_000))
    board = upload(cluster, laptop, client=client)
    kept = files_under(laptop)
    append(laptop / FILE, padding(600_000))
    code, _, errors = try_upload(cluster, laptop, client=client)
    assert code == 1 and "that the quota allows" in errors and "`tbhub uploads delete NAME`" in errors
    assert "that the quota allows" in cluster.cli("snapshot", board.id).stderr
    assert stored_files(cluster, board) == kept and len(cluster.api.boards()) == 1
    append(laptop / "other" / FILE, padding(600_000))
    assert upload(cluster, laptop / "other", api=cluster.api.add_user("ada"), client=client).id != board.id


def test_the_quota_counts_what_the_storage_holds_when_a_file_begins_afresh(keeping, bucket):
    cluster = keeping(bucket, rules={"quota_per_user": "18M"}, agent=QUICK)
    board = new_upload(cluster.api)
    full = bytes(8 * MIB)

    def counted_after(one_piece, is_stored):
        assert send(board, one_piece).json()["files"][0]["stored"] == is_stored
        held = bucket.contents() if bucket else files_under(cluster.folder / "kept")
        counted = cluster.api.get("/uploads")["usedBytes"]
        assert counted == sum(map(len, held.values()))
        return counted

    assert counted_after(piece(FILE, bytes(1000)), True) == 1000
    # A piece that unpacks to another size than it claims is refused only by the agent.
    assert counted_after(piece(FILE, b"xx", size=1, replace=True), False) == 1000
    assert counted_after(piece(FILE, b"x", replace=True), True) == 1
    assert "that the quota allows" in send(board, piece(TRACE, full, total=18 * MIB)).text
    counted_after(piece(TRACE, full, total=17 * MIB), True)
    assert counted_after(piece(TRACE, full, full, total=17 * MIB), True) == 16 * MIB + 1
    assert counted_after(piece(TRACE, b"xx", size=1, total=1), False) == 16 * MIB + 1
    assert counted_after(piece(TRACE, full, total=9 * MIB), True) == 8 * MIB + 1
    assert counted_after(piece(TRACE, b"x", total=1), True) == 2
    if not bucket:
        assert counted_after(piece("a", b"x", total=1), False) == 2


def test_a_full_disk_says_so_and_keeps_what_was_there(make_cluster, folder, laptop):
    if os.geteuid() != 0:
        pytest.skip("mounting needs root")
    cluster = make_cluster(uploads=storage_in(folder))
    small = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs -o size=1m none "$0" && exec "$@"',
        folder / "kept",
    ]
    agent = cluster.add_agent(wrapper=small, **QUICK)
    append(laptop / FILE, events([1]))
    put(laptop / TRACE, b"first")
    board = upload(cluster, laptop)
    kept = files_under(laptop)
    append(laptop / FILE, padding(2 * MIB))
    put(laptop / TRACE, bytes(2 * MIB))
    code, _, errors = try_upload(cluster, laptop)
    assert code == 1 and "the disk that holds uploads is full" in errors
    inside = Path(f"/proc/{agent.process.pid}/root{folder}/kept/{board.id}/logs")
    assert files_under(inside) == kept
    assert cluster.api.get("/uploads")["usedBytes"] == sum(map(len, kept.values()))


def test_what_the_storage_has_lost_is_sent_again_with_the_next_write(keeping, laptop):
    cluster = keeping(agent=QUICK)
    append(laptop / FILE, events([1, 2]))
    board = upload(cluster, laptop)
    os.truncate(cluster.folder / "kept" / board.id / "logs" / FILE, 10)
    append(laptop / FILE, events([3], 2))
    upload(cluster, laptop)
    assert stored_files(cluster, board) == {FILE: events([1, 2, 3])}


def test_an_empty_mount_point_takes_nothing_and_deletes_nothing(keeping, laptop):
    cluster = keeping(agent=QUICK)
    board = upload(cluster, write_run(laptop))
    (cluster.folder / "kept").rename(cluster.folder / "unmounted")
    (cluster.folder / "kept").mkdir()
    cluster.master.stop()
    cluster.start_master()
    wait_for(lambda: cluster.is_connected("a"))
    wait_for(lambda: "an admin must mount the storage" in send(board, piece("tfevents", b"x")).text)
    assert cluster.api.refusal("DELETE", f"/uploads/{board.id}")[0] == 503
    assert files_under(cluster.folder / "kept") == {}


@each_client
def test_a_refused_file_does_not_hold_the_others_back(keeping, laptop, client):
    cluster = keeping(agent=QUICK)
    board = new_upload(cluster.api, name="clash")
    send(board, piece("a", b"x", total=1))
    append(laptop / FILE, events([1]))
    append(laptop / "b/tfevents", padding(9 * MIB))
    code, _, errors = try_upload(cluster, laptop, "--name", "clash", client=client)
    assert code == 1 and "was not stored" in errors
    assert stored_files(cluster, board)["b/tfevents"] == padding(9 * MIB)


def test_an_upload_is_private_even_under_an_allowed_place(keeping, folder, bucket, laptop):
    security = {"allowed_paths": [str(folder)], "default_task": {"uid": os.getuid(), "gid": os.getgid()}}
    cluster = keeping(bucket, security=security)
    ada, eve = cluster.api.add_user("ada"), cluster.api.add_user("eve")
    write_run(laptop / "secret")
    board = upload(cluster, laptop, "--name", "mine", api=ada)
    shutil.rmtree(laptop)
    above = bucket.uri if bucket else str(folder)
    for uri, status in {
        f"{above}/kept/{board.id}": 403,
        "upload://mine": 404,
        f"upload://{board.id}": 404,
    }.items():
        assert eve.refusal("POST", "/tensorboards", {"sources": [uri]})[0] == status
    assert eve.launch(above).table() == {}
    assert eve.get("/uploads?all=true")["uploads"] == []
    assert upload(cluster, write_run(laptop), "--name", "mine", api=eve).id != board.id
    both = ada.launch("upload://MINE", write_run(cluster.logs / "other"))
    assert list(both.table()) == ["mine/secret", "other"]


def test_an_upload_is_listed_audited_and_deleted_only_on_request(keeping, bucket, laptop):
    cluster = keeping(bucket, agent=QUICK)
    ada, bob = cluster.api.add_user("ada"), cluster.api.add_user("bob")
    cluster.api.add_workspace("lab", ada="editor", bob="editor")
    append(laptop / FILE, events([1]))
    board = upload(cluster, laptop, "--name", "paper", "--workspace", "lab", api=ada)
    assert re.search(
        rf"paper .* upload +{len(events([1]))} ?B +1 ", cluster.cli("uploads", "list", "--all").stdout
    )
    assert "`tbhub uploads delete paper`" in ada.refusal("DELETE", f"/tensorboards/{board.id}")[1]
    assert bob.refusal("DELETE", f"/uploads/{board.id}")[0] == 403
    assert send(board.seen_by(bob), piece(FILE, b"x", replace=True)).status_code == 403
    assert "shows only what it keeps" in cluster.cli("sources", "add", board.id, cluster.logs).stderr
    board.act("kill")
    assert upload(cluster, laptop, "--name", "paper", api=ada).running().id == board.id
    assert cluster.cli("uploads", "delete", board.id, input="").returncode == 1
    assert stored_files(cluster, board) == files_under(laptop)
    assert cluster.cli("uploads", "delete", board.id, "--yes").stdout == "Deleted paper\n"
    assert stored_files(cluster, board) == {} and ada.boards() == [] and ada.get("/uploads")["usedBytes"] == 0
    actions = [entry["action"] for entry in cluster.api.audit()]
    assert [one for one in actions if "upload" in one] == ["upload.create", "upload.open", "upload.delete"]


def test_the_quota_on_live_boards_does_not_hold_uploads_back(keeping, laptop):
    cluster = keeping(quotas={"boards_per_user": 1}, agent=QUICK)
    ada = cluster.api.add_user("ada")
    ada.launch(cluster.logs)
    board = upload(cluster, write_run(laptop), api=ada)
    assert board["asleep"] and stored_files(cluster, board) == files_under(laptop)


def test_a_folder_that_no_agent_may_read_is_offered_the_upload(keeping, laptop):
    cluster = keeping(agent=QUICK)
    assert f"`tbhub upload {laptop}`" in cluster.cli("start", write_run(laptop)).stderr
    assert "`tbhub upload FOLDER`" in cluster.cli("start", "s3://mine/runs").stderr
    assert "`tbhub upload " in cluster.api.launch(cluster.logs / "only-on-my-node").warnings[-1]
    assert cluster.api.launch(cluster.logs).warnings == []


@each_client
def test_it_logs_in_and_uploads_through_a_proxy_under_the_clusters_own_authority(keeping, laptop, client):
    cluster = keeping(agent=QUICK)
    fingerprint = cluster.master.log().split("has the fingerprint ")[1].split()[0]
    with contextlib.closing(PassingProxy(("127.0.0.1", cluster.port))) as proxy:
        variables = {"HTTPS_PROXY": proxy.url, "TBHUB_MASTER": "", "TBHUB_TOKEN": ""}
        login = [*COMMANDS[client], "login", "https://tbhub.test", "--user", "admin", "--fingerprint"]
        run = functools.partial(
            subprocess.run,
            env=environment_of(cluster, **variables),
            input=PASSWORD,
            text=True,
            capture_output=True,
        )
        assert "not the one that you gave" in run([*login, "00"]).stderr
        assert run([*login, fingerprint]).returncode == 0
        # Either client finds the other's login.
        [other] = set(COMMANDS) - {client}
        board = upload(cluster, write_run(laptop), client=other, variables=variables)
    assert stored_files(cluster, board) == files_under(laptop)


@each_client
def test_it_goes_on_through_a_standby_when_the_leader_dies(make_cluster, folder, laptop, client):
    cluster = make_cluster(uploads=storage_in(folder))
    standby = cluster.add_master()
    cluster.add_agent(master_host=[f"127.0.0.1:{standby.port}"], **QUICK)
    append(laptop / FILE, padding(9 * MIB))
    board = upload(cluster, laptop, client=client, variables={"TBHUB_MASTER": standby.url})
    cluster.master.kill()
    append(laptop / FILE, events([1]))
    upload(cluster, laptop, client=client, variables={"TBHUB_MASTER": f"{cluster.url},{standby.url}"})
    assert stored_files(cluster, board) == files_under(laptop)


@pytest.mark.parametrize("seed", range(int(os.environ.get("TBHUB_SEEDS", "1"))))
@each_client
def test_what_was_acknowledged_survives_kills_and_the_rest_is_resumed(keeping, bucket, laptop, client, seed):
    cluster = keeping(bucket, agent=QUICK)
    board = new_upload(cluster.api, name="torn")
    chance = random.Random(f"{seed}{client}")
    victims = ["client", "master", "agent"] * 3
    chance.shuffle(victims)
    streams = {f"run{number}/tfevents": padding(chance.randrange(4, 12) * MIB) for number in range(4)}
    for turn, victim in enumerate(victims):
        # The files end anywhere within a record, as those of a live training do.
        for path, stream in streams.items():
            have = (laptop / path).stat().st_size if turn else 0
            append(laptop / path, stream[have : have + chance.choice([1, 5000, 300_000, 3 * MIB])])
        if turn % 3 == 0:
            put(laptop / TRACE, chance.randbytes(chance.choice([1, 9, 17]) * MIB))
        before = cluster.api.get(f"/uploads/{board.id}")["updateTime"]
        with start_upload(cluster, laptop, "--name", "torn", client=client) as command:
            # The time changes when a batch begins, and the kill falls somewhere in that batch or the next.
            wait_for(
                lambda before=before: cluster.api.get(f"/uploads/{board.id}")["updateTime"] != before,
                interval=0,
            )
            time.sleep(chance.uniform(0, 0.06))
            {"client": command, "master": cluster.master, "agent": cluster.agents["a"]}[victim].kill()
            if victim == "master":
                command.send_signal(signal.SIGSTOP)
                cluster.start_master()
            acknowledged = cluster.api.get(f"/uploads/{board.id}/files")["files"]
            stored = stored_files(cluster, board)
            for file in acknowledged:
                if file["path"] in streams:
                    assert (
                        stored.get(file["path"], b"")[: file["size"]] == streams[file["path"]][: file["size"]]
                    )
            if victim == "agent":
                cluster.agents["a"].start()
            command.send_signal(signal.SIGCONT)
            assert command.wait(90) == 0 or victim == "client", command.stderr.read()
    for path, stream in streams.items():
        append(laptop / path, stream[(laptop / path).stat().st_size :])
    upload(cluster, laptop, "--name", "torn", client=client)
    source, stored = files_under(laptop), stored_files(cluster, board)
    assert [path for path in {*source, *stored} if stored.get(path) != source.get(path)] == []
    assert cluster.api.get("/uploads")["usedBytes"] == sum(map(len, source.values()))
    board.view("request")
    board.source_says("ok")
