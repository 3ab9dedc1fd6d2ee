"""The real clouds' rules, on stand-ins."""

import contextlib
import hashlib
import re

import pytest

from harness import azure as az
from harness.jobs import shell, train
from harness.runs import events, padding
from harness.stores import AMAZON_HOSTS, OSS_HOST
from harness.system import wait_for
from harness.web_proxy import WebProxy

FILE = "events.out.tfevents.1"
SAVES_MODEL = 'echo weights >"$TBHUB_OUTPUT/model.pt"'


@pytest.fixture
def amazon(folder, s3):
    """Amazon's own host names, in front of the bucket's relay."""
    hosts = [*AMAZON_HOSTS, *(f"*.{host}" for host in AMAZON_HOSTS)]
    with contextlib.closing(WebProxy(folder, hosts, s3.relay.server_port)) as proxy:
        proxy.store = {"prefix": "s3://", **s3.store.credentials()}
        yield proxy


@pytest.fixture
def azure():
    with contextlib.closing(az.Azure()) as account:
        yield account


def fails_uploads(times, fault):
    faults = [fault] * times
    return lambda request: request.command in ("PUT", "POST") and faults and faults.pop()


# rclone's S3 backend names the first two as passing. The last is no error that anybody knows.
@pytest.mark.parametrize(
    ("store", "times", "fault"),
    [
        ("s3", 10, (500, "InternalError")),
        ("s3", 10, (400, "RequestTimeout")),
        ("gcs", 7, (502, "backendError")),
        ("s3", 1, (400, "Unheard")),
    ],
)
def test_a_passing_fault_at_the_last_upload_fails_no_job(make_job_cluster, request, store, times, fault):
    bucket = request.getfixturevalue(store)
    cluster = make_job_cluster(stores=[bucket.config])
    cluster.add_agent()
    bucket.relay.fault = fails_uploads(times, fault)
    shell(cluster.api, SAVES_MODEL, output=bucket.uri).succeeded()
    assert [seen for seen in bucket.relay.seen if seen["sent"]]
    assert not (cluster.folder / "state-a/unsent").exists()


def test_a_bucket_in_another_region_takes_the_first_upload(make_job_cluster, s3, amazon):
    # See "Request redirection and the REST API" in Amazon's guide to S3.
    redirect = (
        301,
        "PermanentRedirect",
        "Use the specified endpoint.",
        [("x-amz-bucket-region", "eu-west-1")],
    )
    s3.relay.fault = lambda request: "eu-west-1" not in request.headers["Host"] and redirect
    cluster = make_job_cluster(stores=[amazon.store])
    cluster.add_agent(variables=amazon.variables)
    job = train(cluster, output=s3.uri).succeeded()
    assert not [line for line in job.printed() if line.startswith("Cannot upload")]
    assert job.board().scalars(job.run()) == [8, 4, 2]


def test_a_large_file_reaches_a_bucket_that_kms_encrypts(make_job_cluster, s3, amazon):
    # The ETag of such an object is no MD5 of it; see "Common Response Headers" in the API reference of S3.
    opaque = hashlib.md5(b"opaque").hexdigest().encode()
    s3.relay.edit = lambda headers, body: (headers, re.sub(rb"[0-9a-f]{32}(?=-\d+)", opaque, body))
    cluster = make_job_cluster(stores=[amazon.store])
    cluster.add_agent(variables=amazon.variables)
    job = shell(cluster.api, 'truncate --size 201M "$TBHUB_OUTPUT/big"', output=s3.uri).succeeded(120)
    stored = s3.store.client.head_object(Bucket=s3.name, Key=f"jobs/{job.id}/big")
    assert stored["ContentLength"] == 201 << 20
    assert sum(seen["sent"] for seen in s3.relay.seen) < 210 << 20


def test_a_stores_options_reach_its_requests(make_job_cluster, s3, gcs):
    options = {"addressing_style": "virtual", "requester_pays": True, "kms_key_id": "alias/logs"}
    cluster = make_job_cluster(
        stores=[
            {**s3.config, "endpoint_url": f"http://{OSS_HOST}", **options},
            {**gcs.config, "billing_project": "lab-1"},
        ]
    )
    cluster.add_agent(variables={"HTTP_PROXY": s3.relay.url})
    s3.put(f"run/{FILE}", events([1]))
    gcs.put(f"other/{FILE}", events([2]))
    headers = []

    def as_a_store_with_kms(request):
        headers.append((request.command, request.headers))
        return request.command == "PUT" and (200, "")

    s3.relay.fault = as_a_store_with_kms
    assert cluster.api.launch(s3.uri).scalars("run") == [1]
    assert cluster.api.launch(gcs.uri).scalars("other") == [2]
    shell(cluster.api, SAVES_MODEL, output=s3.uri).succeeded()
    assert {(one["Host"], one["x-amz-request-payer"]) for _, one in headers} == {
        (f"{s3.name}.{OSS_HOST}", "requester")
    }
    prefix = "x-amz-server-side-encryption"
    assert {(one[prefix], one[prefix + "-aws-kms-key-id"]) for method, one in headers if method == "PUT"} == {
        ("aws:kms", "alias/logs")
    }
    assert all("userProject=lab-1" in seen["target"] for seen in gcs.relay.seen)


@pytest.mark.parametrize(
    ("on_lists", "fault", "words"),
    [
        (False, (403, "AccessDenied", "User is not authorized to perform: kms:Decrypt"), "kms:Decrypt"),
        (False, (403, "InvalidObjectState"), "archived"),
        (False, (503, "SlowDown"), "throttling"),
        (True, (400, "AuthorizationHeaderMalformed", "expecting 'eu-west-1'"), "expecting 'eu-west-1'"),
        (True, (400, "Unheard", "the moon is full"), "Unheard: the moon is full"),
    ],
)
def test_an_error_keeps_its_cause(make_cluster, s3, on_lists, fault, words):
    cluster = make_cluster(stores=[s3.config])
    cluster.add_agent()
    s3.put(f"run/{FILE}", events([1]))
    s3.relay.fault = lambda request: request.command == "GET" and (on_lists or FILE in request.path) and fault
    board = cluster.api.launch(s3.uri)
    board.source_says("error", words)
    s3.relay.fault = None
    board.source_says("ok")
    wait_for(lambda: board.scalars("run") == [1])


def test_a_growing_event_file_is_not_sent_again_whole_even_by_a_new_agent(make_job_cluster, s3):
    cluster = make_job_cluster(stores=[s3.config])
    agent = cluster.add_agent()
    # The steps go back, which would supersede points if the parts counted as files of their own.
    pieces = [events([3, 2]) + padding(3_000_000), events([5]), events([7], 1)]
    for number, piece in enumerate(pieces):
        (cluster.code / f"piece{number}").write_bytes(piece)
    script = f"""for n in 0 1 2; do
        cat piece$n >>/tmp/tensorboard/{FILE}; until [ -e go$n ]; do sleep 0.05; done
    done"""
    job = shell(cluster.api, script, workDir=str(cluster.code), output=s3.uri)
    board = job.board()
    for number, values in enumerate([[3, 2], [3, 2, 5], [3, 2, 5, 7]]):
        wait_for(lambda values=values: board.scalars(job.run()) == values)
        if number == 1:
            agent.kill()
            agent.start()
        (cluster.code / f"go{number}").touch()
    job.succeeded()
    assert b"".join(s3.contents().values()) == b"".join(pieces)
    assert sum(seen["sent"] for seen in s3.relay.seen) < 1.01 * len(b"".join(pieces))


@pytest.mark.parametrize("kind", ["account_key", "sas_url", "connection_string"])
def test_azure_is_written_and_read(make_job_cluster, azure, kind):
    credentials = {
        "account_key": {"account": az.ACCOUNT, "account_key": az.KEY, "endpoint_url": azure.url},
        "sas_url": {"sas_url": f"{azure.url}/logs?{az.container_sas('logs', 'rwl')}"},
        "connection_string": {
            "connection_string": f"AccountName={az.ACCOUNT};AccountKey={az.KEY};BlobEndpoint={azure.url}"
        },
    }
    cluster = make_job_cluster(stores=[{"prefix": "azure://logs", **credentials[kind]}])
    cluster.add_agent()
    azure.fault = fails_uploads(2, (500, "OperationTimedOut"))
    script = 'head -c 9M /dev/urandom | tee "$TBHUB_OUTPUT/model ü" | md5sum; python3 train.py --until go'
    job = shell(cluster.api, script, workDir=str(cluster.code), output="azure://logs/sweep").prints(
        "training"
    )
    board = job.board()
    wait_for(lambda: board.scalars(job.run()) == [8, 4, 2])
    (cluster.code / "go").touch()
    job.succeeded()
    model = azure.blobs[f"sweep/jobs/{job.id}/model ü"].content
    assert f"{hashlib.md5(model).hexdigest()}  -" in job.printed()


def test_azure_refuses_a_wrong_signature_and_a_missing_right(make_cluster, azure):
    azure.blobs.update({f"{name}/{FILE}": az.Blob(events([1])) for name in ("key", "sas", "lists", "good")})
    wrong = az.container_sas("logs", "l").replace("sp=l", "sp=rl")
    stores = {
        "key": {"account": az.ACCOUNT, "account_key": "ZHVtbXk=", "endpoint_url": azure.url},
        "sas": {"sas_url": f"{azure.url}/logs?{wrong}"},
        "lists": {"sas_url": f"{azure.url}/logs?{az.container_sas('logs', 'l')}"},
        "good": {"sas_url": f"{azure.url}/logs?{az.container_sas('logs', 'rl')}"},
    }
    cluster = make_cluster(stores=[{"prefix": f"azure://logs/{name}", **one} for name, one in stores.items()])
    cluster.add_agent()
    board = cluster.api.launch(*(f"azure://logs/{name}" for name in stores))
    assert board.scalars("good") == [1]
    for index, words in enumerate(["the key is wrong", "the key is wrong", "no permission"]):
        assert "sig=" not in board.source_says("error", words, index)["message"]
