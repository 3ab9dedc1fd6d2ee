"""The manual, as a reader follows it. Each page's commands run in order, at a terminal."""

import functools
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from harness import docker, manual
from harness.api import Api, Board
from harness.cluster import PASSWORD, Service, run_cli
from harness.determined import PROGRAMS
from harness.jobs import Job
from harness.manual import DOCS, blocks_of
from harness.profiling import small_client
from harness.runs import write_run
from harness.system import BINARY, ROOT, STAND_IN_BOARD, clean_environment, wait_for
from harness.terminal import at_terminal

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
# These pages need root or a build, so their commands have tests of their own.
TESTED_ELSEWHERE = {
    "operator/getting-started.md": "test_packages.py",
    "operator/install.md": "test_packages.py",
    "operator/kubernetes.md": "kubernetes/test_release.py",
}
NEEDS_ROOT = re.compile(r"^(sudo|pg_dump|pg_restore) ", re.M)


class Reader:
    """Ada, who has logged in, and is in her folder with a few runs."""

    def __init__(self, cluster, **fields):
        self.cluster = cluster
        self.api = cluster.api.add_user("ada", **fields)
        self.folder = cluster.logs / "ada"
        for run in ("baseline", "tuned", "tuned/eval"):
            write_run(self.folder / "runs" / run)
        self.folder.chmod(0o777)
        self.examples = {"https://tbhub.example.org": cluster.url, "/srv/ml": str(cluster.logs)}
        assert (
            run_cli(cluster.folder, "login", cluster.url, "-u", "ada", input=manual.PASSWORD).returncode == 0
        )

    def follow(self, page, programs=PROGRAMS):
        script = ""
        for block in blocks_of(page):
            text = functools.reduce(lambda text, pair: text.replace(*pair), self.examples.items(), block.text)
            if block.file_name:
                (self.folder / block.file_name).write_text(text)
            elif block.language == "sh" and not NEEDS_ROOT.search(text):
                script += text
        environment = clean_environment(self.cluster.folder)
        environment["PATH"] = f"{BINARY.parent}:{programs}:{environment['PATH']}"
        command = ["bash", "-exo", "pipefail", "-c", script]
        code, shown = at_terminal(command, manual.ANSWERS, env=environment, cwd=self.folder)
        assert code == 0, shown
        return shown

    def board(self, name):
        [found] = [board for board in self.api.boards() if board["name"] == name]
        return Board(self.api, found["id"])


def test_user_getting_started(cluster):
    cluster.add_agent()
    reader = Reader(cluster)
    run_cli(cluster.folder, "logout")
    reader.examples["https://tbhub.example.org"] = f"https://localhost:{cluster.port}"
    shown = reader.follow("user/getting-started.md")
    assert "fingerprint" in shown and "as ada" in shown
    [key] = re.findall(r"&key=(\S+)", shown, re.M)
    assert reader.board("baselines").seen_by(Api(cluster.url, key)).runs() == [
        "baseline",
        "tuned",
        "tuned/eval",
    ]


def test_user_boards(quick_cluster):
    reader = Reader(quick_cluster)
    reader.follow("user/boards.md")
    assert [(board["name"], board["description"]) for board in reader.api.boards()] == [
        ("small-model", "The runs for the report")
    ]


def test_user_sources(make_cluster, s3, folder):
    s3.put_folder(write_run(folder / "bucket/mnist").parent)
    cluster = make_cluster(stores=[s3.config])
    cluster.add_agent(python=str(STAND_IN_BOARD))
    reader = Reader(cluster)
    reader.examples["s3://logs"] = s3.uri
    reader.follow("user/sources.md")
    assert [source["name"] for source in reader.board("comparison")["sources"]] == ["after", "mnist"]
    # The page says that the flag is needed there.
    assert run_cli(folder, "start", "runs/tuner", cwd=reader.folder).returncode == 1


def test_user_sharing(quick_cluster):
    reader = Reader(quick_cluster)
    quick_cluster.api.add_workspace("vision", ada="editor")
    token = reader.api.post("/tokens")["token"]
    assert "the reviewers" in reader.follow("user/sharing.md")
    reader.api = Api(quick_cluster.url, token)
    assert reader.board("team-runs")["workspaceName"] == "vision"
    assert reader.board("nightly")["username"] == "ada"


def test_user_experiments(quick_cluster):
    reader = Reader(quick_cluster)
    shown = reader.follow("user/experiments.md")
    imported, experiment = reader.api.get("/experiments")["experiments"]
    assert list(reader.api.trials(imported["id"])) == ["baseline", "tuned"]
    assert (experiment["name"], experiment["state"]) == ("cifar", "STATE_COMPLETED")
    assert f"  {reader.folder}/runs/baseline\n" in shown and list(reader.folder.glob("runs/baseline/events*"))


def test_user_runs(quick_cluster):
    reader = Reader(quick_cluster)
    shown = reader.follow("user/runs.md")
    lines = {
        name: (reader.folder / f"{name}.csv").read_text().count("\n") for name in ("runs", "points", "all")
    }
    assert lines == {"runs": 4, "points": 10, "all": 10} and shown.count('{"run":"tuned') == 6


def test_user_uploads(keeping):
    reader = Reader(keeping())
    (reader.folder / "train.py").write_text("print('training')")
    shown = reader.follow("user/uploads.md")
    assert "training" in shown and reader.board("table-2").runs() == ["baseline", "tuned", "tuned/eval"]
    assert [one["tensorboard"]["name"] for one in reader.api.get("/uploads")["uploads"]] == [
        "table-2",
        "paper",
    ]


def test_user_python(keeping):
    """`test_python_package.py` has the real installation."""
    reader = Reader(keeping())
    run_cli(reader.cluster.folder, "logout")
    programs = reader.folder / "programs"
    programs.mkdir()
    scripts = {
        "pip": 'curl -sf -o wheel.zip "$2"',
        "python": f'PYTHONPATH=wheel.zip exec {sys.executable} "$@"',
    }
    for name, line in scripts.items():
        (programs / name).write_text(f"#!/bin/sh\n{line}\n")
        (programs / name).chmod(0o755)
    shown = reader.follow("user/python.md", programs)
    assert "/share?board=" in shown and "tuned/eval" in shown
    assert reader.board("loop").scalars("new") == [1, 0.5, 0.25]


def test_user_jobs(make_job_cluster, images):
    cluster = make_job_cluster()
    cluster.add_agent("a", "docker")
    reader = Reader(cluster)
    reader.follow("user/jobs.md")
    pair, saver, _ = (Job(reader.api, job["id"]) for job in reader.api.get("/jobs")["jobs"])
    with open(saver["output"] + "/model.txt") as model:
        assert model.read() == "weights\n"
    board = pair.board()
    wait_for(lambda: len(board.scalars(pair.run("/rank-1"))) == 30)
    assert board.scalars(pair.run())[:2] == [1, pytest.approx(0.9)]


def test_user_profiling(make_job_cluster):
    cluster = make_job_cluster()
    cluster.add_agent()
    reader = Reader(cluster, admin=True)
    job = small_client(cluster, "--seconds", 0.1, name="resnet")
    reader.follow("user/profiling.md")
    assert list(reader.folder.glob("*capture-1*.json*")) and job["monitored"]


def test_user_determined(quick_cluster):
    reader = Reader(quick_cluster)
    reader.api.report(reader.api.trial(reader.api.experiment()), 7, loss=0.125)
    assert reader.follow("user/determined.md").count("0.125") == 2
    assert reader.api.boards()[0]["experimentIds"] == [1]


def test_user_vertex(make_job_cluster, gcs):
    cluster = make_job_cluster(stores=[gcs.config], jobs={"service_accounts": [{"name": "trainer"}]})
    cluster.add_agent(jobs={"cpus": 16}, memory="64G")
    reader = Reader(cluster, admin=True)
    reader.examples = {
        "gs://vision": gcs.uri,
        "tbhub-tensorboard:latest": docker.IMAGE,
        "$TBHUB_MASTER": cluster.url,
        "$TBHUB_TOKEN": reader.api.token,
    }
    reader.follow("user/vertex.md")
    [job] = reader.api.get("/jobs")["jobs"]
    assert "TBHUB_EXPERIMENT_ID=1" in Job(reader.api, job["id"]).succeeded().printed()


def test_user_dev(folder):
    [block] = blocks_of("user/dev.md", "sh")
    _, *arguments = shlex.split(block.text)
    dev = Service(folder, "dev", [BINARY, *arguments, "--port", "0"])
    try:
        wait_for(lambda: dev.alive() and "is ready" in dev.log())
        assert run_cli(folder, "start", write_run(folder / "runs")).returncode == 0
    finally:
        dev.stop()


def test_user_frameworks(quick_cluster):
    reader = Reader(quick_cluster)
    shutil.rmtree(reader.folder / "runs")
    assert "does not exist yet" in reader.follow("user/frameworks.md")
    assert reader.board("training")["state"] == "STATE_RUNNING"


def test_operator_users(cluster):
    assert run_cli(cluster.folder, "login", cluster.url, input=PASSWORD).returncode == 0
    script = "".join(block.text for block in blocks_of("operator/users.md", "sh"))
    environment = clean_environment(cluster.folder)
    environment["PATH"] += f":{BINARY.parent}"
    code, shown = at_terminal(["bash", "-exc", script], manual.ANSWERS, env=environment)
    assert code == 0 and "workspace.create" in shown, shown
    assert cluster.api.log_in("bob", manual.PASSWORD).get("/me")["user"]["admin"]


def test_operator_agents(cluster):
    cluster.add_agent("node1", python=str(STAND_IN_BOARD))
    Reader(cluster, admin=True).follow("operator/agents.md")
    actions = [entry["action"] for entry in cluster.api.audit("action=agent")]
    assert actions == ["agent.drain", "agent.disable", "agent.enable"]


def test_operator_network(cluster):
    reader = Reader(cluster)
    reader.examples["http://tbhub.example.org:8080"] = cluster.url
    [fingerprint] = re.findall(r"^([0-9a-f]{64}) ", reader.follow("operator/network.md"), re.M)
    assert f"fingerprint {fingerprint}" in cluster.master.log()


def test_operator_operations(cluster):
    second = cluster.add_master()
    reader = Reader(cluster)
    reader.examples = {"https://m1.example.org": cluster.url, "https://m2.example.org": second.url}
    assert f"Logged in to {cluster.url},{second.url} as ada" in reader.follow("operator/operations.md")


def test_every_guide_with_commands_has_a_test():
    pages = [str(page.relative_to(DOCS)) for part in ("user", "operator") for page in (DOCS / part).iterdir()]
    untested = {
        page
        for page in pages
        if blocks_of(page, "sh") and "test_" + re.sub(r"\W", "_", page[: -len(".md")]) not in globals()
    }
    assert untested == set(TESTED_ELSEWHERE)


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(
            r"\]\((?!https://)([^)#]*)#?([^)]*)\)", manual.BLOCK.sub("", page.read_text())
        ):
            target = (page.parent / path) if path else page
            if not target.exists() or (anchor and anchor not in manual.headings_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    listed = (DOCS / "README.md").read_text()
    assert [page for page in PAGES[2:] if f"({page.relative_to(DOCS)})" not in listed] == [DOCS / "README.md"]


def test_the_pages_that_messages_and_configs_name_exist():
    named = subprocess.check_output(
        ["git", "grep", "-ohE", r"docs/[a-z/-]+\.md"], cwd=ROOT, text=True
    ).split()
    assert named and [page for page in set(named) if not (ROOT / page).exists()] == []


@functools.cache
def help_of(*command):
    return subprocess.run([BINARY, *command, "--help"], capture_output=True, text=True).stdout


def test_every_command_and_flag_that_a_sentence_names_exists():
    unknown = []
    for page in PAGES:
        for line in re.findall(r"`(?:sudo )?tbhub ([^`]+)`", manual.BLOCK.sub("", page.read_text())):
            words = line.partition(" -- ")[0].split()
            command = re.match(r"(?:[a-z][a-z-]* ?)*", line)[0].split()[:2]
            text = help_of(*command)
            unknown += [line] * (not text or any(w.startswith("--") and w not in text for w in words))
    assert unknown == []


# What each framework's example takes for granted.
TORCH = """
import torch
samples = torch.utils.data.TensorDataset(torch.randn(80, 3), torch.randint(2, (80,)))
loader = torch.utils.data.DataLoader(samples, batch_size=4)
"""
FRAMEWORKS = {
    "pytorch": ("frameworks", "losses = [3, 2, 1]", "loss"),
    "lightning": (
        "frameworks",
        TORCH
        + """
import lightning
class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(3, 2)
    def training_step(self, batch):
        loss = torch.nn.functional.cross_entropy(self.layer(batch[0]), batch[1])
        self.log("loss", loss)
        return loss
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())
model = Model()
""",
        "loss",
    ),
    "hugging-face": (
        "frameworks",
        TORCH
        + """
class Model(torch.nn.Linear):
    def forward(self, x, labels):
        return {"loss": torch.nn.functional.cross_entropy(super().forward(x), labels)}
model, dataset = Model(3, 2), [{"x": x, "labels": y} for x, y in samples]
""",
        "train/loss",
    ),
    "keras": (
        "frameworks",
        """
import keras, numpy
x, y = numpy.random.rand(20, 3), numpy.random.rand(20)
model = keras.Sequential([keras.layers.Dense(1)])
model.compile(loss="mse")
""",
        "epoch_loss",
    ),
    "jax": ("jax", "import jax.numpy; losses = jax.numpy.arange(3.0)", "loss"),
    "composer": (
        "composer",
        TORCH
        + """
from composer.models import ComposerClassifier
model = ComposerClassifier(torch.nn.Linear(3, 2), 2)
""",
        "loss/train/total",
    ),
}


@pytest.mark.heavy(part="frameworks")
@pytest.mark.parametrize("name", FRAMEWORKS)
def test_each_frameworks_example_shows_in_a_board_that_was_started_first(cluster, name):
    venv, preamble, tag = FRAMEWORKS[name]
    examples = dict(zip(FRAMEWORKS, blocks_of("user/frameworks.md", "python")))
    cluster.add_agent()
    board = cluster.api.launch(cluster.logs / "runs").running()
    subprocess.run(
        [ROOT / f"build/{venv}-venv/bin/python", "-c", f"{preamble}\n{examples[name].text}"],
        cwd=cluster.logs,
        env=clean_environment(cluster.folder, HF_HUB_OFFLINE=1),
        check=True,
    )
    wait_for(lambda: any(len(board.scalars(run, tag)) > 1 for run in board.runs() if run.startswith(name)))
