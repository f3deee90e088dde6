name: lol-compositional
description: "LOL: does training on single connectives carry over to several?"
trainable: lol
metric: val_mean
goal: maximize
test_metric: test_compose_multiple
score: best
params:
  data: data/vqa2
  composed_rows: match
  single_only: true
variants:
  lxmert: {variant: lxmert}
  latt: {variant: latt}
across:
  train_on: [yes_no, yes_no+compose, yes_no+compose+supplement]
