"""Jobs that print fast and much."""

import errno
import fcntl
import json
import struct

import pytest

from harness.crowd import Crowd
from harness.jobs import submit
from harness.system import BINARY, peak_memory, wait_for

# A flood takes seconds, but minutes under ThreadSanitizer beside other tests.
FLOOD_TIMEOUT = 400 if BINARY.parent.name == "tsan" else 120
pytestmark = [pytest.mark.tsan, pytest.mark.timeout(FLOOD_TIMEOUT + 60, func_only=True)]

LINES = 28000
# About 110 MB, which is more than the master, the agent or the runtime keeps.
FLOOD = f"for n in range({LINES}): print(n, 'x' * 3900)"


def numbers_in(lines):
    return [int(line.split()[0]) for line in lines if line.endswith("x")]


def bytes_awaiting_writeback(path):
    """Counts what the file system has given no place on the disk yet, by the FIEMAP ioctl."""
    fiemap, delayed, most = 0xC020660B, 4, 256
    head, extent = struct.Struct("QQ4xII4x"), struct.Struct("16xQ16xI12x")
    reply = bytearray(head.pack(0, path.stat().st_size, 0, most) + bytes(most * extent.size))
    with path.open("rb") as file:
        try:
            fcntl.ioctl(file, fiemap, reply)
        except OSError as error:
            # A tmpfs has no such map, and writes nothing back.
            assert error.errno == errno.EOPNOTSUPP
    return sum(length for length, flags in extent.iter_unpack(reply[head.size :]) if flags & delayed)


def test_a_log_goes_to_the_disk_as_it_is_printed(make_job_cluster):
    cluster = make_job_cluster()
    cluster.add_agent()
    script = "import signal\nfor n in range(1000): print(n, 'x' * 3900, flush=True)\nsignal.pause()"
    job = submit(cluster.api, "python3", "-c", script)
    wait_for(lambda: 999 in numbers_in(job.printed(query="tail=2")), timeout=FLOOD_TIMEOUT)
    files = [path for path in cluster.folder.glob("state-*/**/*") if path.is_file()]
    logs = [path for path in files if path.stat().st_size > 3_900_000]
    # One is the keeper's copy, and one is the agent's.
    assert [bytes_awaiting_writeback(path) <= 512 << 10 for path in logs] == [True, True], logs


def test_a_long_log_keeps_its_beginning_and_its_end(make_job_cluster):
    cluster = make_job_cluster()
    cluster.add_agent()
    job = submit(cluster.api, "python3", "-c", FLOOD).succeeded(timeout=FLOOD_TIMEOUT)
    assert job.printed(query="tail=2")[0].startswith(f"{LINES - 1} ")
    lines = job.printed()
    numbers = numbers_in(lines)
    assert numbers[:3500] == list(range(3500)) and numbers[-3500:] == list(range(LINES - 3500, LINES))
    assert numbers == sorted(set(numbers)) and len(numbers) < 9000
    gaps = sum(later > earlier + 1 for earlier, later in zip(numbers, numbers[1:]))
    assert 1 <= gaps <= sum("are left out here" in line for line in lines)
    # A reader who had come as far as the middle before it was dropped is told as well.
    log = cluster.api.raw("GET", f"/api/v1/tasks/{job.id}/logs").text
    ids = [int(json.loads(line)["result"]["id"]) for line in log.splitlines()]
    resumes_at = max(later for earlier, later in zip(ids, ids[1:]) if later > earlier + 1)
    assert "are left out here" in job.printed(query=f"offset={resumes_at - 1}&limit=1")[0]


@pytest.mark.asan_short
def test_a_log_reads_the_same_in_any_part_or_order(make_job_cluster, postgres):
    cluster = make_job_cluster()
    cluster.add_agent()
    script = "for n in range(5000): print(('WARNING: ' if n % 1000 == 7 else '') + str(n))"
    job = submit(cluster.api, "python3", "-c", script).succeeded()
    whole = job.printed()
    # The agent's note on the image comes first.
    assert [line.split()[-1] for line in whole[1:]] == [str(number) for number in range(5000)]
    assert job.printed(query="limit=1500") == whole[:1500]
    assert job.printed(query="orderBy=ORDER_BY_DESC&limit=2500") == whole[:-2501:-1]
    assert job.printed(query="tail=1235") == whole[-1234:]
    assert job.printed(query="offset=1502") == whole[1500:]
    assert job.printed(query="levels=LOG_LEVEL_WARNING") == whole[8::1000]

    # This is what the master does to the middle of a long log.
    postgres.sql(
        cluster.config["db"]["name"],
        "WITH middle AS (DELETE FROM log_batches WHERE end_byte = "
        "(SELECT batch FROM task_logs ORDER BY line_count DESC NULLS LAST LIMIT 1)) SELECT",
    )
    shortened = job.printed()
    assert sum("are left out here" in line for line in shortened) == 1
    assert job.printed(query="orderBy=ORDER_BY_DESC") == shortened[::-1]


@pytest.mark.unsanitized
def test_log_streams_that_are_not_read_cost_little_memory(make_job_cluster):
    cluster = make_job_cluster()
    cluster.add_agent()
    job = submit(cluster.api, "python3", "-c", "for n in range(1000): print(n, 'x' * 3900)").succeeded()
    whole = job.printed()
    with cluster.api.raw("GET", f"/api/v1/tasks/{job.id}/logs", stream=True) as reader, Crowd(
        cluster
    ) as crowd:
        crowd.send(cluster.api, f"/api/v1/tasks/{job.id}/logs", 400, window=4096)
        wait_for(lambda: len(crowd.answers()) == 400)
        wait_for(lambda: cluster.api.raw("GET", "/api/v1/me").status_code == 429)
        read = [json.loads(line)["result"] for line in reader.iter_lines()]
        assert [line["log"][:-1] for line in read if line["source"] == "agent"] == whole
    assert peak_memory(cluster.master.process) < 250


def test_the_end_of_a_flood_shows_while_the_job_hangs(make_job_cluster, runtime):
    cluster = make_job_cluster()
    cluster.add_agent("a", runtime)
    script = "import time\nfor n in range(230000): print(n)\nprint('stuck', flush=True)\ntime.sleep(600)"
    job = submit(cluster.api, "python3", "-c", script)
    wait_for(lambda: job.printed(query="tail=2") == ["229999", "stuck"], timeout=FLOOD_TIMEOUT)
    assert "disconnected" not in cluster.master.log()
    job.cancel().ended()
