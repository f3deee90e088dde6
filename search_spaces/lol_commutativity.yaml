name: lol-commutativity
description: "LOL: does the answer stay the same when the two components change places?"
trainable: lol
metric: val_mean
goal: maximize
test_metric: test_compose_swapped
score: best
params:
  data: data/vqa2
variants:
  lxmert: {variant: lxmert}
  full: {variant: full}
