"""An ordinary PyTorch script, which knows nothing of profiling. Usage: train_torch.py [STEPS [WIDTH]]"""

import os
import sys
import time

import torch
from torch import nn

steps = int(sys.argv[1]) if sys.argv[1:] else 10**9
width = int(sys.argv[2]) if sys.argv[2:] else 16
model = nn.Sequential(nn.Conv2d(1, width, 3), nn.ReLU(), nn.Flatten(), nn.Linear(width * 26 * 26, 10))
if int(os.environ.get("WORLD_SIZE", "1")) > 1:
    torch.distributed.init_process_group("gloo")
    model = nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
images, labels = torch.randn(64, 1, 28, 28), torch.randint(10, (64,))
times = []
for step in range(steps):
    began = time.perf_counter()
    with torch.profiler.record_function(f"step {step}"):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
    optimizer.step()
    times.append(time.perf_counter() - began)
    if step == 0:
        print("training")
settled = times[len(times) // 5 :]
print(f"seconds per step: {sum(settled) / len(settled)}")
