"""Fills a release with one of each thing that it stores, and freezes that. Run it through `keep`."""

import contextlib
import gzip
import hashlib
import io
import json
import re
import shutil
import subprocess
import sys
import tarfile
from datetime import datetime, timezone
from pathlib import Path

from harness import releases
from harness.api import Board
from harness.cluster import Cluster, keepers_under
from harness.jobs import shell
from harness.postgres import Postgres
from harness.profiling import Capture
from harness.releases import HOME
from harness.runs import events
from harness.system import BINARY, ROOT, wait_for

LOGS = HOME / "logs"
EVENT_FILE = "events.out.tfevents.1"
TRAINING = f"""
    cp {EVENT_FILE} "$AIP_TENSORBOARD_LOG_DIR"
    python3 kineto_client.py &
    until [ -e "$1" ]; do sleep 0.05; done
    kill $!
    echo "done: ü"
"""


def write_logs():
    for folder, values in {"runs/a": [3, 2, 1], "runs/b": [6, 5, 4], "code": [9, 8]}.items():
        (LOGS / folder).mkdir(parents=True)
        (LOGS / folder / EVENT_FILE).write_bytes(events(values))
    shutil.copy(ROOT / "tests/harness/scripts/kineto_client.py", LOGS / "code")


def add_people(admin):
    ada = admin.add_user("ada", displayName="Ada Ü")
    bob = admin.add_user("bob")
    admin.call("PATCH", f"/users/{ada.id}", {"quota": {"boards": 9}})
    admin.call("PATCH", f"/users/{admin.add_user('gone').id}", {"active": False})
    workspace = admin.add_workspace("lab", ada="editor", bob="viewer")
    admin.call("PATCH", f"/workspaces/{workspace}", {"quota": {"boards": 7}})
    return ada, bob, workspace


def add_experiment(owner, name, **config):
    experiment = owner.experiment(name, checkpoint_storage=str(LOGS / "storage"), **config)
    for rate in (0.5, 0.25):
        trial = owner.trial(experiment, name=f"lr={rate}", hparams={"lr": rate})
        owner.report(trial, 3, [{"loss": rate**step} for step in range(3)])
        owner.report(trial, 3, group="validation", accuracy=1 - rate)
        assert owner.raw("POST", "/task-logs", json=[{"task_id": trial["taskId"], "log": "epoch 1"}]).ok
        owner.call("PATCH", f"/trials/{trial['id']}", {"state": "STATE_COMPLETED"})
    return experiment


def start_board(cluster, owner, state, *arguments):
    """Returns the command, and what its board showed."""
    arguments = ["--idle-timeout", "0" if state == "running" else "10m", *map(str, arguments)]
    started = cluster.cli(
        "start", "--json", *arguments, environment={"TBHUB_MASTER": cluster.url, "TBHUB_TOKEN": owner.token}
    )
    assert started.returncode == 0, started.stderr
    board = Board(owner, json.loads(started.stdout)["tensorboard"]["id"]).running()
    wait_for(lambda: all(source["state"] == "ok" for source in board.sources()))
    tags = wait_for(lambda: board.view("data/plugin/scalars/tags").json())
    points = {run: {tag: board.points(run, tag) for tag in tags[run]} for run in tags}
    return {"id": board.id, "state": state, "arguments": arguments, "points": points}


def start_job(admin, name):
    job = shell(admin, TRAINING.replace("$1", name), name=name, workDir=str(LOGS / "code")).prints("training")
    return job, Capture(job, steps=2).succeeded()


def describe_job(job, capture):
    [trace] = capture["ranks"][0]["traces"]
    content = job.api.raw("GET", "/api/v1" + trace["path"]).content
    return {"id": job.id, "trace": trace["path"], "sha256": hashlib.sha256(content).hexdigest()}


def fill(cluster):
    """Returns the facts that a later build must bear out, and leaves the master and the agent stopped."""
    admin = cluster.api
    write_logs()
    agent = releases.add_agent(cluster)
    ada, bob, workspace = add_people(admin)
    shared, private = add_experiment(ada, "mnist", workspace="lab"), add_experiment(ada, "own")

    sleeping = start_board(
        cluster, ada, "sleeping", f"base={LOGS}/runs/*", "--exclude", "b", "--memory", "2G"
    )
    # Disabling an agent puts its boards to sleep as idleness would, with no timeout to wait for.
    admin.post("/agents/a/disable")
    assert Board(ada, sleeping["id"]).ended() == "idle"
    admin.post("/agents/a/enable")
    boards = [
        sleeping,
        start_board(cluster, ada, "killed", LOGS / "runs/b", "--description", "an old idea"),
        start_board(cluster, ada, "running", LOGS / "runs"),
        start_board(cluster, ada, "running", "--experiment", shared, "--workspace", "lab"),
        start_board(cluster, ada, "running", "--experiment", private, "--", "--samples_per_plugin=images=5"),
    ]
    killed = Board(ada, boards[1]["id"])
    killed.act("kill")
    assert killed.ended() == "killed"
    for board in (boards[0], boards[2]):
        board["share"] = Board(ada, board["id"]).share(description="for the paper")["key"]

    ended, unheard = start_job(admin, "ended"), start_job(admin, "unheard")
    jobs = [describe_job(*ended), describe_job(*unheard)]
    (LOGS / "code/ended").touch()
    ended[0].succeeded()
    tokens = {
        name: user.post("/tokens", {"description": "a script"})["token"]
        for name, user in {"admin": admin, "ada": ada, "bob": bob}.items()
    }
    revoked = ada.post("/tokens", {"description": "leaked"})
    ada.call("DELETE", f"/tokens/{revoked['tokenId']}")
    paths = paths_to_read(admin, workspace, boards, jobs)

    # The second job ends while the master is away, so only the agent's state tells of its end.
    cluster.master.stop()
    (LOGS / "code/unheard").touch()
    record = HOME / f"state-a/jobs/{unheard[0].id}.1/rank.json"
    wait_for(lambda: "exit" in json.loads(record.read_text()) and not keepers_under(HOME))
    agent.stop()
    return {
        "cluster": cluster.id,
        "tokens": tokens,
        "session": ada.token,
        "revoked": revoked["token"],
        "boards": boards,
        "jobs": jobs,
        "replies": dict.fromkeys(paths),
    }


def paths_to_read(admin, workspace, boards, jobs):
    paths = ["/users", "/tokens?all=true", "/workspaces", f"/workspaces/{workspace}/members", "/quotas"]
    paths += ["/experiments", f"/audit?beforeId={admin.audit()[-1]['id'] + 1}"]
    for experiment in admin.get("/experiments")["experiments"]:
        paths.append(f"/experiments/{experiment['id']}/trials?metricNames=true&curve=loss")
        trials = admin.get(f"/experiments/{experiment['id']}/trials")["trials"]
        paths += [f"/trials/{trial['id']}/logs" for trial in trials]
    for board in boards:
        paths += [f"/tensorboards/{board['id']}{part}" for part in ("", "/shares")]
    for job in jobs:
        paths += [f"/jobs/{job['id']}{part}" for part in ("", "/captures")]
    return paths + [f"/tasks/{task['id']}{part}" for task in boards + jobs for part in ("", "/logs")]


def dump_of(postgres, database):
    # The lines left out hold a random key, which older versions of psql do not know.
    dump = postgres.run("pg_dump", database, "--no-owner", "--no-privileges")
    return re.sub(r"^\\(un)?restrict .*\n?", "", dump, flags=re.M).strip().encode() + b"\n"


def archive_of(*names):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name in names:
            archive.add(
                HOME / name, name, filter=lambda entry: None if "__pycache__" in entry.name else entry
            )
    return content.getvalue()


def main(checkout):
    version = subprocess.check_output([BINARY, "--version"], text=True).split()[1]
    folder = releases.FOLDER / version
    if version in releases.versions():
        sys.exit(f"{folder} exists, and what a release stored never changes")
    with contextlib.closing(Postgres()) as postgres:
        with releases.empty_home():
            with contextlib.closing(Cluster(postgres, HOME, **releases.CONFIG)) as cluster:
                facts = fill(cluster)
            dump, files = dump_of(postgres, cluster.config["db"]["name"]), archive_of("logs", "state-a")
        for private in (ROOT, checkout):
            assert str(private).encode() not in dump + files, f"the data names {private}"
        folder.mkdir(exist_ok=True)
        (folder / "database.sql").write_bytes(dump)
        (folder / "files.tar.gz").write_bytes(gzip.compress(files))

        kept_at = datetime.now(timezone.utc).isoformat()
        with releases.reopened(postgres, version, kept_at) as cluster:
            for path in facts["replies"]:
                facts["replies"][path] = releases.read(cluster, facts["tokens"]["admin"], path)
    facts = {"kept_at": kept_at, "migrations": releases.migration_hashes(checkout), **facts}
    (folder / "facts.json").write_text(json.dumps(facts, indent=1, ensure_ascii=False) + "\n")
    print(f"Kept {folder}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
