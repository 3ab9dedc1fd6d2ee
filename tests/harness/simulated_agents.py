"""Agents that speak the real protocol and run nothing.

Usage: simulated_agents.py COUNT OWN_ADDRESS MASTER_URL...
"""

import asyncio
import contextlib
import itertools
import json
import random
import sys
import time

from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

from harness.cluster import AGENT_TOKEN
from harness.system import PROTOCOL
from harness.tls import trusting_anybody

# A real agent reports an unchanged source this often.
SOURCES_INTERVAL = 30
# The masters are the benchmark's own.
TLS = trusting_anybody()


async def answer_requests(reader, writer):
    try:
        while await reader.readuntil(b"\r\n\r\n"):
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n[]")
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


def sources_of(allocation):
    status = {"state": "ok", "files": 3, "bytes": 99999, "synced_at_us": time.time_ns() // 1000}
    return {"type": "sources", "allocation_id": allocation, "sources": [status]}


class Agent:
    def __init__(self, name, gateway_port):
        self.held = set()
        self.headers = {
            "Authorization": f"Bearer {AGENT_TOKEN}",
            "Tbhub-Protocol": PROTOCOL,
            "Tbhub-Agent-Id": name,
            "Tbhub-Agent-Key": name,
            "Tbhub-Pool": "default",
        }
        self.info = {
            "pool": "default",
            "runtime": "docker",
            "capabilities": {"isolates_boards": True},
            "memory_bytes": 256 << 30,
            "shared_roots": ["/"],
            "gateway_port": gateway_port,
        }

    def answers(self, message):
        kind = message["type"]
        allocation = message["spec"]["id"] if kind == "run" else message.get("allocation_id")
        about = {"allocation_id": allocation}
        if kind == "stat":
            paths = [{"state": "folder"}] * len(message["paths"])
            yield {"type": "answer", "request_id": message["request_id"], "paths": paths}
        elif kind == "run":
            if allocation not in self.held:
                self.held.add(allocation)
                line = {"time_us": time.time_ns() // 1000, "level": "info", "text": "TensorBoard 2.22.0"}
                yield {"type": "report", "phase": "starting", **about}
                yield {"type": "logs", "offset": 0, "lines": [line], **about}
            yield sources_of(allocation)
            yield {"type": "report", "phase": "running", **about}
        elif kind == "stop":
            yield {"type": "report", "phase": "exited", **about}
        elif kind == "release":
            self.held.discard(allocation)

    async def tell_of_sources(self, link):
        await asyncio.sleep(random.random())
        while True:
            await asyncio.sleep(SOURCES_INTERVAL / max(1, len(self.held)))
            if self.held:
                await link.send(json.dumps(sources_of(random.choice(list(self.held)))))

    async def converse(self, url):
        options = {
            "open_timeout": 3,
            "ping_interval": 4,
            "ping_timeout": 4,
            "close_timeout": 0,
            "proxy": None,
            "ssl": TLS,
        }
        async with connect(url, additional_headers=self.headers, compression=None, **options) as link:
            hello = {"info": self.info, "allocations": list(self.held), "sent_at_us": time.time_ns() // 1000}
            await link.send(json.dumps({"type": "hello", **hello}))
            telling = asyncio.create_task(self.tell_of_sources(link))
            try:
                async for text in link:
                    for answer in self.answers(json.loads(text)):
                        await link.send(json.dumps(answer))
            finally:
                telling.cancel()
                await asyncio.gather(telling, return_exceptions=True)

    async def run(self, urls):
        delay = 0.05
        for url in itertools.cycle(urls):
            dialled = time.monotonic()
            with contextlib.suppress(OSError, EOFError, WebSocketException):
                await self.converse(url.replace("http://", "wss://") + "/agent-link")
            delay = 0.05 if time.monotonic() - dialled > 1 else min(2 * delay, 1)
            await asyncio.sleep(delay * random.uniform(0.5, 1))


async def main(count, address, *urls):
    gateway = await asyncio.start_server(answer_requests, address, 0)
    port = gateway.sockets[0].getsockname()[1]
    await asyncio.gather(*(Agent(f"agent-{number}", port).run(urls) for number in range(int(count))))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
