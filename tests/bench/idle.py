"""Memory and CPU of a master and an agent at rest."""

import time

import psutil

from bench import cpu_seconds, running_cluster, wait_for, write_runs
from harness.cluster import index_children_of

SECONDS = 30


def report(title, groups):
    before = {name: sum(map(cpu_seconds, group)) for name, group in groups.items()}
    time.sleep(SECONDS)
    print(title)
    for name, group in groups.items():
        memory = sum(process.memory_info().rss for process in group) / 1e6
        cpu = (sum(map(cpu_seconds, group)) - before[name]) / SECONDS
        print(f"  {name:16} {memory:6.1f} MB {cpu:7.3%} CPU", flush=True)


def main():
    with running_cluster() as cluster:
        agent = cluster.add_agent(warm_pool=2)
        groups = {
            "master": [psutil.Process(cluster.master.process.pid)],
            "agent": [psutil.Process(agent.process.pid)],
        }
        print(
            f"Resident memory and share of one core over {SECONDS} s; the target is 30 MB and 0.5% for each"
        )
        wait_for(lambda: len(cluster.warm_containers()) == 2)
        time.sleep(5)  # for the second to finish starting
        waiting = psutil.Process(next(iter(cluster.warm_containers().values())))
        report("No boards", {**groups, "one warm launcher": [waiting]})
        logdir = write_runs(cluster.logs, 3)
        for _ in range(10):
            assert cluster.api.launch(logdir).view("index.js").ok
        launcher = psutil.Process(next(iter(cluster.containers().values())))
        report(
            "Ten boards that nobody views",
            {
                **groups,
                "one TensorBoard": [launcher],
                "its data server": index_children_of(agent, "data-server")[:1],
            },
        )


if __name__ == "__main__":
    main()
