import contextlib
import functools
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import browser, docker
from harness.cluster import Cluster
from harness.jobs import job_cluster
from harness.postgres import Postgres
from harness.stores import MINIO, S3, Bucket, Gcs
from harness.system import RCLONE, ROOT, STAND_IN_BOARD
from harness.uploads import keeping_cluster


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a skip fails in CI: {report.longrepr[2]}"
    return report


def pytest_itemcollected(item):
    for marker in item.iter_markers("heavy"):
        assert f"\n#   {marker.kwargs['part']} " in (ROOT / "tests/run").read_text(), "no part would run it"


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(scope="session")
def images():
    if not docker.available():
        pytest.skip("Docker is not available")
    docker.build_images()


def serve(store):
    if not RCLONE:
        pytest.skip("rclone is not installed")
    with contextlib.closing(store()) as server:
        yield server


@pytest.fixture(scope="session")
def s3_server():
    if not MINIO.exists():
        pytest.skip("MinIO is not installed")
    yield from serve(S3)


@pytest.fixture(scope="session")
def gcs_server():
    yield from serve(Gcs)


@pytest.fixture
def s3(s3_server):
    with contextlib.closing(Bucket(s3_server)) as bucket:
        yield bucket


@pytest.fixture
def gcs(gcs_server):
    with contextlib.closing(Bucket(gcs_server)) as bucket:
        yield bucket


def pytest_generate_tests(metafunc):
    """The sandbox runtime takes no jobs, so a test must be marked to get it too."""
    if "runtime" in metafunc.fixturenames:
        extra = ["sandbox"] if metafunc.definition.get_closest_marker("every_runtime") else []
        metafunc.parametrize("runtime", ["process", "docker", *extra], indirect=True)


@pytest.fixture
def runtime(request):
    if request.param == "docker":
        request.getfixturevalue("images")
    return request.param


@pytest.fixture
def folder():
    """Unlike pytest's own, another user can be let in."""
    path = Path(tempfile.mkdtemp(prefix="tbhub-test-")).resolve()
    yield path
    for log in sorted(path.glob("*.log")):
        print(f"--- {log.name}\n{log.read_text()[-6000:]}")
    shutil.rmtree(path)


@pytest.fixture
def make_cluster(postgres, folder):
    made = []

    def make(**config):
        made.append(Cluster(postgres, folder, **config))
        return made[-1]

    yield make
    for cluster in made:
        cluster.close()


@pytest.fixture
def cluster(make_cluster):
    """A master with no agent yet."""
    return make_cluster()


@pytest.fixture
def quick_cluster(cluster):
    """With an agent whose boards start at once, for tests that are not about TensorBoard."""
    cluster.add_agent(python=str(STAND_IN_BOARD))
    return cluster


@pytest.fixture
def make_job_cluster(make_cluster, folder):
    return functools.partial(job_cluster, make_cluster, folder)


@pytest.fixture
def keeping(make_cluster, folder):
    return functools.partial(keeping_cluster, make_cluster, folder)


@pytest.fixture(params=["path", "store"])
def bucket(request):
    """The storage of uploads, or None for a folder."""
    return request.getfixturevalue("s3") if request.param == "store" else None


@pytest.fixture
def laptop(folder):
    """A folder that no agent may read."""
    (folder / "laptop").mkdir(mode=0o700)
    return folder / "laptop"


@pytest.fixture
def page():
    with browser.new_page() as opened:
        yield opened
