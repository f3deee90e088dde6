name: visual7w-seeds
description: Do seeds collapse on Visual7W, and is the dead zone the reason?
trainable: visual7w
metric: val_accuracy
goal: maximize
test_metric: test_accuracy
steps: 4
score: best
seeds: [42, 84, 126, 168, 210, 252, 294, 336, 378, 420]
collapse: 0.4
params:
  data: data/visual7w
  width: 64
  lr: 8e-4                       # the paper's, times 8 for an eighth of the width
variants:
  ce: {loss: ce}
  fume: {loss: fume}
  fume+overlap: {loss: fume_overlap}
  fume without dead zone: {loss: fume, memberships: softmax}
baseline: fume
