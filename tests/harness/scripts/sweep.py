"""Usage: sweep.py lightning|hugging-face FOLDER

Fits a line at four learning rates. 0.1 does best, and 30 diverges. With Lightning, a fifth run logs 50,000
steps, of which step 33,333 gets a wrong label.
"""

import sys

import torch

RATES = (0.0001, 0.001, 0.1, 30.0)
framework, folder = sys.argv[1:]
torch.manual_seed(0)
torch.set_num_threads(1)
inputs = torch.randn(800, 3)
labels = inputs.sum(dim=1, keepdim=True) + 0.1 * torch.randn(800, 1)


def with_lightning():
    import lightning
    from lightning.pytorch.loggers import TensorBoardLogger

    class Model(lightning.LightningModule):
        def __init__(self, lr):
            super().__init__()
            self.save_hyperparameters()
            self.layer = torch.nn.Linear(3, 1)

        def training_step(self, batch):
            wrong = 5 if self.global_step == 33333 else 0
            loss = torch.nn.functional.mse_loss(self.layer(batch[0]), batch[1] + wrong)
            self.log("train_loss", loss)
            return loss

        def validation_step(self, batch):
            self.log("val_loss", torch.nn.functional.mse_loss(self.layer(batch[0]), batch[1]))

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), self.hparams.lr)

    batches = list(zip(inputs.split(8), labels.split(8)))
    quiet = {"enable_checkpointing": False, "enable_progress_bar": False, "log_every_n_steps": 1}
    for lr in RATES:
        trainer = lightning.Trainer(logger=TensorBoardLogger(folder, "sweep"), max_epochs=3, **quiet)
        trainer.fit(Model(lr), loader_of(batches), loader_of(batches[:10]))
    lightning.Trainer(logger=TensorBoardLogger(folder, "long"), max_steps=50000, **quiet).fit(
        Model(0.002), loader_of(batches)
    )


def loader_of(batches):
    return torch.utils.data.DataLoader(batches, batch_size=None)


def with_hugging_face():
    from transformers import Trainer, TrainingArguments

    class Model(torch.nn.Linear):
        def forward(self, x, labels):
            return {"loss": torch.nn.functional.mse_loss(super().forward(x), labels)}

    dataset = [{"x": x, "labels": y} for x, y in zip(inputs, labels)]
    for number, lr in enumerate(RATES):
        arguments = TrainingArguments(
            output_dir=f"{folder}/sweep/{number}",
            report_to="tensorboard",
            learning_rate=lr,
            optim="sgd",
            max_grad_norm=0,
            logging_steps=5,
            eval_strategy="epoch",
            save_strategy="no",
            disable_tqdm=True,
        )
        Trainer(model=Model(3, 1), args=arguments, train_dataset=dataset, eval_dataset=dataset[:80]).train()


{"lightning": with_lightning, "hugging-face": with_hugging_face}[framework]()
