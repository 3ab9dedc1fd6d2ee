"""Uploads: where they are kept, raw batches, and both commands."""

import gzip
import json
import re
import subprocess
import sys
import zlib

from harness.api import Board
from harness.system import BINARY, ROOT, clean_environment

COMMANDS = {"program": [BINARY], "python": [sys.executable, "-m", "tbhub"]}
PART = re.compile(r"\.part\d{6}$")


def storage_in(folder, **rules):
    (folder / "kept").mkdir(exist_ok=True)
    return {"storage": str(folder / "kept"), **rules}


def keeping_cluster(make_cluster, folder, bucket=None, rules=None, agent=None, **config):
    """Returns a cluster with one agent, which keeps uploads in the bucket or else in a folder."""
    if bucket:
        config["stores"] = [{**bucket.config, "endpoint_url": bucket.store.url}]
    storage = {"storage": f"{bucket.uri}/kept"} if bucket else storage_in(folder)
    cluster = make_cluster(uploads={**storage, **(rules or {})}, **config)
    cluster.bucket = bucket
    cluster.add_agent(**(agent or {}))
    return cluster


def files_under(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def stored_files(cluster, board):
    """Returns what the storage holds of an upload, with each event file's parts joined."""
    if not getattr(cluster, "bucket", None):
        return files_under(cluster.folder / "kept" / board.id / "logs")
    files, prefix = {}, f"kept/{board.id}/logs/"
    for key, content in sorted(cluster.bucket.store.contents(cluster.bucket.name).items()):
        if key.startswith(prefix):
            path = PART.sub("", key[len(prefix) :])
            files[path] = files.get(path, b"") + content
    return files


def piece(path, content, before=b"", **fields):
    head = {"path": path, "offset": len(before), "size": len(content), "crc32": zlib.crc32(before), **fields}
    return head, gzip.compress(content, 1)


def batch_of(*pieces):
    heads = [{"packedSize": len(packed), **head} for head, packed in pieces]
    return json.dumps({"pieces": heads}).encode() + b"\n" + b"".join(packed for _, packed in pieces)


def send(board, *pieces):
    return board.api.request("POST", f"/uploads/{board.id}/files", data=batch_of(*pieces))


def new_upload(api, **request):
    return Board(api, api.post("/uploads", request)["tensorboard"]["id"])


def environment_of(cluster, api=None, **variables):
    login = {"TBHUB_MASTER": cluster.url, "TBHUB_TOKEN": (api or cluster.api).token}
    return clean_environment(cluster.folder, **{**login, "PYTHONPATH": str(ROOT / "python"), **variables})


def start_upload(cluster, *arguments, client="program", api=None, variables=None, **options):
    return subprocess.Popen(
        [*COMMANDS[client], "upload", *map(str, arguments)],
        env=environment_of(cluster, api, **(variables or {})),
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options},
    )


def try_upload(cluster, *arguments, **options):
    """Returns the exit code, and what went to standard output and to standard error."""
    with start_upload(cluster, *arguments, **options) as command:
        try:
            out, errors = command.communicate(timeout=120)
        finally:
            command.kill()
    return command.returncode, out, errors


def upload(cluster, *arguments, api=None, **options):
    code, out, errors = try_upload(cluster, "--json", *arguments, api=api, **options)
    assert code == 0, errors
    return Board(api or cluster.api, json.loads(out)["tensorboard"]["id"])


def board_named(api, name):
    return next((Board(api, board["id"]) for board in api.boards() if board["name"] == name), None)
