"""Ends agents' tunnels, and the TLS within them, in a master's place."""

import asyncio
import contextlib
import socket
import ssl
import threading

from websockets.asyncio.server import serve
from websockets.exceptions import WebSocketException

from harness.tls import trusting_anybody


async def pump(source, target):
    with contextlib.suppress(OSError, WebSocketException):
        while data := await source():
            await target(data)


def sender(writer):
    async def send(data):
        writer.write(data)
        await writer.drain()

    return send


async def until_one_ends(*steps):
    tasks = [asyncio.create_task(step) for step in steps]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


class Interceptor:
    """Shows the certificate in `pair`, and passes requests on to the master's port.

    `edit` changes a connection's first request, and `reply` may return an answer to give in its place.
    """

    edit = None
    reply = None

    def __init__(self, port, pair):
        self.port = port
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(pair)
        self.heard = []
        self.tunnels = []
        self.loop = asyncio.new_event_loop()
        self.thread = threading.Thread(target=self.loop.run_forever)
        self.thread.start()
        self.server = self.run(self.listen())
        self.address = f"127.0.0.1:{self.server.sockets[0].getsockname()[1]}"

    @property
    def connections(self):
        return len(self.tunnels)

    def run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(30)

    async def listen(self):
        return await serve(self.carry, "127.0.0.1", 0, ping_interval=None, close_timeout=0)

    async def carry(self, tunnel):
        self.tunnels.append(tunnel)
        near, far = socket.socketpair()
        reader, writer = await asyncio.open_connection(sock=near)
        answering = asyncio.create_task(self.answer(far))
        with contextlib.closing(writer):
            await until_one_ends(
                pump(tunnel.recv, sender(writer)), pump(lambda: reader.read(4096), tunnel.send)
            )
        await asyncio.gather(answering, return_exceptions=True)

    async def answer(self, end):
        reader = asyncio.StreamReader()
        protocol = asyncio.StreamReaderProtocol(reader)
        transport, _ = await self.loop.connect_accepted_socket(lambda: protocol, end, ssl=self.context)
        with contextlib.closing(asyncio.StreamWriter(transport, protocol, reader, self.loop)) as writer:
            head = await reader.readuntil(b"\r\n\r\n")
            self.heard.append(head)
            if self.reply and (reply := self.reply(head)):
                writer.write(reply)
                return
            from_master, to_master = await asyncio.open_connection(
                "127.0.0.1", self.port, ssl=trusting_anybody()
            )
            with contextlib.closing(to_master):
                to_master.write(self.edit(head) if self.edit else head)
                await until_one_ends(
                    pump(lambda: reader.read(65536), sender(to_master)),
                    pump(lambda: from_master.read(65536), sender(writer)),
                )

    def cut(self):
        for tunnel in list(self.tunnels):
            self.loop.call_soon_threadsafe(tunnel.transport.abort)

    async def stop(self):
        self.server.close()
        await self.server.wait_closed()

    def close(self):
        self.cut()
        self.run(self.stop())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()


def with_the_clusters_key(cluster, postgres):
    """Returns an interceptor that the cluster's agents take for their master."""
    pair = cluster.folder / "intercepting.pem"
    stored = "SELECT pair FROM certificates WHERE name <> 'authority' LIMIT 1"
    pair.write_text(postgres.sql(cluster.config["db"]["name"], stored))
    return Interceptor(cluster.port, pair)
