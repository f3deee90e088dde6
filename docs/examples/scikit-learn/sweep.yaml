name: forests
trainable: train.py:train
metric: val_accuracy
goal: maximize
test_metric: test_accuracy
budget: {runs: 10}
params:
  max_features: {logint: [1, 64]}
  min_samples_leaf: {logint: [1, 20]}
variants:
  forest: {model: forest}
  extra_trees: {model: extra_trees}
