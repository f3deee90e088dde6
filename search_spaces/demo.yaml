name: demo
description: Three losses on generated shapes, in about a minute and with no download.
trainable: daquar_seq2seq
metric: val_accuracy
goal: maximize
test_metric: test_accuracy
steps: 12
score: best
seeds: 5
params:
  data: shapes
  backbone: pixels
  width: 48
  lr: {loguniform: [2e-3, 3e-2]}
variants:
  ce: {loss: ce}
  fume: {loss: fml}
  fume+overlap:
    loss: fml_overlap
    overlap: {choice: [cosine, geometric, harmonic]}
    lambda_agg: {loguniform: [0.1, 10]}
baseline: fume
budget: {runs: 5}
