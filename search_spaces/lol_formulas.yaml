name: lol-formulas
description: "LOL: which formulas does each variant get right?"
trainable: lol
metric: val_mean
goal: maximize
test_metric: test_supplement
score: best
params:
  data: data/vqa2
variants:
  lxmert: {variant: lxmert}
  qatt: {variant: qatt}
  latt: {variant: latt}
  full: {variant: full}
