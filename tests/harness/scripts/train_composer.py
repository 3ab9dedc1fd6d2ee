"""Trains a tiny Composer model that logs to a folder and a bucket, and awaits a line after each epoch."""

import sys
import time

import torch
from composer import Callback, Trainer
from composer.loggers import RemoteUploaderDownloader, TensorboardLogger
from composer.models import ComposerClassifier


class WaitForTheTest(Callback):
    def epoch_start(self, state, logger):
        if state.timestamp.epoch > 0:
            input()
        # Files that are opened in one second get one key, and the later replaces the earlier.
        time.sleep(1.1 - time.time() % 1)

    def batch_end(self, state, logger):
        if state.timestamp.batch_in_epoch == 1:
            time.sleep(1.1 - time.time() % 1)


if __name__ == "__main__":
    samples = torch.utils.data.TensorDataset(torch.randn(40, 3), torch.randint(2, (40,)))
    trainer = Trainer(
        model=ComposerClassifier(torch.nn.Linear(3, 2), num_classes=2),
        train_dataloader=torch.utils.data.DataLoader(samples, batch_size=4),
        max_duration="3ep",
        run_name="tiny",
        loggers=[
            TensorboardLogger(log_dir=sys.argv[1]),
            RemoteUploaderDownloader(sys.argv[2], use_procs=False),
        ],
        callbacks=[WaitForTheTest()],
        progress_bar=False,
    )
    trainer.fit()
    input()
    trainer.close()
