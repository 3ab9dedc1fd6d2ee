"""What a viewer waits for and downloads, and how punctual the idle kill is."""

import contextlib
import os
import random
import select
import time
from statistics import median

from bench import ask, running_cluster, wait_for, write_runs
from harness.bare import BareTensorBoard
from harness.browser import bytes_to_open, give_session, new_page
from harness.cluster import launchers_under
from harness.system import STAND_IN_BOARD

SERIES = "data/plugin/scalars/scalars?run=0&tag=loss"
BOARDS = 200
TIMEOUT = 45


def measure_bytes(cluster, boards, ports):
    with new_page() as page:
        give_session(page, cluster)
        bare = [bytes_to_open(page, f"http://127.0.0.1:{port}/") for port in ports]
        ours = [bytes_to_open(page, board["url"]) for board in boards]
    print(f"Bytes to open a first board: {ours[0]:,}, bare {bare[0]:,}")
    print(
        f"  a second; the target is 0.1x: {ours[1]:,}, bare {bare[1]:,} ({ours[1] / bare[1]:.3f}x)",
        flush=True,
    )
    measure_bytes_at_own_hosts(cluster, boards, bare[1])


def measure_bytes_at_own_hosts(cluster, boards, bare):
    cluster.master.stop()
    cluster.start_master(proxy={"board_domain": "boards.localhost"})
    with new_page() as page:
        give_session(page, cluster)
        second = [bytes_to_open(page, board["url"]) for board in boards][1]
        assert ".boards.localhost" in page.url
    print(f"  the same with proxy.board_domain: {second:,} ({second / bare:.3f}x)", flush=True)


def measure_latency(cluster, board, port):
    routes = {
        "tbhub": lambda: ask(cluster.port, board.path + SERIES, cluster.api.token),
        "bare tensorboard": lambda: ask(port, "/" + SERIES),
    }
    times = {name: [] for name in routes}
    for _ in range(300):
        for name in random.sample(list(routes), len(routes)):
            began = time.perf_counter()
            assert len(routes[name]()) == 1000
            times[name].append(time.perf_counter() - began)
    ours = median(times.pop("tbhub"))
    print(f"A series of 1,000 points through master and gateway: {ours * 1000:.1f} ms")
    for name, direct in times.items():
        print(f"  {name}: {median(direct) * 1000:.1f} ms ({ours / median(direct):.2f}x)", flush=True)


def measure_lateness():
    # One user gets none of the last tenth of an agent's slots.
    with running_cluster(
        resource_pools=[{"pool_name": "default", "max_aux_containers_per_agent": 2 * BOARDS}]
    ) as cluster:
        cluster.add_agent(python=str(STAND_IN_BOARD), memory="1T")
        boards = [cluster.api.launch(cluster.logs, idle_timeout=TIMEOUT) for _ in range(BOARDS)]
        wait_for(
            lambda: all(board["state"] == "STATE_RUNNING" for board in cluster.api.boards()),
            timeout=50,
            interval=1,
        )
        launchers = launchers_under(cluster.folder)
        touched = {}
        for board in boards:
            descriptor = os.pidfd_open(launchers[f"{board.id}.1"].pid)
            touched[descriptor] = time.monotonic()
            assert ask(cluster.port, board.path + "_tbhub/heartbeat", cluster.api.token, {})
        spread = max(touched.values()) - min(touched.values())
        late = []
        while touched:
            for descriptor in select.select(list(touched), [], [])[0]:
                late.append(time.monotonic() - touched.pop(descriptor) - TIMEOUT)
                os.close(descriptor)
    print(
        f"{BOARDS} boards due within {spread:.2f} s; the target is 0 to 1 s: "
        f"gone {min(late):.3f} to {max(late):.3f} s late"
    )


def main():
    with running_cluster() as cluster, contextlib.ExitStack() as peers:
        cluster.add_agent()
        logdir = write_runs(cluster.logs, 3)
        boards = [cluster.api.launch(logdir).running() for _ in range(2)]
        ports = [peers.enter_context(BareTensorBoard(logdir)).port for _ in range(2)]
        wait_for(lambda: all(ask(port, "/" + SERIES) for port in ports))
        measure_bytes(cluster, boards, ports)
        measure_latency(cluster, boards[0], ports[0])
    measure_lateness()


if __name__ == "__main__":
    main()
