"""A Lightning script that resumes from the folder it is given."""

import argparse
import json

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.001)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--checkpoint-dir", default="checkpoints")
args = parser.parse_args()

x, y = load_digits(return_X_y=True)
x, y = torch.tensor(x / 16, dtype=torch.float32), torch.tensor(y)


class Digits(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 10))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=args.lr)

    def train_dataloader(self):
        # Lightning saves no random state. This sampler shuffles by seed and epoch alone, so a
        # resumed run gets the batches of an unbroken one.
        data = TensorDataset(x[:1400], y[:1400])
        return DataLoader(data, 64, sampler=DistributedSampler(data, 1, 0, seed=args.seed * 1000))

    def val_dataloader(self):
        return DataLoader(TensorDataset(x[1400:], y[1400:]), 512)

    def training_step(self, batch):
        return nn.functional.cross_entropy(self.net(batch[0]), batch[1])

    def validation_step(self, batch):
        self.log("val_loss", nn.functional.cross_entropy(self.net(batch[0]), batch[1]))

    def on_train_epoch_end(self):
        # `epoch` tells seedwise where the script went on after a stop.
        loss = self.trainer.callback_metrics["val_loss"].item()
        print(json.dumps({"epoch": self.current_epoch, "val_loss": loss}))


lightning.seed_everything(args.seed)
trainer = lightning.Trainer(
    max_epochs=100,  # seedwise stops it at `steps`, which can grow later
    callbacks=[ModelCheckpoint(args.checkpoint_dir, save_last=True, save_on_train_epoch_end=True)],
    logger=False,
)
trainer.fit(Digits(), ckpt_path="last")
