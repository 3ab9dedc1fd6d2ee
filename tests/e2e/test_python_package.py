"""The Python package's own calls. test_uploads.py has its uploads."""

import json
import math
import os
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

import tbhub
from harness.api import OPENAPI
from harness.runs import curve, hparams, put_run, summary, typed_point, write_run
from harness.system import ROOT, wait_for
from harness.uploads import COMMANDS, environment_of

WHEEL = f"tbhub-{OPENAPI['info']['version']}-py3-none-any.whl"


@pytest.fixture(autouse=True)
def own_home(monkeypatch, folder):
    monkeypatch.setenv("XDG_STATE_HOME", str(folder / "state"))


def test_the_master_serves_the_whole_package(cluster, folder):
    (folder / WHEEL).write_bytes(
        cluster.api.raw("GET", f"/python/{WHEEL}", headers={"Authorization": ""}).content
    )
    with zipfile.ZipFile(folder / WHEEL) as wheel:
        served = {name: wheel.read(name) for name in wheel.namelist() if name.startswith("tbhub/")}
    sources = [file for file in (ROOT / "python/tbhub").iterdir() if file.is_file()]
    assert served == {f"tbhub/{file.name}": file.read_bytes() for file in sources}
    assert WHEEL in cluster.api.raw("GET", "/python/other.whl").text


def test_runs_and_scalars_are_exact_frames(keeping, laptop):
    cluster = keeping()
    names = ["1", "NA", "=sum", "'quoted'", 'a,"b"']
    for number, name in enumerate(names):
        point = typed_point(2**53 + 1, 1.25, "val/x", 0.1 + number, "double")
        put_run(laptop / name, hparams({"lr": number}), curve(range(3), base=number), point)
    put_run(
        laptop / "broken",
        *(summary(step, step, tag="loss", simple_value=v) for step, v in enumerate([-math.inf, math.nan])),
    )
    hub = tbhub.Client(cluster.url, cluster.api.token)
    board = hub.upload(laptop, name="paper one")
    assert hub.board("Paper One").id == hub.board(board.url).id == board.id

    frame = board.scalars(tags="val/*")
    assert list(frame.columns) == ["run", "tag", "step", "wall_time", "value"]
    assert sorted(frame.itertuples(index=False, name=None)) == sorted(
        (name, "val/x", 2**53 + 1, 1.25, 0.1 + number) for number, name in enumerate(names)
    )
    assert str(list(board.scalars(runs=["broken"]).value)) == "[-inf, nan]"
    assert board.scalars(where="lr > 100", superseded=True).shape == (0, 6)
    runs = board.runs(sort="loss")
    assert list(runs.index) == [*names, "broken"] and runs.loc["broken", "flags"] == "nan"
    assert runs.loc["NA", ["hparams.lr", "loss", "min(loss)", "max(loss)"]].tolist() == [1, 3, 1, 3]
    with pytest.raises(tbhub.Error, match="the nearest are 'loss'"):
        board.scalars(tags="los")

    kept = board.snapshot("table")
    assert kept.scalars().equals(board.scalars()) and "/share?board=" + kept.id in kept.share("1h")
    exported = [
        subprocess.run(
            [*command, "export", "table", "--tag", "loss"],
            env=environment_of(cluster),
            capture_output=True,
            check=True,
        ).stdout
        for command in COMMANDS.values()
    ]
    assert exported[0] == exported[1] and exported[0].count(b"\n") == 18


def test_start_returns_the_same_board_and_a_refusal_is_an_error(cluster):
    cluster.add_agent()
    hub = tbhub.Client(f"127.0.0.1:1,{cluster.url}", cluster.api.token)
    board = hub.start(write_run(cluster.logs / "a"), name="first", idle_timeout="1h")
    assert list(board.scalars().value) == [3, 2, 1]
    assert hub.start(cluster.logs / "a", idle_timeout="1h").id == board.id
    with pytest.raises(tbhub.Error, match="is not allowed"):
        hub.start("/etc")
    with pytest.raises(tbhub.Error, match="python -m tbhub login"):
        tbhub.Client(cluster.url).board("first")


def test_a_login_by_code_is_saved_and_goes_only_to_its_master(cluster, capsys, folder):
    said = []
    with ThreadPoolExecutor() as pool:
        login = pool.submit(tbhub.Client(cluster.url).login, sso=True)
        wait_for(lambda: said.append(capsys.readouterr().err) or "enter the code" in "".join(said))
        cluster.api.raw("POST", "/device", data={"code": "".join(said).split()[-1]}).raise_for_status()
        assert login.result() == "admin"
    saved = folder / "state/tbhub/login.json"
    assert saved.stat().st_mode & 0o077 == 0 and json.loads(saved.read_text())["url"] == cluster.url
    with pytest.raises(tbhub.Error, match="no board has"):
        tbhub.Client().board("none")
    with pytest.raises(tbhub.Error, match="not logged in"):
        tbhub.Client(cluster.url.replace("127.0.0.1", "localhost")).board("none")


def test_a_script_that_ends_without_finishing_still_sends_everything(keeping, laptop):
    cluster = keeping()
    script = """
import sys, tbhub, tensorboardX
tbhub.Client().uploading(sys.argv[1], name="loop")
with tensorboardX.SummaryWriter(sys.argv[1]) as writer:
    for step in range(100):
        writer.add_scalar("loss", step, step)
"""
    subprocess.run([sys.executable, "-c", script, laptop], env=environment_of(cluster), check=True)
    assert len(tbhub.Client(cluster.url, cluster.api.token).board("loop").scalars()) == 100


@pytest.mark.heavy(part="frameworks")
@pytest.mark.timeout(600)
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_installed_package_uploads_a_pytorch_run_and_reads_it_back(keeping, laptop, origin):
    cluster = keeping()
    python = ROOT / "build/frameworks-venv/bin/python"
    address = {"wheel": f"{cluster.url}/python/{WHEEL}", "git": f"git+file://{ROOT}#subdirectory=python"}[
        origin
    ]
    install = [python, "-m", "pip", "install", "--quiet", "--target", laptop / "site", address]
    subprocess.run(install, cwd=laptop, env={**os.environ, "no_proxy": "127.0.0.1"}, check=True)
    script = """
import tbhub, torch
from torch.utils.tensorboard import SummaryWriter
model, losses = torch.nn.Linear(4, 1), []
optimiser = torch.optim.SGD(model.parameters(), 0.1)
with tbhub.Client().uploading("runs", name="torch") as upload, SummaryWriter("runs/a") as writer:
    for step in range(200):
        loss = (model(torch.randn(8, 4)) - 1).square().mean()
        optimiser.zero_grad(), loss.backward(), optimiser.step()
        writer.add_scalar("loss", loss.item(), step)
        losses.append(loss.item())
assert list(upload.board.scalars().value) == losses and upload.board.runs().loc["a", "loss"] == losses[-1]
print(tbhub.__file__)
"""
    variables = environment_of(cluster, PYTHONPATH=str(laptop / "site"))
    done = subprocess.run([python, "-c", script], cwd=laptop, env=variables, capture_output=True, text=True)
    assert done.stdout == f"{laptop}/site/tbhub/__init__.py\n", done.stderr
