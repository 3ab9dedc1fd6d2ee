"""Jobs through restarts, lost agents and stores that fail."""

import contextlib
import os
import shutil
import signal
import subprocess

import pytest

from harness import docker
from harness.cluster import all_containers
from harness.jobs import Job, shell, train
from harness.runs import events, padding
from harness.system import BINARY, clean_environment, wait_for
from harness.tunnel import LossyDockerDoor


def count_runs(cluster, job):
    return len((cluster.logs / f"out/jobs/{job.id}/runs").read_text().split())


ONCE = 'echo run >>"$TBHUB_OUTPUT/runs"; exec python3 train.py --until go'


def test_a_job_survives_restarts_and_ends_out_of_sight(make_job_cluster, runtime):
    cluster = make_job_cluster()
    agent = cluster.add_agent("a", runtime)
    job = shell(cluster.api, ONCE, workDir=str(cluster.code), replicas=2).prints("training", 2)
    follower = subprocess.Popen(
        [BINARY, "job", "logs", "--follow", "--rank", "0", job.id],
        env=clean_environment(cluster.folder, TBHUB_MASTER=cluster.url, TBHUB_TOKEN=cluster.api.token),
        stdout=subprocess.PIPE,
        text=True,
    )
    assert "[0] training\n" in iter(follower.stdout.readline, "")
    for end in (agent.kill, agent.stop):
        cluster.master.kill()
        end()
        agent.start()
        cluster.start_master()
        wait_for(lambda: cluster.is_connected("a"))
        assert job["state"] == "STATE_RUNNING"

    agent.kill()
    (cluster.code / "go").touch()
    wait_for(lambda: all(path.stat().st_size > 300 for path in cluster.logs.rglob("*tfevents*")))
    agent.start()
    assert job.succeeded()["exitCode"] == 0
    assert count_runs(cluster, job) == 2
    assert [job.printed(rank)[-2:] for rank in (0, 1)] == [["training", "done"]] * 2
    assert job.printed().count("training") == 2
    assert (follower.communicate(timeout=30)[0], follower.returncode) == ("[0] done\n", 0)


def test_lines_that_dockers_streams_lost_arrive_once(make_job_cluster, images):
    cluster = make_job_cluster()
    path = str(cluster.folder / "docker.sock")
    script = "echo warning >&2; echo first; until [ -e go ]; do sleep 0.02; done; echo last; echo error >&2"

    def has_printed():
        return "first" in docker.run("logs", *cluster.containers().values())

    with contextlib.closing(LossyDockerDoor(path, may_fail=has_printed)):
        cluster.add_agent("a", "docker", docker_socket=path)
        job = shell(cluster.api, script, workDir=str(cluster.code)).prints("first")
        (cluster.code / "go").touch()
        assert sorted(job.succeeded().printed()) == ["error", "first", "last", "warning"]


def test_an_agent_killed_at_any_stage_of_a_start_runs_the_job_once(make_job_cluster, runtime):
    cluster = make_job_cluster()
    agent = cluster.add_agent("a", runtime)
    (cluster.code / "go").touch()
    for stage in ("log.jsonl", "control", '"started":true'):
        job = shell(cluster.api, ONCE, workDir=str(cluster.code))
        folder = cluster.folder / f"state-a/jobs/{job.id}.1"

        def reached(folder=folder, stage=stage):
            record = folder / "rank.json"
            return (folder / stage).exists() or (record.exists() and stage in record.read_text())

        wait_for(reached, interval=0.001)
        agent.kill()
        agent.start()
        assert count_runs(cluster, job.succeeded()) == 1


@pytest.mark.skipif(os.geteuid() != 0, reason="only root gives folders away")
@pytest.mark.parametrize(("call", "count"), [*(("fchown", count) for count in range(1, 6)), ("fchmod", 1)])
def test_an_agent_killed_while_it_makes_a_folder_finishes_it_afterwards(make_job_cluster, call, count):
    """Five go to the job's user: its hooks, output, model, checkpoints and logs. `out` is shared."""
    cluster = make_job_cluster()
    cluster.logs.chmod(0o1777)
    only = ["-P", cluster.logs / "out"] if call == "fchmod" else []
    fault = ["-e", f"trace={call}", "-e", f"inject={call}:error=EINTR:signal=KILL:when={count}", *only]
    killed = cluster.add_agent(wrapper=["strace", "--follow-forks", *fault])
    job = shell(
        cluster.api, 'touch "$TBHUB_OUTPUT/a" "$AIP_MODEL_DIR/b" "$AIP_CHECKPOINT_DIR/c" /tmp/tensorboard/d'
    )
    assert killed.process.wait(30) == -signal.SIGKILL
    cluster.add_agent()
    job.succeeded()
    folders = ["out", "out/jobs", f"out/jobs/{job.id}", f"out/jobs/{job.id}/model"]
    assert [(cluster.logs / name).stat().st_mode & 0o7777 for name in folders] == [
        0o1777,
        0o1777,
        0o755,
        0o755,
    ]


def test_a_lost_agent_fails_the_job_and_nothing_runs_again(make_job_cluster, runtime):
    cluster = make_job_cluster(resource_pools=[{"pool_name": "default", "agent_reconnect_wait": "1s"}])
    agent = cluster.add_agent("a", runtime)
    job = shell(cluster.api, ONCE, workDir=str(cluster.code)).prints("training")
    cluster.add_agent("spare", runtime)
    agent.kill()
    assert job.ended() == "agent_lost"
    assert (job["state"], job["exitMessage"]) == ("STATE_FAILED", "agent a was lost")
    agent.start()
    wait_for(lambda: not all_containers(cluster.folder, cluster.id))
    assert count_runs(cluster, job) == 1


def test_an_agent_that_lost_its_records_does_not_start_the_job_again(make_job_cluster, images):
    cluster = make_job_cluster()
    agent = cluster.add_agent("a", "docker")
    job = shell(cluster.api, ONCE, workDir=str(cluster.code)).prints("training")
    agent.kill()
    shutil.rmtree(cluster.folder / "state-a/jobs")
    agent.start()
    assert (job.ended(), job["exitMessage"]) == ("failed", "agent a came back without it")
    wait_for(lambda: not all_containers(cluster.folder, cluster.id))
    assert count_runs(cluster, job) == 1


@pytest.mark.parametrize("store", ["s3", "gcs"])
def test_files_reach_the_bucket_as_it_runs_and_when_it_is_killed(make_job_cluster, request, store, runtime):
    bucket = request.getfixturevalue(store)
    cluster = make_job_cluster(stores=[bucket.config])
    cluster.add_agent("a", runtime)
    job = train(cluster, "--until", "never", output=bucket.uri + "/sweep", replicas=2).prints("training", 2)
    board = job.board()
    wait_for(
        lambda: [board.scalars(job.run(rank)) for rank in ("", "/rank-1")] == [[8, 4, 2], [9, 4.5, 2.25]]
    )
    assert job.cancel().ended() == "killed"
    wait_for(lambda: board.scalars(job.run()) == [8, 4, 2, 1])

    crashed = shell(cluster.api, "python3 train.py; kill -KILL $$", workDir=str(cluster.code))
    assert (crashed.ended(), crashed["exitCode"]) == ("failed", 128 + signal.SIGKILL)
    assert crashed["logs"].startswith(bucket.uri + "/sweep/")
    wait_for(lambda: board.scalars(crashed.run()) == [8, 4, 2])


def test_a_large_event_file_is_sent_once_and_links_never(make_job_cluster, s3):
    cluster = make_job_cluster(stores=[s3.config])
    cluster.add_agent()
    (cluster.code / "early").write_bytes(events([3]) + padding(9_000_000) + events([2], 1))
    (cluster.code / "late").write_bytes(events([1], 2))
    script = f"""
        file=/tmp/tensorboard/events.out.tfevents.1
        cat early >$file; echo weights >"$AIP_MODEL_DIR/model ü.pt"
        ln -s {cluster.folder}/state-a/key "$TBHUB_OUTPUT/key"; ln -s /etc /tmp/tensorboard/etc
        mkfifo "$TBHUB_OUTPUT/pipe"
        until [ -e go ]; do sleep 0.05; done
        cat late >>$file
    """
    job = shell(cluster.api, script, workDir=str(cluster.code), output=s3.uri)
    board = job.board()
    wait_for(lambda: board.scalars(job.run()) == [3, 2])
    wait_for(lambda: f"jobs/{job.id}/model/model ü.pt" in s3.contents())
    s3.relay.seen.clear()
    s3.relay.fault = lambda request: (
        request.command == "PUT" and "part000002" not in request.path and (403, "No")
    )
    (cluster.code / "go").touch()
    job.succeeded()
    wait_for(lambda: board.scalars(job.run()) == [3, 2, 1])
    *parts, model = s3.contents().values()
    assert b"".join(parts) == (cluster.code / "early").read_bytes() + (cluster.code / "late").read_bytes()
    assert (len(parts), model) == (3, b"weights\n")


def test_a_store_that_is_down_is_waited_for_and_one_that_refuses_loses_nothing(make_job_cluster, s3):
    cluster = make_job_cluster(stores=[s3.config])
    agent = cluster.add_agent(jobs={"disk": "1M"})
    s3.relay.fault = (503, "SlowDown")
    job = train(cluster, "--until", "go", output=s3.uri)
    wait_for(lambda: any(line.startswith("Cannot upload yet") for line in job.printed()))
    (cluster.code / "go").touch()
    job.prints("done")
    agent.stop()
    s3.relay.fault = None
    agent.start()
    job.succeeded()
    assert len(s3.contents()) == 1

    large = shell(cluster.api, 'head -c 2M /dev/zero >"$TBHUB_OUTPUT/big"; sleep 100')
    assert large.ended() == "failed"
    assert "the agent's jobs.disk" in large["exitMessage"]

    s3.relay.fault = (403, "AccessDenied")
    refused = train(cluster)
    assert refused.ended() == "failed"
    kept = cluster.folder / f"state-a/unsent/{refused.id}.1"
    assert "no permission" in refused["exitMessage"]
    assert str(kept) in refused["exitMessage"]
    assert list(kept.glob("logs/*tfevents*"))


def test_a_job_submitted_through_a_follower_outlives_the_leader(make_job_cluster):
    cluster = make_job_cluster()
    follower = cluster.add_master()
    cluster.add_agent()
    job = shell(follower.api, ONCE, workDir=str(cluster.code)).prints("training")
    cluster.master.kill()
    wait_for(lambda: follower.role() == "leader")
    (cluster.code / "go").touch()
    assert count_runs(cluster, Job(follower.api, job.id).succeeded()) == 1


def test_a_job_over_its_disk_limits_fails_and_its_excess_is_not_sent(make_job_cluster, s3):
    cluster = make_job_cluster(stores=[s3.config])
    cluster.add_agent(jobs={"disk": "1M"})
    deep = 'cd "$TBHUB_OUTPUT"; mkdir -p $(printf "d/%.0s" $(seq 40))'
    jobs = [
        shell(cluster.api, script, output=s3.uri)
        for script in ['truncate -s 1T "$TBHUB_OUTPUT/x"; sleep 100', deep + "; sleep 100", deep]
    ]
    for job in jobs:
        assert job.ended() == "failed" and "jobs.disk" in job["exitMessage"]
    wait_for(lambda: not list(cluster.folder.glob("state-a/jobs/*")))


def test_a_running_job_uploads_with_credentials_that_were_reloaded(make_job_cluster, s3):
    cluster = make_job_cluster(stores=[{**s3.config, "secret_key": "an-outdated-secret"}])
    cluster.add_agent()
    job = train(cluster, "--until", "go", output=s3.uri).prints("training")
    cluster.write_config("master", {**cluster.config, "stores": [s3.config]})
    cluster.master.process.send_signal(signal.SIGHUP)
    board = job.board()
    wait_for(lambda: board.scalars(job.run()) == [8, 4, 2])
    (cluster.code / "go").touch()
    job.succeeded()


def test_a_job_can_make_sockets_in_its_temporary_folder(make_job_cluster):
    cluster = make_job_cluster()
    cluster.add_agent()
    shell(cluster.api, "python3 -c 'import multiprocessing; multiprocessing.Manager()'").succeeded()
