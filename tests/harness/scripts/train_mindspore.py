"""A MindSpore script with the dynamic profiler's monitor. Usage: train_mindspore.py loop|callback|monitor"""

import sys

import mindspore as ms
import numpy as np
from mindspore import nn
from mindspore.profiler import DynamicProfilerMonitor

ms.set_device("CPU")
net = nn.SequentialCell(nn.Dense(256, 512), nn.ReLU(), nn.Dense(512, 10))
loss = nn.CrossEntropyLoss()
optimizer = nn.SGD(net.trainable_params(), 0.01)
features, labels = np.random.rand(256, 256).astype("float32"), np.random.randint(10, size=256, dtype="int32")
monitor = DynamicProfilerMonitor()


class Stepper(ms.Callback):
    def on_train_step_end(self, run_context):
        monitor.step()


class Greeter(ms.Callback):
    def on_train_step_end(self, run_context):
        if run_context.original_args().cur_step_num == 1:
            print("training")


if sys.argv[1] == "loop":
    gradients = ms.grad(lambda x, y: loss(net(x), y), None, optimizer.parameters)
    for step in range(10**9):
        optimizer(gradients(ms.Tensor(features), ms.Tensor(labels)))
        monitor.step()
        if step == 0:
            print("training")
else:
    data = ms.dataset.GeneratorDataset([(features, labels)] * 1000, ["x", "y"], shuffle=False)
    callbacks = [Stepper() if sys.argv[1] == "callback" else monitor, Greeter()]
    ms.Model(net, loss, optimizer).train(10**6, data, callbacks, dataset_sink_mode=False)
