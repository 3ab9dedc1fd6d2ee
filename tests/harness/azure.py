"""A stand-in for Azure Blob Storage that checks signatures.

It follows Microsoft's REST reference: "Authorize with Shared Key", "Create a service SAS", and the pages on
listing, getting, putting and deleting blobs.
"""

import base64
import email.utils
import hashlib
import hmac
import threading
import urllib.parse
from http.server import ThreadingHTTPServer
from xml.etree import ElementTree as ET
from xml.sax.saxutils import escape

from harness.stores import RelayHandler

ACCOUNT = "lab"
KEY = base64.b64encode(b"dummy-account-key").decode()
SIGNED_HEADERS = "Content-Encoding Content-Language Content-Length Content-MD5 Content-Type Date"
SIGNED_CONDITIONS = "If-Modified-Since If-Match If-None-Match If-Unmodified-Since Range"
PAGE_BLOBS = 2


def sign(lines):
    return base64.b64encode(hmac.digest(base64.b64decode(KEY), "\n".join(lines).encode(), "sha256")).decode()


def sas_signature(container, fields):
    resource = f"/blob/{ACCOUNT}/{container}"
    return sign([fields["sp"], "", fields["se"], resource, "", "", "", fields["sv"], "c", *[""] * 7])


def container_sas(container, permissions):
    fields = {"sv": "2022-11-02", "sr": "c", "sp": permissions, "se": "2099-01-01T00:00:00Z"}
    return urllib.parse.urlencode({**fields, "sig": sas_signature(container, fields)})


class Blob:
    def __init__(self, content, md5=None):
        self.content = content
        self.properties = {
            "Last-Modified": email.utils.formatdate(usegmt=True),
            "Content-Length": len(content),
            "Content-Type": "application/octet-stream",
            **({"Content-MD5": md5} if md5 else {}),
        }


class AzureHandler(RelayHandler):
    def shared_key(self, path, query):
        usual = [self.headers.get(name, "") for name in f"{SIGNED_HEADERS} {SIGNED_CONDITIONS}".split()]
        usual[2] = "" if usual[2] == "0" else usual[2]
        own = sorted((name.lower(), value) for name, value in self.headers.items())
        lines = [
            self.command,
            *usual,
            *(f"{name}:{value}" for name, value in own if name.startswith("x-ms-")),
        ]
        lines += [f"/{ACCOUNT}{path}", *(f"{name}:{value}" for name, value in sorted(query.items()))]
        return f"SharedKey {ACCOUNT}:{sign(lines)}"

    def refusal(self, path, container, query):
        if "sig" not in query:
            return (
                None
                if self.headers["Authorization"] == self.shared_key(path, query)
                else "AuthenticationFailed"
            )
        if query["sig"] != sas_signature(container, query):
            return "AuthenticationFailed"
        needed = "l" if query.get("comp") == "list" else {"PUT": "w", "DELETE": "d"}.get(self.command, "r")
        return None if needed in query["sp"] else "AuthorizationPermissionMismatch"

    def answer(self):
        target = urllib.parse.urlsplit(self.path)
        query = dict(urllib.parse.parse_qsl(target.query, keep_blank_values=True))
        container, _, name = urllib.parse.unquote(target.path).removeprefix(f"/{ACCOUNT}/").partition("/")
        body = self.read_body()
        blobs = self.server.containers.get(container)
        if code := self.refusal(target.path, container, query):
            self.refuse(403, code, "Server failed to authenticate the request.\nRequestId:1")
        elif fault := self.server.fault(self):
            self.refuse(*fault)
        elif blobs is None:
            self.refuse(404, "ContainerNotFound")
        elif query.get("comp") == "list":
            self.list_blobs(blobs, query)
        elif self.command == "PUT":
            self.put(blobs, name, query, body)
        elif name not in blobs:
            self.refuse(404, "BlobNotFound")
        elif self.command == "DELETE":
            del blobs[name]
            self.reply(202, [], b"")
        else:
            self.get(blobs[name])

    def list_blobs(self, blobs, query):
        prefix, entries = query.get("prefix", ""), {}
        for name, blob in sorted(blobs.items()):
            if not name.startswith(prefix):
                continue
            if query.get("delimiter") and "/" in name.removeprefix(prefix):
                folder = name[: name.index("/", len(prefix)) + 1]
                entries[folder] = f"<BlobPrefix><Name>{escape(folder)}</Name></BlobPrefix>"
            else:
                properties = "".join(f"<{key}>{value}</{key}>" for key, value in blob.properties.items())
                entries[name] = (
                    f"<Blob><Name>{escape(name)}</Name><Properties>{properties}</Properties></Blob>"
                )
        names = [name for name in entries if name >= query.get("marker", "")]
        page = "".join(entries[name] for name in names[:PAGE_BLOBS])
        marker = escape(names[PAGE_BLOBS]) if len(names) > PAGE_BLOBS else ""
        text = (
            f"<EnumerationResults><Blobs>{page}</Blobs><NextMarker>{marker}</NextMarker></EnumerationResults>"
        )
        self.reply(200, [("Content-Type", "application/xml")], text.encode())

    def put(self, blobs, name, query, body):
        blocks = self.server.blocks
        if query.get("comp") == "block":
            blocks[name, query["blockid"]] = body
        elif query.get("comp") == "blocklist":
            content = b"".join(blocks.pop((name, block.text)) for block in ET.fromstring(body))
            blobs[name] = Blob(content, self.headers["x-ms-blob-content-md5"])
        else:
            blobs[name] = Blob(body, base64.b64encode(hashlib.md5(body).digest()).decode())
        self.reply(201, [], b"")

    def get(self, blob):
        headers = [*blob.properties.items(), ("x-ms-blob-type", "BlockBlob")]
        asked = self.headers["x-ms-range"] or self.headers["Range"]
        if not asked:
            self.reply(200, headers, blob.content)
            return
        first, last = asked.removeprefix("bytes=").split("-")
        part = blob.content[int(first) : int(last) + 1 if last else None]
        span = f"bytes {first}-{int(first) + len(part) - 1}/{len(blob.content)}"
        self.reply(206, [*(one for one in headers if one[0] != "Content-MD5"), ("Content-Range", span)], part)

    do_GET = do_HEAD = do_PUT = do_DELETE = answer


class Azure(ThreadingHTTPServer):
    """An account with the one container `logs`. `fault` may give the arguments of `refuse` for a request."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), AzureHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/{ACCOUNT}"
        self.blobs = {}
        self.containers = {"logs": self.blobs}
        self.blocks = {}
        self.fault = lambda _request: None
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self.shutdown()
        self.socket.close()
