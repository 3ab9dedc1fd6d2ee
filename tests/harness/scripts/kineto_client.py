"""A trainer that speaks Kineto's daemon protocol by itself, and writes a small trace when it is told to."""

import argparse
import json
import os
import socket
import struct
import time

from tbhub_hooks import StepReporter

parser = argparse.ArgumentParser()
parser.add_argument("--seconds", type=float, nargs="+", default=[0.02], help="of a step, for each rank")
parser.add_argument(
    "--hold", type=int, help="the rank that finishes its trace only once there is a file `go`"
)
parser.add_argument("--noise", type=int, default=0, help="random bytes to put in the trace")
parser.add_argument("--leave", choices=["link", "pipe", "huge"], help="in place of a trace")
options = parser.parse_args()
rank, folder = int(os.environ["RANK"]), os.environ["KINETO_IPC_SOCKET_DIR"]
seconds = options.seconds[rank % len(options.seconds)]
channel = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
channel.bind(f"{folder}/dynoconfigclient{os.getpid()}")
channel.settimeout(0.05)


def poll(is_free):
    payload = struct.pack("=iiqi", 3 if is_free else 1, 1, 0, os.getpid())
    try:
        channel.sendto(struct.pack("=Q32s", len(payload), b"req") + payload, f"{folder}/dynolog")
        reply, sender = channel.recvfrom(4096)
    except OSError:
        return None
    assert sender == f"{folder}/dynolog", "Kineto would abort"
    assert struct.unpack("=Q32s", reply[:40]) == (len(reply) - 40, b"req".ljust(32, b"\0"))
    assert is_free or len(reply) == 40
    return dict(line.split("=", 1) for line in reply[40:].decode().splitlines())


def finish(path, steps, config):
    if options.leave == "link":
        os.symlink("/etc/passwd", path)
    elif options.leave == "pipe":
        os.mkfifo(path)
    elif options.leave == "huge":
        with open(path, "w") as file:
            file.truncate(2 << 30)
    else:
        common = {"ph": "X", "cat": "cpu_op", "pid": 1, "tid": 1, "args": {}}
        events = [
            {**common, "name": name, "ts": 1000 * step + inset, "dur": 900 - 2 * inset}
            for step in steps
            for name, inset in ((f"step {step}", 0), ("aten::mm", 100))
        ]
        trace = {"schemaVersion": 1, "traceEvents": events, "config": config}
        with open(f"{path}.tmp", "w") as file:
            json.dump({**trace, "noise": os.urandom(options.noise).hex()}, file)
        os.rename(f"{path}.tmp", path)


reporter, config, traced = StepReporter("torch"), None, []
for step in range(10**9):
    time.sleep(seconds)
    reporter.report(step + 1)
    if step == 0:
        print("training")
    if config and step > int(config.get("PROFILE_START_ITERATION", 0)):
        path = config["ACTIVITIES_LOG_FILE"].replace(".pt.trace", f"_{os.getpid()}.pt.trace")
        if not traced and not options.leave:
            open(f"{path}.tmp", "w").close()
        traced.append(step)
        wanted = int(config.get("ACTIVITIES_ITERATIONS", 1))
        if len(traced) >= wanted and (options.hold != rank or os.path.exists("go")):
            if not os.path.lexists(path):
                finish(path, traced[:wanted], config)
            config, traced = None, []
    told = poll(not traced)
    config = config or told
