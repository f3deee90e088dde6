name: lol-inductive
description: "LOL: does training on two components carry over to chains of five?"
trainable: lol
metric: val_mean
goal: maximize
test_metric: test_chain_5
score: best
params:
  data: data/vqa2
  parser: {encoder: FacebookAI/roberta-base}
variants:
  lxmert: {variant: lxmert}
  full: {variant: full}
