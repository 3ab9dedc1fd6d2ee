"""Logs a loss that depends on its learning rate and rank, with nothing but TensorBoard's own writer."""

import argparse
import os
import signal
import sys
import time

from tensorboard.summary import Writer

parser = argparse.ArgumentParser()
parser.add_argument("--into", default="/tmp/tensorboard")
parser.add_argument("--steps", type=int, default=3)
parser.add_argument("--until", help="a file to wait for, before one more step")
parser.add_argument("--code", type=int, default=0)
options = parser.parse_args()
rate = float(os.environ.get("TBHUB_PARAM_LR", 0.5))
writer = Writer(os.path.expandvars(options.into))


def log(step):
    writer.add_scalar("loss", (8 + int(os.environ["RANK"])) * (1 - rate) ** step, step)
    writer.flush()


def save_and_stop(*_):
    log(options.steps)
    sys.exit(0)


signal.signal(signal.SIGTERM, save_and_stop)
for step in range(options.steps):
    log(step)
print("training")
if options.until:
    while not os.path.exists(options.until):
        time.sleep(0.02)
    log(options.steps)
print("done")
sys.exit(options.code)
