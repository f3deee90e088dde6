name: lol-closed
description: "LOL: does logic attention help when all training questions are yes/no?"
trainable: lol
metric: val_mean
goal: maximize
test_metric: test_compose
score: best
params:
  data: data/vqa2
  composed_rows: match
variants:
  lxmert: {variant: lxmert}
  latt: {variant: latt}
across:
  train_on: [yes_no, yes_no+compose, yes_no+compose+supplement]
