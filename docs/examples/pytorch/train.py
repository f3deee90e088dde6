"""A class that seedwise can pause, move and resume. It seeds torch before each run."""

import torch
from sklearn.datasets import load_digits
from torch import nn


class Train:
    def __init__(self, params, seed):
        x, y = load_digits(return_X_y=True)
        self.x, self.y = torch.tensor(x / 16, dtype=torch.float32), torch.tensor(y)
        self.model = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 10))
        optimizer = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}[params["optimizer"]]
        self.optimizer = optimizer(self.model.parameters(), lr=params["lr"])

    def step(self):
        for batch in torch.randperm(1200).split(64):
            loss = nn.functional.cross_entropy(self.model(self.x[batch]), self.y[batch])
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
        return {"loss": loss, "val_accuracy": self.accuracy(slice(1200, 1500))}

    def test(self):
        return {"test_accuracy": self.accuracy(slice(1500, None))}

    def accuracy(self, rows):
        with torch.no_grad():
            return (self.model(self.x[rows]).argmax(1) == self.y[rows]).float().mean()

    def state_dict(self):
        return {"model": self.model.state_dict(), "optimizer": self.optimizer.state_dict()}

    def load_state_dict(self, state):
        self.model.load_state_dict(state["model"])
        self.optimizer.load_state_dict(state["optimizer"])
