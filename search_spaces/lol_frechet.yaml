name: lol-frechet
description: "LOL: does any form of the Fréchet loss beat three more epochs without it?"
trainable: lol
metric: val_mean
goal: maximize
test_metric: test_compose
score: best
params:
  data: data/vqa2
  stage: 2
variants:
  control: {fc_weight: 0}
  paper: {fc_mode: paper}
  mean: {fc_mode: mean}
  interval: {fc_mode: interval}
  released: {fc_mode: released}
