"""The routes that search, sort, browse and push."""

import gzip
import re

import pytest

from harness.runs import events, write_run
from harness.system import ROOT, wait_for

pytestmark = [pytest.mark.tsan, pytest.mark.asan_short]


def ids(reply):
    return [board["id"] for board in reply["tensorboards"]]


def test_boards_are_searched_filtered_and_paged(quick_cluster):
    api, logs = quick_cluster.api, quick_cluster.logs
    quick_cluster.api.add_user("ada").launch(logs / "hers")
    wide = api.launch(logs / "ResNet", description="Wide sweep").running()
    killed = api.launch(logs / "bert").running()
    killed.act("kill")
    killed.ended()
    huge = api.launch(logs / "bert", resources={"memory": "1G"}, idle_timeout="1s")
    assert huge.ended() == "idle"

    def found(query):
        return ids(api.get(f"/tensorboards?users=admin&{query}"))

    assert found("search=sweep+resnet") == found("status=live") == found("agentId=a") == [wide.id]
    assert found("search=sweep+bert") == found("status=failed") == found("agentId=b") == []
    assert found("status=ended") == found("offset=1&limit=1") == [killed.id]
    assert found("status=asleep") == [huge.id]
    assert api.refusal("GET", "/tensorboards?status=busy")[1].startswith("status: expected live, queued")
    assert wide["sleepTime"] > wide["lastActivity"]
    assert huge["sleepTime"] is None


def test_a_followed_list_has_only_ones_own_changes_and_ends_with_the_session(quick_cluster):
    ada = quick_cluster.api.add_user("ada")
    with ada.follow("/tensorboards") as lines:
        assert ids(next(lines)["result"]) == []
        quick_cluster.api.launch(quick_cluster.logs).running()
        board = ada.launch(quick_cluster.logs)
        assert ids(next(lines)["result"]) == [board.id]
        board.act("kill")
        assert any(line["result"]["tensorboards"][0]["exitReason"] == "killed" for line in lines)
    with ada.follow(f"/tensorboards/{board.id}") as lines:
        assert next(lines)["result"]["sources"][0]["uri"] == str(quick_cluster.logs)
        ada.call("DELETE", f"/tensorboards/{board.id}")
        assert list(lines)[-1]["error"]["reason"] == "NotFound"


def test_folders_are_listed_only_inside_ones_places(make_cluster, folder, s3):
    own, other = folder / "logs/ada", folder / "logs/bob"
    cluster = make_cluster(security={"allowed_paths": [f"{folder}/logs/{{user}}"]}, stores=[s3.config])
    ada = cluster.api.add_user("ada")

    def listing(uri, beginning=""):
        return ada.request("GET", "/folders", params={"uri": uri, "beginning": beginning}).json()

    assert listing(own)["problem"] == "no connected agent sees this place"
    cluster.add_agent()
    write_run(own / "resnet")
    write_run(other / "secret")
    (own / ".hidden").mkdir()
    (own / "notes.txt").touch()
    (own / "latest").symlink_to(own / "resnet")
    (own / "theirs").symlink_to(other)
    assert ada.get("/places")["places"] == [str(own), s3.config["prefix"].rstrip("/")]
    assert listing(own)["folders"] == ["latest", "resnet"]
    assert listing(own, "re")["folders"] == ["resnet"]
    assert [listing(place)["hasEventFiles"] for place in (own, own / "resnet")] == [False, True]
    assert listing(own / "theirs")["folders"] == []
    assert listing(other)["error"]["reason"] == listing(own / "../bob")["error"]["reason"] != ""

    for index in range(501):
        (own / f"many/{index:03}").mkdir(parents=True)
    assert (listing(own / "many")["partial"], listing(own / "many", "50")["folders"]) == (True, ["500"])

    s3.put("team/run/events.out.tfevents.1", events([1]))
    assert listing(s3.uri)["folders"] == ["team"]
    assert listing(f"{s3.uri}/team/run")["hasEventFiles"]


@pytest.mark.every_runtime
def test_a_running_board_tells_what_it_uses(cluster, runtime):
    cluster.add_agent("a", runtime)
    board = cluster.api.launch(write_run(cluster.logs / "run"), resources={"memory": "1G"}).running()
    usage = wait_for(lambda: cluster.api.get(f"/tensorboards/{board.id}/usage")["usage"])
    assert 20 << 20 < usage["memory"] < usage["memoryLimit"] == 1 << 30
    assert 0.05 < usage["cpuSeconds"] < 120
    board.act("kill")
    board.ended()
    assert cluster.api.get(f"/tensorboards/{board.id}/usage") == {"usage": None}


def test_trials_are_sorted_and_outlined(cluster):
    api = cluster.api
    experiment = api.experiment()
    for name, rate, loss in [("b", 10, 0.5), ("c", 9, "NaN"), ("a", None, 0.25)]:
        trial = api.trial(experiment, name=name, hparams={"adam": {"rate": rate}})
        api.report(trial, 1000, [{"loss": step} for step in range(999)] + [{"loss": loss}])

    def trials(query):
        return api.get(f"/experiments/{experiment}/trials?{query}")["trials"]

    def names(query):
        return "".join(trial["name"] for trial in trials(query))

    assert [names("sort=name"), names("sort=name&orderBy=desc&offset=1")] == ["abc", "ba"]
    assert [names("sort=hparams.adam.rate"), names("sort=hparams.adam.rate&orderBy=desc")] == ["cba", "bca"]
    assert [names("sort=metrics.loss"), names("sort=metrics.loss&orderBy=desc")] == ["abc", "bac"]
    assert api.refusal("GET", f"/experiments/{experiment}/trials?sort=luck")[0] == 400
    curve = trials("curve=loss")[0]["curve"]
    assert (len(curve), curve[0], curve[-1]) == (40, [0, 0], [999, 0.5])


def test_the_web_uis_files_are_small_and_locked_down(cluster):
    page = cluster.api.raw("GET", "/ui/cluster")
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert re.findall(r"<script(?![^>]* src=)", page.text) == []
    sent = {}
    for path in re.findall(r'"(/static/[^"]+)"', page.text):
        response = cluster.api.raw("GET", path, stream=True)
        sent[path.rpartition("/")[2]] = response.raw.read()
        assert "immutable" in response.headers["Cache-Control"]
    assert {file.name for file in (ROOT / "master/web/ui").iterdir()} - set(sent) == {"types.js"}
    assert gzip.decompress(sent["main.js"]) == (ROOT / "master/web/ui/main.js").read_bytes()
    assert sum(map(len, sent.values())) < 150_000


def test_a_nul_in_a_key_is_stored_as_a_space(cluster):
    trial = cluster.api.trial(cluster.api.experiment(), hparams={"a\0b": {"c\0": 1}})
    assert trial["hparams"] == {"a b": {"c ": 1}}
