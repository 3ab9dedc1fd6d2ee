import gzip
import json
import subprocess
import sys
import threading

import pytest

from harness.api import Api, Board
from harness.cluster import Service, launchers_under, rclones_of, run_cli
from harness.determined import Determined
from harness.runs import events, padding, write_run
from harness.stores import ACCESS_KEY, OSS_HOST, SECRET_KEY
from harness.system import BINARY, ROOT, clean_environment, free_port, wait_for

FILE = "events.out.tfevents.1"


@pytest.fixture
def cluster(make_cluster, s3):
    made = make_cluster(stores=[s3.config])
    made.add_agent()
    return made


def reads(bucket):
    return sum(request["bytes"] for request in bucket.relay.requests("read"))


@pytest.mark.every_runtime
def test_stores_and_paths_mix_and_secrets_stay_out(make_cluster, s3, gcs, runtime):
    cluster = make_cluster(stores=[s3.config, gcs.config])
    agent = cluster.add_agent("a", runtime)
    local = cluster.api.launch(write_run(cluster.logs / "here")).running()
    assert rclones_of(agent) == []
    s3.put(f"team/amazon/{FILE}", events([1]))
    gcs.put(f"google/{FILE}", events([2]))
    board = cluster.api.launch(f"S3://{s3.name}/team/amazon/", f"{gcs.uri}/google", cluster.logs / "here")
    assert {run: board.scalars(run) for run in board.runs()} == {
        "amazon": [1],
        "google": [2],
        "here": [3, 2, 1],
    }
    assert [source["requests"] > 0 for source in board.sources()] == [True, True, False]

    [rclone] = rclones_of(agent)
    assert [link for link in rclone.net_connections("tcp") if link.status == "LISTEN"] == []
    [socket] = (cluster.folder / "state-a/rclone").iterdir()
    assert socket.parent.stat().st_mode & 0o777 == 0o700
    uninvited = subprocess.run(
        ["curl", "-si", "-XPOST", "--unix-socket", socket, "http://rclone/rc/noop"], capture_output=True
    )
    assert b" 401 " in uninvited.stdout
    seen = [cluster.master.log(), agent.log(), *board.log(), json.dumps(board.sources())]
    seen += [json.dumps(cluster.api.get(path)) for path in ("/master/config", f"/tensorboards/{board.id}")]
    for process in [rclone, *launchers_under(cluster.folder).values()]:
        seen.append(f"{process.cmdline()} {process.environ()}")
    seen += [
        path.read_text(errors="replace") for path in cluster.folder.glob("state-a/**/*") if path.is_file()
    ]
    assert [text for text in seen if SECRET_KEY in text or ACCESS_KEY in text] == []

    rclone.kill()
    s3.put(f"team/amazon/{FILE}", events([1, 5]))
    wait_for(lambda: board.scalars("amazon") == [1, 5])
    board.act("kill")
    wait_for(lambda: rclones_of(agent) == [])
    assert local["state"] == "STATE_RUNNING"


def test_only_new_bytes_move_and_boards_share_them(cluster, s3):
    content = padding(3_000_000) + events([1])
    s3.put_all({f"run/{FILE}": content, "run/model.pt": bytes(1_000_000)})
    boards = [cluster.api.launch(s3.uri).running() for _ in range(2)]
    assert reads(s3) == len(content)
    s3.put(f"run/{FILE}", content + events([2], 1))
    wait_for(lambda: all(board.scalars("run") == [1, 2] for board in boards))
    assert reads(s3) - len(content) == 2 * 4096 + len(events([2], 1))

    for board in boards:
        board.act("kill")
    wait_for(lambda: rclones_of(cluster.agents["a"]) == [] and not cluster.allocation_folders())
    cluster.agents["a"].stop()
    cluster.agents["a"].start()
    s3.put(f"run/{FILE}", content + events([2], 1))
    s3.relay.seen.clear()
    boards[0].act("restart")
    assert boards[0].scalars("run") == [1, 2]
    assert s3.relay.requests("read") == []

    cluster.agents["a"].kill()
    cluster.agents["a"].start()
    s3.put(f"run/{FILE}", content + events([2, 3], 1))
    wait_for(lambda: boards[0].scalars("run") == [1, 2, 3])
    assert reads(s3) < 10000


def test_an_object_without_a_hash_leaves_the_others_checked(cluster, s3, s3_server):
    where = {"Bucket": s3.name, "Key": f"parts/{FILE}"}
    where["UploadId"] = s3_server.client.create_multipart_upload(**where)["UploadId"]
    part = s3_server.client.upload_part(**where, PartNumber=1, Body=events([1]))
    s3_server.client.complete_multipart_upload(
        **where, MultipartUpload={"Parts": [{"PartNumber": 1, "ETag": part["ETag"]}]}
    )
    board = cluster.api.launch(s3.uri).running()
    for middle in (7, 8):
        s3.put(f"run/{FILE}", padding(9000) + events([middle]) + padding(1000 * (middle + 2)))
        wait_for(lambda middle=middle: board.scalars("run") == [middle])


def test_a_page_load_stirs_a_quiet_source(cluster, s3):
    s3.put(f"run/{FILE}", events([1]))
    board = cluster.api.launch(s3.uri).running()

    def listings():
        return len(s3.relay.requests("list"))

    wait_for(lambda: listings() >= 15, timeout=60)  # by now the next is over 15 s away
    count = listings()
    assert board.view().ok
    wait_for(lambda: listings() >= count + 3, timeout=10)


def test_a_large_bucket_is_searched_where_runs_are_likely(cluster, s3):
    s3.put_all({f"data/{index}.png": b"x" for index in range(3100)})
    s3.put(f"run/{FILE}", events([1]))
    board = cluster.api.launch(s3.uri).running()
    board.source_says("ok")
    # With whole listings refused, only those of single folders can find anything.
    wait_for(lambda: sum("delimiter=%2F" in request["target"] for request in s3.relay.seen) >= 2)
    s3.relay.fault = lambda request: (
        "down" if "continuation-token" in request.path or "marker" in request.path else None
    )
    s3.put(f"run/{FILE}", events([1, 2]))
    s3.put(f"next/{FILE}", events([3]))
    wait_for(lambda: board.scalars("run") == [1, 2] and board.scalars("next") == [3])
    s3.relay.fault = None
    s3.put(f"data/hidden/{FILE}", events([4]))
    wait_for(lambda: board.scalars("data/hidden") == [4])


def test_each_bad_source_tells_its_cause_and_holds_up_no_other(make_cluster, s3, gcs):
    def store(folder, **changes):
        return {**s3.config, "prefix": f"{s3.uri}/{folder}", **changes}

    stores = [
        {**s3.config, "prefix": "s3://"},
        {**gcs.config, "prefix": "gs://"},
        store("key", access_key="another-key"),
        store("secret", secret_key="another-secret"),
        store("closed", endpoint_url=f"http://127.0.0.1:{free_port()}"),
        store("private", anonymous=True, access_key=None, secret_key=None),
        store("identity", access_key=None, secret_key=None),
    ]
    cluster = make_cluster(stores=stores)
    cluster.add_agent()
    s3.put_all(
        {f"good/{FILE}": events([1]), "other/model.pt": b"x", f"damaged/{FILE}": events([1]) + bytes(50)}
    )
    s3.put_all({f"gzipped/{FILE}": gzip.compress(events([1]))})
    causes = {
        f"{s3.uri}/good": ("ok", ""),
        f"{s3.uri}/key": ("error", "the key is wrong"),
        f"{s3.uri}/secret": ("error", "the key is wrong"),
        f"{s3.uri}/closed": ("error", "unreachable"),
        f"{s3.uri}/private": ("error", "no permission"),
        f"{s3.uri}/identity": ("error", "no usable credentials"),
        "s3://absent": ("error", "no such bucket"),
        "gs://missing": ("error", "no such bucket"),
        f"{s3.uri}/nothing": ("empty", "holds no files yet"),
        f"{gcs.uri}/none": ("empty", "holds no files yet"),
        f"{s3.uri}/other": ("empty", "none with tfevents"),
        f"{s3.uri}/damaged": ("error", "damaged at byte"),
        f"{s3.uri}/gzipped": ("error", "if it is stored compressed"),
    }
    board = cluster.api.launch(*causes)
    assert board.scalars("good") == [1]
    for index, (state, words) in enumerate(causes.values()):
        board.source_says(state, words, index)
    table = cluster.cli("sources", board.id).stdout
    assert "REQUESTS" in table and "no such bucket" in table and "another-" not in table


def test_a_renewed_credentials_file_is_read_again(make_cluster, s3, folder):
    def save(secret):
        (folder / "keys").write_text(
            f"[default]\naws_access_key_id={ACCESS_KEY}\naws_secret_access_key={secret}\n"
        )

    cluster = make_cluster(stores=[{"prefix": s3.uri, "endpoint_url": s3.relay.url}])
    save("expired")
    cluster.add_agent(variables={"AWS_SHARED_CREDENTIALS_FILE": folder / "keys"})
    s3.put(FILE, events([1]))
    board = cluster.api.launch(s3.uri)
    board.source_says("error", "the key is wrong")
    save(SECRET_KEY)
    board.source_says("ok")


def test_a_uri_outside_the_stores_is_refused(cluster, s3):
    for uri in ("s3://elsewhere/logs", f"{s3.uri}-2/logs", f"gs://{s3.name}"):
        status, message = cluster.api.refusal("POST", "/tensorboards", {"sources": [uri]})
        assert status == 403 and message.endswith(f"they are {s3.uri}")
    assert cluster.api.refusal("POST", "/tensorboards", {"sources": [f"{s3.uri}/../x"]})[0] == 400
    storage = {"type": "s3", "bucket": "elsewhere"}
    assert cluster.api.refusal("POST", "/experiments", {"config": {"checkpoint_storage": storage}})[0] == 403
    assert cluster.api.boards() == []


def test_no_key_leads_out_of_the_mirror(make_cluster, gcs):
    cluster = make_cluster(stores=[gcs.config])
    cluster.add_agent()
    gcs.put_all(
        {
            f"logs/UP/UP/UP/UP/{FILE}": events([1]),
            f"logs/good/{FILE}": events([2]),
            f"private/{FILE}": events([3]),
        }
    )
    gcs.relay.disguises = {"UP": ".."}
    board = cluster.api.launch(f"{gcs.uri}/logs")
    assert board.scalars("good") == [2]
    board.source_says("error", "no file can have that name")
    gcs.put(f"logs/{'x' * 300}/{FILE}", events([4]))
    board.source_says("error", "File name too long (and 1 more")
    places = {path.relative_to(cluster.folder).parts for path in cluster.folder.rglob(FILE)}
    assert {(parts[1], parts[3]) for parts in places} == {("cache", "files"), ("allocations", "logs")}
    assert not [request for request in gcs.relay.seen if "private" in request["target"]]


@pytest.mark.parametrize(("fault", "words"), [("down", "unreachable"), ((503, "SlowDown"), "throttling")])
def test_a_board_keeps_its_data_through_a_fault_and_catches_up(cluster, s3, fault, words):
    s3.put(f"run/{FILE}", events([1]))
    board = cluster.api.launch(s3.uri).running()
    s3.relay.fault = fault
    board.source_says("error", words)
    s3.put(f"run/{FILE}", events([1, 2]))
    board.act("restart")
    assert board.scalars("run") == [1]
    s3.relay.fault = None
    board.source_says("ok")
    wait_for(lambda: board.scalars("run") == [1, 2])


def test_early_runs_show_while_a_first_sync_goes_on(cluster, s3):
    s3.put_all({f"{run}/{FILE}": events([1]) for run in ("early", "slow")})
    gate = threading.Event()
    s3.relay.fault = lambda request: "slow" in request.path and gate.wait(60) and None
    try:
        board = cluster.api.launch(s3.uri)
        assert board.runs() == ["early"]
        board.source_says("syncing", f"copied {len(events([1]))} B of {2 * len(events([1]))} B")
    finally:
        gate.set()
    wait_for(lambda: board.runs() == ["early", "slow"])


def test_oss_is_addressed_by_host(make_cluster, s3):
    cluster = make_cluster(
        stores=[{**s3.config, "prefix": f"oss://{s3.name}", "endpoint_url": f"http://{OSS_HOST}"}]
    )
    cluster.add_agent(variables={"HTTP_PROXY": s3.relay.url})
    s3.put(f"run/{FILE}", events([1]))
    assert cluster.api.launch(f"oss://{s3.name}").scalars("run") == [1]
    assert {request["host"] for request in s3.relay.seen} == {f"{s3.name}.{OSS_HOST}"}


def test_azures_refusals_are_explained_without_the_signature(make_cluster, s3):
    s3.relay.fault = (403, "AuthenticationFailed")
    stores = [
        {
            "prefix": "azure://keyed",
            "account": "lab",
            "account_key": "ZHVtbXk=",
            "endpoint_url": s3.relay.url + "/lab",
        },
        {
            "prefix": "azure://signed",
            "sas_url": f"http://127.0.0.1:{free_port()}/lab?sv=1&sig=dummy-signature",
        },
    ]
    cluster = make_cluster(stores=stores)
    cluster.add_agent()
    board = cluster.api.launch("azure://keyed/logs", "az://signed/logs")
    board.source_says("error", "the key is wrong")
    assert "dummy-signature" not in board.source_says("error", "unreachable", 1)["message"]


def test_paths_work_without_rclone(make_cluster, s3):
    cluster = make_cluster(stores=[s3.config])
    cluster.add_agent(rclone="/nonexistent/rclone")
    board = cluster.api.launch(s3.uri, write_run(cluster.logs / "here"))
    assert board.scalars("here") == [3, 2, 1]
    board.source_says("error", "install 1.73 or later")


def test_determineds_s3_and_mixed_storage(make_cluster, s3):
    storage = {"type": "s3", "bucket": s3.name, "prefix": "/det/", **s3.store.credentials()}
    reach = {**s3.store.credentials(), "endpoint_url": s3.relay.url}
    stores = [{"prefix": f"{s3.uri}/det/old", **reach}]
    cluster = make_cluster(checkpoint_storage={**storage, **reach}, stores=stores)
    cluster.add_agent()
    det = Determined(cluster).log_in()
    config = {"name": "cloud", "checkpoint_storage": {**storage, "endpoint_url": s3.store.url}}
    cloud, _ = det.train(config=config, reports=[[2, 1]], event_files=True)
    own = cluster.api.trial(cloud)
    s3.put(own["logs"].removeprefix(s3.uri + "/") + f"/{FILE}", events([7]))
    shared = cluster.api.experiment("shared", checkpoint_storage=str(cluster.logs))
    write_run(cluster.api.trial(shared)["logs"])
    s3.put(f"det/old/{FILE}", events([8]))
    old = cluster.api.trial(cluster.api.experiment("old"), logs=f"{s3.uri}/det/old")

    det("tensorboard", "start", "--no-browser", cloud, shared, "-t", old["id"])
    board = Board(cluster.api, cluster.api.boards()[0]["id"])
    assert board.scalars("cloud-1/trial-1", "Determined/loss") == [2, 1]
    assert [board.scalars(run) for run in board.runs()[1:]] == [[7], [8], [3, 2, 1]]
    assert board.sources()[0]["files"] >= 3
    assert SECRET_KEY not in json.dumps(cluster.api.get("/experiments"))

    det("experiment", "delete-tb-files", cloud)
    assert [entry["Key"] for entry in s3.store.client.list_objects_v2(Bucket=s3.name)["Contents"]] == [
        f"det/old/{FILE}"
    ]
    det("experiment", "delete-tb-files", cloud)


def test_deleting_an_experiments_files_keeps_their_old_versions(make_cluster, s3):
    s3.store.client.put_bucket_versioning(Bucket=s3.name, VersioningConfiguration={"Status": "Enabled"})
    cluster = make_cluster(stores=[s3.config])
    cluster.add_agent()
    experiment = cluster.api.experiment(checkpoint_storage=s3.uri)
    key = cluster.api.trial(experiment)["logs"].removeprefix(s3.uri + "/") + f"/{FILE}"
    neighbour = key.replace("/experiment/1/", "/experiment/10/")
    for name, values in ((key, [1]), (key, [1, 2]), (neighbour, [3])):
        s3.put(name, events(values))
    cluster.api.call("DELETE", f"/experiments/{experiment}/tensorboard-files")
    assert list(s3.contents()) == [neighbour]
    assert len(s3.store.client.list_object_versions(Bucket=s3.name, Prefix=key)["Versions"]) == 2


def test_dev_takes_the_users_own_credentials(folder, s3, gcs):
    for bucket, value in ((s3, 1), (gcs, 2)):
        bucket.put(FILE, events([value]))
    (folder / ".aws").mkdir()
    (folder / ".aws/credentials").write_text(
        f"[lab]\naws_access_key_id={ACCESS_KEY}\naws_secret_access_key={SECRET_KEY}\n"
    )
    variables = {
        "AWS_PROFILE": "lab",
        "AWS_ENDPOINT_URL": s3.relay.url,
        "STORAGE_EMULATOR_HOST": gcs.relay.url,
    }
    command = [BINARY, "dev", "--port", "0", "--state-dir", folder / "dev"]
    dev = Service(folder, "dev", command, env=clean_environment(folder, **variables))
    try:
        wait_for(lambda: dev.alive() and "is ready" in dev.log())
        started = run_cli(folder, "start", "--json", f"a={s3.uri}", f"b={gcs.uri}")
        api = Api(**json.loads((folder / "dev/dev.json").read_text()))
        board = Board(api, json.loads(started.stdout)["tensorboard"]["id"])
        assert (board.scalars("a"), board.scalars("b")) == ([1], [2])
    finally:
        dev.stop()


@pytest.mark.heavy(part="frameworks")
@pytest.mark.timeout(600)
def test_composer_shows_live_from_its_folder_and_from_s3(cluster, s3):
    board = cluster.api.launch(cluster.logs, f"{s3.uri}/tensorboard_logs").running()
    variables = {
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "S3_ENDPOINT_URL": s3.store.url,
    }
    script = [ROOT / "build/composer-venv/bin/python", ROOT / "tests/harness/scripts/train_composer.py"]
    with subprocess.Popen(
        [*script, cluster.logs, s3.uri],
        env=clean_environment(cluster.folder, **variables),
        cwd=cluster.folder,
        stdin=subprocess.PIPE,
        stdout=sys.stderr,
    ) as training:
        for steps in (10, 20, 30):
            for run in ("logs/tiny", "tensorboard_logs/tiny"):
                wait_for(
                    lambda run=run, steps=steps: len(board.points(run, "loss/train/total")) == steps,
                    timeout=120,
                )
            training.stdin.write(b"go on\n")
            training.stdin.flush()
    assert training.returncode == 0
    assert board.points("logs/tiny", "loss/train/total") == board.points(
        "tensorboard_logs/tiny", "loss/train/total"
    )
    assert board.sources()[1]["files"] >= 3
