name: lol-parser
description: "LOL: how well does RoBERTa find the components of a composed question?"
trainable: lol_parser
metric: val_f1
goal: maximize
test_metric: test_f1
score: best
params:
  data: data/vqa2
