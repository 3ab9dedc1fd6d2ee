"""Object stores on loopback, and a relay that counts their requests and brings faults."""

import base64
import contextlib
import http.client
import json
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import urllib.parse
import uuid
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import boto3
import botocore.config

from harness.api import Api
from harness.system import ROOT, clean_environment, free_port, is_listening, wait_for

MINIO = ROOT / "build/minio/bin/minio"
ACCESS_KEY = "dummy-access-key"
SECRET_KEY = "dummy-secret-key"
# Buckets under this name are addressed by host, as OSS requires. Only the relay knows it.
OSS_HOST = "oss.test"
AMAZON_HOSTS = [f"s3.{region}.amazonaws.com" for region in ("us-east-1", "eu-west-1")]


class Store:
    def start(self, command, **variables):
        self.folder = tempfile.mkdtemp(prefix="tbhub-store-")
        self.process = subprocess.Popen(
            command,
            cwd=self.folder,
            env=clean_environment(self.folder, **variables),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_for(lambda: is_listening(self.port))

    def close(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)


class S3(Store):
    """MinIO, which checks signatures."""

    scheme = "s3"

    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.start(
            [MINIO, "server", "data", "--address", f"127.0.0.1:{self.port}"],
            MINIO_ROOT_USER=ACCESS_KEY,
            MINIO_ROOT_PASSWORD=SECRET_KEY,
            MINIO_DOMAIN=",".join([OSS_HOST, *AMAZON_HOSTS]),
            MINIO_BROWSER="off",
            MINIO_UPDATE="off",
        )
        wait_for(lambda: Api(self.url).raw("GET", "/minio/health/cluster").ok)
        self.client = boto3.client(
            "s3",
            endpoint_url=self.url,
            region_name="us-east-1",
            aws_access_key_id=ACCESS_KEY,
            aws_secret_access_key=SECRET_KEY,
            config=botocore.config.Config(proxies={}),
        )

    def credentials(self):
        return {"access_key": ACCESS_KEY, "secret_key": SECRET_KEY}

    def create(self, bucket):
        self.client.create_bucket(Bucket=bucket)

    def put(self, bucket, key, content):
        self.client.put_object(Bucket=bucket, Key=key, Body=content)

    def contents(self, bucket):
        keys = [entry["Key"] for entry in self.client.list_objects_v2(Bucket=bucket).get("Contents", [])]
        return {key: self.client.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}

    def delete(self, bucket, key):
        self.client.delete_object(Bucket=bucket, Key=key)


class Gcs(Store):
    scheme = "gs"

    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        options = ["--host", "127.0.0.1", "--port", str(self.port), "--in-memory"]
        self.start([sys.executable, "-m", "gcp_storage_emulator", "start", *options])

    def credentials(self):
        return {"anonymous": True}

    def call(self, method, path, **options):
        Api(self.url).raw(method, path, **options).raise_for_status()

    def create(self, bucket):
        self.call("POST", "/storage/v1/b", json={"name": bucket})

    def put(self, bucket, key, content):
        # Unlike the plain form of upload, this one takes an empty object.
        head = b"--part\r\nContent-Type: application/json\r\n\r\n" + json.dumps({"name": key}).encode()
        data = (
            b"\r\n--part\r\nContent-Type: application/x-binary\r\nContent-Transfer-Encoding: base64\r\n\r\n"
        )
        self.call(
            "POST",
            f"/upload/storage/v1/b/{bucket}/o?uploadType=multipart",
            headers={"Content-Type": "multipart/related; boundary=part"},
            data=head + data + base64.b64encode(content) + b"\r\n--part--",
        )

    def delete(self, bucket, key):
        self.call("DELETE", f"/storage/v1/b/{bucket}/o/{urllib.parse.quote(key, safe='')}")


def as_gcs_would(body, query, url):
    """The emulator lists everything at once, and does not escape names in its links."""
    reply = json.loads(body)
    if "maxResults" in query:
        begin = int(query.get("pageToken", ["0"])[0])
        end = begin + int(query["maxResults"][0])
        if end < len(reply["items"]):
            reply["nextPageToken"] = str(end)
        reply["items"] = reply["items"][begin:end]
    for item in reply.get("items", [reply]):
        name = urllib.parse.quote(item["name"], safe="")
        item["mediaLink"] = f"{url}/download/storage/v1/b/{item['bucket']}/o/{name}?alt=media"
    return json.dumps(reply).encode()


class RelayHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def reply(self, status, headers, body):
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in ("connection", "transfer-encoding", "content-length"):
                self.send_header(name, value)
        length = dict(headers).get("Content-Length", 0) if self.command == "HEAD" else len(body)
        self.send_header("Content-Length", length)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        del self.headers["Transfer-Encoding"]
        chunks = []
        while not chunks or chunks[-1]:
            chunks.append(self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2])
        return b"".join(chunks)

    def refuse(self, status, code, message="no", headers=()):
        error = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode()
        self.reply(status, [("x-ms-error-code", code), *headers], error)

    def answer(self):
        relay = self.server
        target = urllib.parse.urlsplit(self.path)
        query = urllib.parse.parse_qs(target.query)
        sent = self.read_body()
        relay.answering.wait()
        time.sleep(relay.latency)
        fault = relay.fault(self) if callable(relay.fault) else relay.fault
        if fault == "down":
            self.close_connection = True
            return
        if fault:
            self.refuse(*fault)
            return
        path = target._replace(scheme="", netloc="").geturl()
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", relay.upstream, timeout=60)) as store:
            store.request(self.command, path, sent, dict(self.headers))
            response = store.getresponse()
            body = response.read()
        if path.startswith("/storage/v1/") and response.status == 200:
            body = as_gcs_would(body, query, relay.url)
            for stored, shown in relay.disguises.items():
                body = body.replace(stored.encode(), shown.encode())
        kind = "list" if {"max-keys", "maxResults"} & set(query) else "read"
        relay.seen.append(
            {
                "kind": kind,
                "target": self.path,
                "bytes": len(body),
                "sent": len(sent),
                "host": self.headers["Host"],
            }
        )
        self.reply(response.status, *relay.edit(response.getheaders(), body))

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer


class Relay(ThreadingHTTPServer):
    """`fault` is "down", the arguments of `refuse`, or a function of the request that gives either."""

    request_queue_size = 128

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), RelayHandler)
        self.upstream = upstream
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.latency = 0
        self.fault = None
        self.seen = []
        self.edit = lambda headers, body: (headers, body)
        # Maps a part of a stored key to what is listed, for keys that real stores take and these do not.
        self.disguises = {}
        self.answering = threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def requests(self, kind):
        return [request for request in self.seen if request["kind"] == kind]

    def close(self):
        self.answering.set()
        self.shutdown()
        self.socket.close()


class Bucket:
    """A new bucket. tbhub reaches it through the relay, and the test directly."""

    def __init__(self, store):
        self.store = store
        self.name = "b" + uuid.uuid4().hex[:12]
        self.uri = f"{store.scheme}://{self.name}"
        store.create(self.name)
        self.relay = Relay(store.port)
        self.config = {"prefix": self.uri + "/", "endpoint_url": self.relay.url, **store.credentials()}

    def put(self, key, content):
        self.store.put(self.name, key, content)

    def put_all(self, contents):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self.put, contents, contents.values()))

    def put_folder(self, folder):
        files = [path for path in folder.rglob("*") if path.is_file()]
        self.put_all({str(path.relative_to(folder)): path.read_bytes() for path in files})

    def contents(self):
        return self.store.contents(self.name)

    def delete(self, key):
        self.store.delete(self.name, key)

    def close(self):
        self.relay.close()
