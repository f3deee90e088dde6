command: [python, train.py, "--epochs={steps}", "--seed={seed}", "{flags}"]
metric: val_accuracy
goal: maximize
steps: 10
budget: {runs: 10}
params:
  lr: 0.001
variants:
  default: {}
  tuned:
    lr: {loguniform: [0.0001, 0.01]}
