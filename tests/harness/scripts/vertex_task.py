"""A script as it is written for Vertex AI. It trains until the object `go` appears in its bucket."""

import os
import sys
import time

from google.cloud import storage
from tensorboardX import SummaryWriter

rate = float(sys.argv[1])
logs = os.environ["AIP_TENSORBOARD_LOG_DIR"]
# Both ways are usual there: the URI itself, and the bucket's mount.
writer = SummaryWriter(logs.rstrip("/") if rate == 0.5 else logs.replace("gs://", "/gcs/"))
for step in range(3):
    writer.add_scalar("loss", 8 * (1 - rate) ** step, step)
bucket = storage.Client().bucket(logs.split("/")[2])
while not bucket.blob("go").exists():
    writer.flush()
    time.sleep(0.5)
writer.close()
