import json

import psutil
import pytest

from harness import docker
from harness.cluster import all_containers
from harness.runs import write_run
from harness.system import LOADS_FOREVER, STAND_IN_BOARD, wait_for


def full_pool(cluster, size=1):
    return wait_for(lambda: len(pool := cluster.warm_containers()) == size and pool, timeout=60)


def launch_warm(cluster, **config):
    """A container shows a moment before the agent can hand it out, so a board may have to try again."""

    def attempt():
        pool = full_pool(cluster)
        board = cluster.api.launch(cluster.logs, **config).running()
        if cluster.containers()[f"{board.id}.1"] in pool.values():
            return board
        board.act("kill")
        board.ended()

    return wait_for(attempt, timeout=60)


@pytest.mark.every_runtime
def test_a_warm_container_serves_one_board_and_outlives_its_agent(cluster, runtime):
    write_run(cluster.logs / "run", range(1500))
    agent = cluster.add_agent("a", runtime, warm_pool=1)
    board = launch_warm(cluster, tensorboard_args=["--samples_per_plugin=scalars=2000"])
    assert len(board.scalars("run")) == 1500
    serving = cluster.containers()
    spare = full_pool(cluster)

    agent.kill()
    agent.start()
    wait_for(lambda: (pool := cluster.warm_containers()) and not pool.keys() & spare.keys(), timeout=60)
    assert len(board.scalars("run")) == 1500 and cluster.containers() == serving
    board.act("kill")
    board.ended()
    agent.stop()
    assert all_containers(cluster.folder, cluster.id) == {}


def test_a_warm_board_that_died_before_it_served_starts_again_in_its_folder(cluster):
    agent = cluster.add_agent(warm_pool=1)
    write_run(cluster.logs / "run")
    board = launch_warm(cluster)
    agent.kill()
    psutil.Process(cluster.containers()[f"{board.id}.1"]).kill()
    [record] = [
        path
        for path in cluster.folder.glob("state-a/allocations/*/allocation.json")
        if board.id in path.read_text()
    ]
    record.write_text(json.dumps({**json.loads(record.read_text()), "ready": False}))
    agent.start()
    assert board.scalars("run") == [3, 2, 1]
    assert len(board.allocations()) == 1


def test_a_board_with_its_own_container_starts_cold(make_cluster, images):
    cluster = make_cluster(security={"allowed_images": ["tbhub-test*"]})
    cluster.add_agent("a", "docker", warm_pool=1)
    pool = full_pool(cluster)
    docker.run("tag", docker.IMAGE, "tbhub-test-other")
    mount = {"host_path": str(cluster.logs), "container_path": "/data"}
    for config in (
        {"environment": {"image": "tbhub-test-other"}},
        {"bind_mounts": [mount]},
        {"resources": {"memory": "1G"}},
    ):
        cluster.api.launch(cluster.logs, **config).running()
    assert cluster.warm_containers() == pool
    assert docker.inspect(*pool.values())["HostConfig"]["NetworkMode"] == "none"


def test_the_pool_follows_a_rebuilt_image(make_cluster, images):
    image = "tbhub-test-moving"
    docker.run("tag", docker.IMAGE, image)
    cluster = make_cluster(task_container_defaults={"image": image})
    cluster.add_agent("a", "docker", warm_pool=1)
    old = full_pool(cluster)
    docker.run("build", "--tag", image, "-", input=f"FROM {docker.IMAGE}\nENV REBUILT=yes\n")
    new = wait_for(lambda: (pool := full_pool(cluster)) != old and pool, timeout=60, interval=0.5)
    assert "REBUILT=yes" in docker.inspect(*new.values())["Config"]["Env"]


def test_a_warm_launcher_that_dies_is_replaced(cluster):
    cluster.add_agent(warm_pool=2)
    name, oldest = min(
        full_pool(cluster, 2).items(), key=lambda entry: psutil.Process(entry[1]).create_time()
    )
    psutil.Process(oldest).kill()
    wait_for(lambda: name not in cluster.allocation_folders())
    assert cluster.api.launch(write_run(cluster.logs / "run")).scalars(".") == [3, 2, 1]
    full_pool(cluster, 2)


def test_a_user_with_many_boards_starting_leaves_the_pool_to_others(cluster):
    cluster.add_agent(warm_pool=2, python=str(STAND_IN_BOARD))
    pool = full_pool(cluster, 2)
    loading = [cluster.api.launch(cluster.logs, **LOADS_FOREVER) for _ in range(2)]
    wait_for(lambda: any("Loading" in " ".join(board.log()) for board in loading))
    third = cluster.api.launch(cluster.logs)
    wait_for(lambda: f"{third.id}.1" in cluster.allocation_folders() or third["state"] == "STATE_RUNNING")
    assert cluster.warm_containers() == pool
    other = cluster.api.add_user("bob").launch(cluster.logs).running()
    assert cluster.containers()[f"{other.id}.1"] in pool.values()
