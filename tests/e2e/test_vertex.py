"""Vertex AI's REST API, with Google's own client and with curl."""

import copy
import json
import subprocess

import pytest

from harness import docker
from harness.api import Api, check_against_openapi
from harness.jobs import Job, board_of
from harness.system import ROOT, clean_environment, wait_for

PARENT = "/v1/projects/p/locations/us-central1"
ACCOUNT = "trainer@p.iam.gserviceaccount.com"
SCRIPTS = ROOT / "tests/harness/scripts"


@pytest.fixture
def cluster(make_job_cluster, gcs):
    return make_job_cluster(
        stores=[gcs.config],
        jobs={"service_accounts": [ACCOUNT]},
        security={"allowed_images": ["tbhub-test*"]},
    )


@pytest.mark.timeout(300)
def test_googles_client_trains_with_a_tensorboard(cluster, gcs, images):
    image = docker.image_with("tensorboardX==2.6.5", "google-cloud-storage==3.18.2")
    cluster.add_agent("a", "docker", jobs={"cpus": 16}, memory="16G")
    ada = cluster.api.add_user("ada")
    # Whatever else the client may try ends at a closed port.
    closed = "127.0.0.1:9"
    variables = {"NO_GCE_CHECK": "true", "GCE_METADATA_HOST": closed, "https_proxy": f"http://{closed}"}
    arguments = [cluster.url, ada.token, gcs.uri, image, SCRIPTS / "vertex_task.py"]
    with (cluster.folder / "client.log").open("w") as log:
        client = subprocess.Popen(
            [ROOT / "build/vertex-venv/bin/python", SCRIPTS / "vertex_client.py", *arguments],
            env=clean_environment(cluster.folder, STORAGE_EMULATOR_HOST=gcs.store.url, **variables),
            cwd=cluster.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        )
    answers = (json.loads(line) for line in client.stdout if line[0] in '"{[')
    try:
        tensorboard = next(answers).rpartition("/")[2]
        board = board_of(ada, tensorboard).running()
        curves = {"custom": [8, 4, 2], "packaged": [8, 2, 0.5]}
        wait_for(
            lambda: (
                {
                    run.split("/")[1].split("-")[0]: points
                    for run in board.runs()
                    if (points := board.scalars(run))
                }
                == curves
            ),
            timeout=90,
            interval=0.2,
        )
        assert {job["name"] for job in ada.get("/jobs?status=running")["jobs"]} >= set(curves)
        gcs.put("go", b"")

        results = next(answers)
        assert results["custom"] == "JOB_STATE_SUCCEEDED"
        assert results["packaged"] == "PIPELINE_STATE_SUCCEEDED"
        assert results["cancelled"] == "JOB_STATE_CANCELLED"
        assert "it exited with code 3" in results["failed"]
        assert "diverged" in results["failed"]
        assert Job(ada, results["jobs"]["failed"]).printed() == ["diverged"]
        assert results["unknown"].startswith("NotFound: 404")
        assert "modelToUpload: tbhub has no model upload" in results["model"]
        assert list(results["jobs"]) == ["cancelled", "custom", "failed", "packaged"]
        assert sorted(results["experiments"]) == sorted(results["jobs"].values())
        assert (results["pipelines"], results["found"]) == (["packaged"], [tensorboard])
        print(file=client.stdin, flush=True)
        assert next(answers) == [3, 0]
    finally:
        client.kill()
        client.communicate()


def curl(cluster, path, body=None, method=None):
    command = ["curl", "--silent", "--noproxy", "*", "--header", f"Authorization: Bearer {cluster.api.token}"]
    command += ["--data", json.dumps(body)] if body is not None else []
    command += ["--request", method] if method else []
    return json.loads(subprocess.run([*command, cluster.url + path], capture_output=True, check=True).stdout)


def job_request(gcs, tensorboard, *command):
    """In the mixed styles of Google's own sample."""
    container = {"image_uri": docker.IMAGE, "command": list(command)}
    return {
        "displayName": "by-curl",
        "jobSpec": {
            "workerPoolSpecs": [
                {
                    "replicaCount": "1",
                    "machineSpec": {"machineType": "n1-highcpu-2"},
                    "containerSpec": container,
                }
            ],
            "base_output_directory": {"output_uri_prefix": f"{gcs.uri}/out"},
            "serviceAccount": ACCOUNT,
            "tensorboard": tensorboard,
        },
    }


def test_curl_does_the_same(cluster, gcs, runtime):
    cluster.add_agent("a", runtime)
    operation = curl(cluster, f"{PARENT}/tensorboards", {"display_name": "vertex"})
    assert curl(cluster, f"/v1/{operation['name']}") == operation
    tensorboard = operation["response"]["name"]
    script = (SCRIPTS / "train.py").read_text()
    request = job_request(gcs, tensorboard, "python3", "-c", script, "--until", "never")
    request["jobSpec"]["workerPoolSpecs"] += [{}, copy.deepcopy(request["jobSpec"]["workerPoolSpecs"][0])]
    name = curl(cluster, f"{PARENT}/customJobs", request)["name"]
    job = Job(cluster.api, name.rpartition("/")[2])
    board = job.board()
    scalars = f"{board.path}data/plugin/scalars/scalars?tag=loss&run={job.run('/rank-1')}"
    wait_for(lambda: len(board.scalars(job.run("/rank-1"))) == 3)
    assert [value for _, _, value in curl(cluster, scalars)] == [9, 4.5, 2.25]
    assert curl(cluster, f"/v1/{name}")["state"] == "JOB_STATE_RUNNING"
    assert curl(cluster, f"/v1/{name}:cancel", {}) == {}
    job.ended()
    ended = curl(cluster, f"/v1/{name}")
    assert (ended["state"], ended["error"]["code"]) == ("JOB_STATE_CANCELLED", 1)

    request = job_request(gcs, tensorboard, "sh", "-c", "env; exit 3")
    failed = Job(cluster.api, curl(cluster, f"{PARENT}/customJobs", request)["name"].rpartition("/")[2])
    failed.ended()
    [listed] = curl(cluster, f"{PARENT}/customJobs?filter=state%3D%22JOB_STATE_FAILED%22")["customJobs"]
    assert listed["error"]["message"].startswith("it exited with code 3\nIts last log lines:")
    given = failed.variables()
    assert given["AIP_TENSORBOARD_LOG_DIR"] == f"{gcs.uri}/out/logs/"
    assert (given["AIP_TENSORBOARD_RESOURCE_NAME"], given["CLOUD_ML_PROJECT_ID"]) == (tensorboard, "p")
    page = curl(cluster, f"{PARENT}/customJobs?pageSize=1")
    rest = curl(cluster, f"{PARENT}/customJobs?pageToken={page['nextPageToken']}")
    assert [one["name"] for one in page["customJobs"] + rest["customJobs"]] == [listed["name"], name]
    assert curl(cluster, f"/v1/{name}", method="DELETE")["done"]


def test_refusals_take_googles_shape_and_name_their_cause(cluster, gcs):
    cluster.add_agent(memory="8G")
    tensorboard = curl(cluster, f"{PARENT}/tensorboards", {"displayName": "vertex"})["response"]["name"]

    def answer(api=cluster.api, path="customJobs", pool=(), **changes):
        request = job_request(gcs, tensorboard, "true")
        request["jobSpec"]["workerPoolSpecs"][0].update(pool)
        request["jobSpec"].update(changes)
        response = api.raw("POST", f"{PARENT}/{path}", json=request)
        check_against_openapi(response)
        error = response.json().get("error", {"code": 200, "status": "OK", "message": ""})
        assert error["code"] == response.status_code
        return f"{error['status']} {error['message']}"

    gpu = {"machineType": "n1-standard-1", "acceleratorCount": 1}
    for options, status, words in [
        ({"tensorboard": tensorboard + "9"}, "NOT_FOUND", "no tensorboard"),
        ({"api": cluster.api.add_user("stranger")}, "NOT_FOUND", "no tensorboard"),
        ({"api": Api(cluster.url)}, "UNAUTHENTICATED", ""),
        ({"path": "datasets"}, "UNIMPLEMENTED", "does not serve"),
        ({"serviceAccount": None}, "INVALID_ARGUMENT", "serviceAccount"),
        ({"serviceAccount": "other"}, "PERMISSION_DENIED", ACCOUNT),
        ({"base_output_directory": None}, "INVALID_ARGUMENT", "output directory"),
        ({"base_output_directory": {"outputUriPrefix": str(cluster.logs)}}, "PERMISSION_DENIED", "writable"),
        ({"enableWebAccess": True}, "INVALID_ARGUMENT", "no interactive shells"),
        ({"scheduling": {"strategy": 4}}, "INVALID_ARGUMENT", "no SPOT machines"),
        ({"pool": {"replicaCount": 2}}, "INVALID_ARGUMENT", "exactly one replica"),
        ({"pool": {"machineSpec": {"machineType": "n1-highmem-96"}}}, "INVALID_ARGUMENT", "could never run"),
        ({"pool": {"machineSpec": {"machineType": "huge"}}}, "INVALID_ARGUMENT", "does not know the size"),
        ({"pool": {"machineSpec": {**gpu, "acceleratorType": 5}}}, "INVALID_ARGUMENT", "1 GPUs"),
        ({"pool": {"machineSpec": {**gpu, "acceleratorType": "TPU_V2"}}}, "INVALID_ARGUMENT", "no TPUs"),
        ({"enableWebAccess": False, "scheduling": {"timeout": "60s"}}, "OK", ""),
    ]:
        text = answer(**options)
        assert text.startswith(status) and words in text, text
    dataset = {"displayName": "x", "inputDataConfig": {"datasetId": "1"}}
    assert "no managed datasets" in curl(cluster, f"{PARENT}/trainingPipelines", dataset)["error"]["message"]
