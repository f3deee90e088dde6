name: lightning
command: [python, train.py, "--lr={lr}", "--seed={seed}", "--checkpoint-dir={checkpoint_dir}"]
metric: val_loss
goal: minimize
steps: 9
seeds: 3
budget: {runs: 3}
variants:
  default: {lr: 0.001}
  tuned: {lr: {loguniform: [0.001, 0.1]}}
