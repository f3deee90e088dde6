name: lol-scenes
description: "LOL in minutes: a small model on generated scenes, with and without composed questions."
trainable: lol
metric: val_mean
goal: maximize
test_metric: test_compose
score: best
params:
  data: shapes
  encoder: random
  dropout: 0
  lr: 2e-3
  batch_size: 64
  epochs: 10
  eval_rows: 2000
variants:
  vqa: {train_on: vqa}
  vqa+compose: {train_on: vqa+compose, composed_rows: 8000}
