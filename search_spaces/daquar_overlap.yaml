name: daquar-overlap
description: Does a tuned overlap term help FUME on DAQUAR, at the paper's learning rate?
trainable: daquar_seq2seq
metric: val_accuracy
goal: maximize
test_metric: test_accuracy
steps: 20
score: best
seeds: [42, 84, 126, 168, 210]
params:
  data: data/daquar              # seedwise data get daquar
  backbone: vgg16
  width: 512
  batch_size: 32
  lr: 1e-4
variants:
  ce: {loss: ce}
  fume: {loss: fml}
  fume+overlap:
    loss: fml_overlap
    overlap: {choice: [cosine, geometric, harmonic]}
    lambda_agg: {loguniform: [0.01, 10]}
    temperature: {loguniform: [0.5, 2]}
baseline: fume
budget: {runs: 30}
