"""10,000 boards on 500 simulated agents beside 1,000 on 50, and then many real TensorBoards on one agent."""

import asyncio
import contextlib
import json
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from bench import running_cluster, wait_for
from harness.api import Board
from harness.cluster import Cluster
from harness.network import Network
from harness.postgres import Postgres
from harness.runs import write_run
from harness.traffic import Traffic

CLIENTS = 32
USERS = 8
BOARDS_PER_AGENT = 20
REST_SECONDS = 30
REAL_BOARDS = 50
CYCLES = 1000


async def send_all(apis, requests):
    """Returns the bodies. A light client, as it shares the cores with what it measures."""
    address = urlsplit(apis[0].url)
    waiting = iter(requests)
    bodies = []

    async def client(api):
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        for line, body in waiting:
            head = f"{line} HTTP/1.1\r\nAuthorization: Bearer {api.token}\r\nContent-Length: {len(body)}"
            writer.write(f"{head}\r\n\r\n{body}".encode())
            answer = await reader.readuntil(b"\r\n\r\n")
            bodies.append(await reader.readexactly(int(re.search(rb"Content-Length: (\d+)", answer)[1])))
            assert answer.startswith(b"HTTP/1.1 200"), bodies[-1]
        writer.close()

    await asyncio.gather(*(client(apis[number % len(apis)]) for number in range(CLIENTS)))
    return bodies


def cpu_seconds(service):
    return sum(psutil.Process(service.process.pid).cpu_times()[:2])


def megabytes(service):
    return psutil.Process(service.process.pid).memory_info().rss / 2**20


def connected(api):
    return sum(agent["connected"] for agent in json.loads(api.raw("GET", "/api/v1/agents").text)["agents"])


@contextlib.contextmanager
def simulated_site(agents):
    with contextlib.ExitStack() as stack:
        network = stack.enter_context(contextlib.closing(Network()))
        postgres = stack.enter_context(contextlib.closing(Postgres(durable=True, node=network.outside)))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cluster = Cluster(
            postgres, folder, node=network.add_node(), log={"level": "info"}, tensorboard_timeout="1h"
        )
        stack.callback(cluster.close)
        cluster.network = network
        cluster.add_master(network.add_node())
        arguments = [str(agents), network.outside.address, *(master.url for master in cluster.masters)]
        simulator = stack.enter_context(
            subprocess.Popen([sys.executable, "-m", "harness.simulated_agents", *arguments])
        )
        stack.callback(simulator.kill)
        wait_for(lambda: connected(cluster.api) == agents, interval=0.5)
        yield cluster


def fill(cluster, count):
    """Returns the boards' IDs, and what each cost the leader."""
    master = cluster.master
    bodies = [json.dumps({"sources": [f"{cluster.logs}/{number}"]}) for number in range(count)]
    launches = [("POST /api/v1/tensorboards", body) for body in bodies]
    users = [cluster.api.add_user(f"user{number}") for number in range(USERS)]
    cpu, memory = cpu_seconds(master), megabytes(master)
    ids, rates = [], []
    # One user has only a share of the master's threads, so both rates are of interest.
    for apis, half in ((users[:1], launches[::2]), (users, launches[1::2])):
        began = time.perf_counter()
        ids += [json.loads(body)["tensorboard"]["id"] for body in asyncio.run(send_all(apis, half))]
        assert Board(cluster.api, ids[-1]).view("data/runs").ok
        rates.append(len(half) / (time.perf_counter() - began))
    launching = cpu_seconds(master) - cpu
    time.sleep(REST_SECONDS)
    resting = (cpu_seconds(master) - cpu - launching) / REST_SECONDS
    print(
        f"{count:,} boards: {rates[0]:,.0f} launches a second by one user, "
        f"{rates[1]:,.0f} by {USERS} (target 500); "
        f"at rest {megabytes(master):.0f} MB (200) and {resting:.1%} CPU (5%); "
        f"the follower {megabytes(cluster.masters[1]):.0f} MB",
        flush=True,
    )
    costs = {"CPU to launch": launching, "CPU at rest": resting, "memory": megabytes(master) - memory}
    return ids, {name: cost / count for name, cost in costs.items()}


def time_failover(cluster, ids, name, target, fault):
    leader, survivor = sorted(cluster.masters, key=lambda master: master.role() != "leader")
    api = survivor.api
    agents = connected(api)
    actions = [
        lambda: api.raw("GET", f"/proxy/{ids[0]}/data/runs").status_code,
        lambda: api.raw("POST", "/api/v1/tensorboards", json={"sources": [str(cluster.logs)]}).status_code,
    ]
    with Traffic(*actions, interval=0.05).running() as traffic:
        began = time.perf_counter()
        fault(leader)
        api.raw("POST", f"/api/v1/tensorboards/{ids.pop()}/kill").raise_for_status()
        writable = time.perf_counter() - began
        wait_for(lambda: connected(api) == agents, interval=0.25)
        whole = time.perf_counter() - began
    print(
        f"After a {name}: a write is stored in {writable:.2f} s (target {target}), all agents are back in "
        f"{whole:.1f} s; the survivor's answers were {dict(traffic.outcomes)}",
        flush=True,
    )
    return leader


def time_restart(cluster, ids):
    for master in cluster.masters:
        master.kill()
    began = time.perf_counter()
    cluster.master.start()
    cluster.master.wait()
    assert Board(cluster.api, ids[-1]).view("data/runs").ok
    serving = time.perf_counter() - began
    asyncio.run(send_all([cluster.api], [(f"GET /proxy/{board}/data/runs", "") for board in ids]))
    print(
        f"A lone master that was killed serves again in {serving:.2f} s (target 3), "
        f"and has answered for each board by {time.perf_counter() - began:.1f} s; "
        f"it has {megabytes(cluster.master):.0f} MB",
        flush=True,
    )


def measure_simulated():
    with simulated_site(1000 // BOARDS_PER_AGENT) as cluster:
        _, small = fill(cluster, 1000)
    with simulated_site(10_000 // BOARDS_PER_AGENT) as cluster:
        ids, large = fill(cluster, 10_000)
        ratios = ", ".join(f"{name} {large[name] / small[name]:.2f}x" for name in small)
        print(f"Cost for each board beside that at 1,000; the target is 1.5x: {ratios}", flush=True)
        crashed = time_failover(cluster, ids, "crash", 2, lambda leader: leader.kill())
        crashed.start()
        crashed.wait()
        wait_for(crashed.role)
        network = cluster.network
        time_failover(cluster, ids, "partition", 10, lambda leader: network.cut(leader.node, network.nodes))
        network.heal()
        time_restart(cluster, ids)


def footprint(cluster):
    services = {"master": cluster.master, "agent": cluster.agents["a"]}
    return "; ".join(
        f"{name} {megabytes(service):.1f} MB, {psutil.Process(service.process.pid).num_fds()} descriptors"
        for name, service in services.items()
    )


def measure_real():
    with running_cluster() as cluster:
        cluster.add_agent()
        runs = [write_run(cluster.logs / str(number), [number]) for number in range(REAL_BOARDS)]
        began = time.perf_counter()
        boards = [cluster.api.launch(run) for run in runs]
        assert [board.scalars(".") for board in boards] == [[number] for number in range(REAL_BOARDS)]
        print(
            f"{REAL_BOARDS} boards serve after {time.perf_counter() - began:.0f} s: {footprint(cluster)}",
            flush=True,
        )
        for board in boards:
            cluster.api.call("DELETE", f"/tensorboards/{board.id}")

        def cycle(number):
            board = cluster.api.launch(runs[number % REAL_BOARDS], idle_timeout="200ms")
            with cluster.api.follow(f"/tensorboards/{board.id}") as lines:
                assert any(line["result"]["tensorboard"]["exitReason"] == "idle" for line in lines)
            assert board.scalars(".") == [number % REAL_BOARDS]
            cluster.api.call("DELETE", f"/tensorboards/{board.id}")

        with ThreadPoolExecutor(4) as pool:
            for done in range(CYCLES // 5, CYCLES + 1, CYCLES // 5):
                list(pool.map(cycle, range(CYCLES // 5)))
                wait_for(lambda: not cluster.allocation_folders())
                print(f"After {done:,} cycles of launch, cull and wake: {footprint(cluster)}", flush=True)


if __name__ == "__main__":
    measure_simulated()
    measure_real()
