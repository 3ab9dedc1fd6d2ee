"""A training script in Determined's detached mode. Its one argument is a plan in JSON."""

import json
import sys

from determined import core, tensorboard
from determined.experimental import core_v2
from tensorboardX import SummaryWriter


class Writer(tensorboard.MetricWriter):
    """The SDK's own writers need PyTorch or TensorFlow. Its tags, steps and uploads stay as they are."""

    def __init__(self):
        self.writer = SummaryWriter(str(tensorboard.get_base_path({})))

    def add_scalar(self, name, value, step):
        self.writer.add_scalar(name, value, step)

    def reset(self):
        self.writer.close()

    def flush(self):
        self.writer.flush()


plan = json.loads(sys.argv[1])
tensorboard.get_metric_writer = lambda: tensorboard.BatchMetricWriter(Writer())
mode = core.TensorboardMode.AUTO if plan.get("event_files") else core.TensorboardMode.MANUAL
with core_v2.init_context(config=core_v2.Config(**plan["config"]), tensorboard_mode=mode) as context:
    step = context.info.trial._steps_completed
    for losses in plan["reports"]:
        step += len(losses)
        batches = [{"loss": loss} for loss in losses]
        context.train.report_training_metrics(step, {"loss": sum(losses) / len(losses)}, batches)
        context.train.report_validation_metrics(step, {"accuracy": step / 8})
        if step == plan.get("checkpoint_at"):
            with context.checkpoint.store_path({"steps_completed": step}) as (folder, _):
                (folder / "weights").write_text("0")
    context.train.report_progress(0.5)
    context.train.set_status("done")
    print(json.dumps([context.info.trial.experiment_id, context.info.trial.trial_id]))
