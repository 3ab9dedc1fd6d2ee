"""Training jobs, from their submission to their curves."""

import json
import os

import pytest

from harness.cluster import all_containers
from harness.jobs import Job, board_of, shell, submit, train
from harness.system import wait_for

MEET = """
import os, socket, time
rank, address = int(os.environ["RANK"]), (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
if rank == 0:
    server = socket.create_server(("", address[1]))
    while not (heard := server.accept()[0].recv(100)):
        pass
    print("heard", heard.decode())
else:
    for _ in range(200):
        try:
            with socket.create_connection(address, 5) as chief:
                chief.sendall(b"rank 1")
                chief.recv(1)
            time.sleep(0.1)
            if os.path.exists(os.environ["TBHUB_OUTPUT"] + "/met"):
                break
        except OSError:
            if os.path.exists(os.environ["TBHUB_OUTPUT"] + "/met"):
                break
            time.sleep(0.1)
open(os.environ["TBHUB_OUTPUT"] + "/met", "a").close()
"""


@pytest.fixture
def cluster(make_job_cluster):
    return make_job_cluster()


def test_jobs_are_compared_in_one_board_while_they_run(cluster, runtime):
    cluster.add_agent("a", runtime)
    first = train(cluster, "--until", "go", params={"lr": 0.5}).prints("training")
    board = first.board()
    wait_for(lambda: board.scalars(first.run()) == [8, 4, 2])
    assert first["state"] == "STATE_RUNNING"

    pair = train(cluster, "--into", "$AIP_TENSORBOARD_LOG_DIR", params={"lr": 0.75}, replicas=2).succeeded()
    own = train(
        cluster, "--into", "$PAI_OUTPUT_TENSORBOARD", params={"lr": 0}, logs=str(cluster.logs / "own")
    )
    (cluster.code / "go").touch()
    curves = {
        first.succeeded().run(): [8, 4, 2, 1],
        pair.run(): [8, 2, 0.5],
        pair.run("/rank-1"): [9, 2.25, 0.5625],
        own.succeeded().run(): [8, 8, 8],
    }
    wait_for(lambda: {run: board.scalars(run) for run in board.runs()} == curves)
    assert list((cluster.logs / "own" / own.id).glob("*tfevents*"))
    request = {"experimentName": "", "allowedStatuses": ["STATUS_UNKNOWN"], "sliceSize": 10}
    groups = board.view("data/plugin/hparams/session_groups", "POST", data=json.dumps(request)).json()
    assert sorted(group["hparams"]["lr"] for group in groups["sessionGroups"]) == [0, 0.5, 0.75]

    trials = cluster.api.get(f"/experiments/{first['experimentId']}/trials")["trials"]
    assert [(trial["jobId"], trial["state"]) for trial in trials] == [
        (job.id, "STATE_COMPLETED") for job in (first, pair, own)
    ]
    wait_for(lambda: list(all_containers(cluster.folder, cluster.id)) == [f"{board.id}.1"])
    wait_for(lambda: not list(cluster.folder.glob("state-a/jobs/*")))


def test_the_experiments_link_starts_and_wakes_its_one_board(make_job_cluster):
    cluster = make_job_cluster(tensorboard_timeout=1)
    cluster.add_agent()
    viewer = cluster.api.add_user("vera")
    cluster.api.add_workspace("lab", vera="viewer")
    job = train(cluster, "--until", "go", workspace="lab").prints("training")
    link = job["tensorboardUrl"].removeprefix(cluster.url)
    place = viewer.raw("GET", link).headers["Location"]
    board = board_of(cluster.api, job["experimentId"])
    assert place == board.path
    assert board.ended() == "idle"
    assert job["state"] == "STATE_RUNNING"
    assert viewer.raw("GET", link).headers["Location"] == place
    assert board["state"] != "STATE_TERMINATED"
    assert len(cluster.api.boards()) == 1


def test_a_job_is_told_where_to_write_and_who_its_peers_are(cluster, runtime):
    cluster.add_agent("a", runtime)
    script = 'env; echo "UID=$(id -u)"; echo weights >"$AIP_MODEL_DIR/$RANK"'
    job = shell(cluster.api, script, replicas=2, params={"batch-size": 8}, environment=["A=b c"]).succeeded()
    chief, worker = job.variables(0), job.variables(1)
    output = f"{cluster.logs}/out/jobs/{job.id}"
    assert (chief["AIP_MODEL_DIR"], chief["AIP_CHECKPOINT_DIR"]) == (
        f"{output}/model/",
        f"{output}/checkpoints/",
    )
    assert chief["AIP_TENSORBOARD_LOG_DIR"] == chief["PAI_OUTPUT_TENSORBOARD"] == job["logs"] + "/"
    assert worker["AIP_TENSORBOARD_LOG_DIR"] == job["logs"] + "/rank-1/"
    assert sorted(os.listdir(f"{output}/model")) == ["0", "1"]
    assert (chief["CLOUD_ML_JOB_ID"], chief["PAI_HPS_BATCH_SIZE"], chief["A"]) == (job.id, "8", "b c")
    assert (chief["TBHUB_PARAM_BATCH_SIZE"], chief["TBHUB_PARAMS"]) == ("8", chief["PAI_HPS"])
    assert [(one["RANK"], one["WORLD_SIZE"]) for one in (chief, worker)] == [("0", "2"), ("1", "2")]
    layout = json.loads(worker["CLUSTER_SPEC"])
    assert layout["task"] == {"type": "workerpool0", "index": 1}
    assert layout["cluster"]["workerpool0"][0] == f"{worker['MASTER_ADDR']}:{worker['MASTER_PORT']}"
    assert chief["UID"] != "0"


@pytest.mark.parametrize("agents", ["a", "ab"])
def test_ranks_reach_each_other(cluster, runtime, agents):
    for name in agents:
        cluster.add_agent(name, runtime, jobs={"cpus": 2 / len(agents)}, shared_roots=[str(cluster.logs)])
    job = submit(cluster.api, "python3", "-c", MEET, replicas=2).succeeded()
    assert {rank["agentId"] for rank in job["ranks"]} == set(agents)
    assert job.printed(0)[-1] == "heard rank 1"


def test_each_end_has_its_cause_and_keeps_the_curves(cluster, runtime):
    cluster.add_agent("a", runtime)
    failed = train(cluster, "--code", "3")
    cancelled = train(cluster, "--until", "never").prints("training").cancel()
    late = shell(cluster.api, "sleep 100", timeout="1s")
    missing = submit(cluster.api, "no-such-program")
    pair = shell(cluster.api, '[ "$RANK" = 0 ] && sleep 100; echo broken; exit 7', replicas=2)
    assert [job.ended() for job in (failed, cancelled, late, missing, pair)] == [
        *("failed", "killed", "expired", "failed", "failed")
    ]
    assert failed["exitMessage"] == "it exited with code 3\nIts last log lines:\n  training\n  done" or (
        runtime == "process" and failed["exitMessage"].endswith("training\n  done")
    )
    assert (failed["exitCode"], cancelled["state"], missing["exitCode"]) == (3, "STATE_CANCELLED", 127)
    assert "no-such-program" in missing["exitMessage"]
    assert "time limit of 1s" in late["exitMessage"]
    assert pair["exitMessage"].startswith("rank 1: it exited with code 7")
    board = failed.board()
    wait_for(lambda: board.scalars(failed.run()) == [8, 4, 2])
    # The last point was written in answer to SIGTERM.
    wait_for(lambda: board.scalars(cancelled.run()) == [8, 4, 2, 1])

    cluster.api.call("DELETE", f"/jobs/{failed.id}")
    assert cluster.api.refusal("GET", f"/jobs/{failed.id}")[0] == 404
    assert len(cluster.api.get(f"/experiments/{late['experimentId']}/trials")["trials"]) == 5


def test_a_job_that_ignores_sigterm_is_killed_with_its_children(cluster):
    cluster.add_agent()
    job = shell(cluster.api, "trap '' TERM; setsid sleep 100 & echo $!; echo ready; wait").prints("ready")
    assert cluster.api.refusal("DELETE", f"/jobs/{job.id}")[1].endswith("cancel it first")
    assert job.cancel().ended() == "killed"
    assert not os.path.exists(f"/proc/{job.printed()[-2]}")


def test_a_burst_of_lines_arrives_whole_and_as_text(cluster, runtime):
    cluster.add_agent("a", runtime)
    job = shell(cluster.api, r"seq 15000; printf '10%%\r100%%\n\033[2Jend'").succeeded()
    assert job.printed()[-15002:] == [*map(str, range(1, 15001)), "100%", r"\x1b[2Jend"]


def test_gpus_go_to_one_job_at_a_time_and_to_no_board(cluster):
    cluster.add_agent(jobs={"gpus": [0, 1, 2]})
    script = 'echo "GPUS=$CUDA_VISIBLE_DEVICES"; echo ready; sleep 100'
    first = shell(cluster.api, script, gpus=2).prints("ready")
    second = shell(cluster.api, script, gpus=1, replicas=2)
    assert (second["state"], second["waitReason"]) == (
        "STATE_QUEUED",
        "waiting for free CPUs, memory or GPUs",
    )
    assert first.board().allocations()[0]["slots"] == 0
    first.cancel()
    second.prints("ready", 2)
    assert [first.variables()["GPUS"], *(second.variables(rank)["GPUS"] for rank in (0, 1))] == [
        "0,1",
        "0",
        "1",
    ]


def test_what_cannot_work_is_refused_at_once_and_leaves_nothing(make_job_cluster):
    cluster = make_job_cluster(quotas={"jobs_per_user": 1})
    cluster.add_agent(memory="4G")

    def refusal(api=cluster.api, **changes):
        return api.refusal("POST", "/jobs", {"experiment": "e", "command": ["true"], **changes})

    for changes, status, words in [
        ({"gpus": 1}, 400, "could never run"),
        ({"replicas": 5}, 400, "could never run"),
        ({"command": []}, 400, "command: give the program"),
        ({"replica": 2}, 400, "replicas"),
        ({"output": "/etc"}, 403, "allowed_paths"),
        ({"mounts": ["/etc"]}, 403, "allowed_paths"),
        ({"output": "s3://nowhere/x"}, 403, "stores"),
        ({"image": "stranger"}, 403, "allowed_images"),
        ({"serviceAccount": "x"}, 403, "no service account"),
        ({"experiment": None, "experimentId": 99}, 404, "no experiment"),
    ]:
        answer = refusal(**changes)
        assert answer[0] == status and words in answer[1], answer
    assert "take only admins' jobs" in refusal(cluster.api.add_user("ada"))[1]
    assert cluster.api.get("/experiments")["experiments"] == []
    shell(cluster.api, "sleep 100")
    assert refusal()[0] == 429

    cluster.master.stop()
    cluster.start_master(jobs={"enabled": False})
    assert refusal() == (
        403,
        "jobs are off; the operator turns them on with jobs.enabled in the master's config",
    )


def test_a_repeated_submission_is_one_job(cluster):
    body, headers = {"experiment": "e", "command": ["true"]}, {"Idempotency-Key": "k"}
    cluster.add_agent()
    ids = {cluster.api.request("POST", "/jobs", body, headers=headers).json()["job"]["id"] for _ in range(2)}
    assert len(ids) == len(cluster.api.get("/jobs")["jobs"]) == 1
    assert cluster.api.refusal("POST", "/jobs", {**body, "name": "other"}, headers=headers)[0] == 409


def test_the_command_line(cluster):
    cluster.add_agent()

    def cli(*arguments):
        return cluster.cli("job", *arguments, cwd=cluster.code)

    done = cli("run", "-e", "mnist", "--name", "one", "-p", "lr=0.25", "--", "python3", "train.py")
    assert (done.returncode, done.stdout.splitlines()[-2:]) == (0, ["training", "done"]), done.stderr
    assert f"Its curves: {cluster.url}/experiments/1/tensorboard" in done.stderr
    failed = cli("run", "-e", "1", "--replicas", "2", "--", "sh", "-c", "echo $RANK; exit $RANK")
    assert failed.returncode == 1
    assert "[1] 1\n" in failed.stdout
    assert failed.stderr.endswith("did not succeed: rank 1: it exited with code 1\n")

    job = Job(cluster.api, cli("run", "-e", "mnist", "-d", "--", "sleep", "100").stdout.strip())
    assert [row.split()[3] for row in cli("list").stdout.splitlines()] == ["EXPERIMENT", *["mnist"] * 3]
    assert "lr=0.25" in cli("list", "-e", "1").stdout
    assert cli("logs", "one").stdout.endswith("training\ndone\n")
    assert "cancel it first" in cli("delete", job.id[:8]).stderr
    assert cli("cancel", job["name"]).returncode == 0
    assert job.ended() == "killed"
    assert "State cancelled" in " ".join(cli("show", job.id).stdout.split())
    assert cli("delete", job.id).returncode == 0
    assert "no job has the name or ID" in cli("logs", job.id[:8]).stderr
    stray = cli("run", "-e", "mnist", "python3", "train.py")
    assert (stray.returncode, "goes after --" in stray.stderr) == (2, True)
