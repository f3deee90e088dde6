name: optimizers
trainable: train.py:Train
metric: val_accuracy
goal: maximize
test_metric: test_accuracy
steps: 18
score: best
budget: {runs: 10}
variants:
  sgd: {optimizer: sgd, lr: {loguniform: [0.01, 1]}}
  adam: {optimizer: adam, lr: {loguniform: [0.001, 0.1]}}
