"""An ordinary training script. Only the `print` is there for seedwise."""

import argparse
import json

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.001)
parser.add_argument("--epochs", type=int, default=10)
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()

x, y = load_digits(return_X_y=True)
x_train, x_val, y_train, y_val = train_test_split(x / 16, y, random_state=0)
model = MLPClassifier(learning_rate_init=args.lr, random_state=args.seed)
for _ in range(args.epochs):
    model.partial_fit(x_train, y_train, classes=range(10))
    print(json.dumps({"val_accuracy": model.score(x_val, y_val)}))
