name: lol-learning-curve
description: "LOL: how many composed questions does it take?"
trainable: lol
metric: val_mean
goal: maximize
test_metric: test_compose
score: best
params:
  data: data/vqa2
variants:
  compose: {train_on: vqa+compose}
  both: {train_on: vqa+compose+supplement}
across:
  composed_rows: [10, 100, 1000, 10000, 100000]
