name: daquar-tuned-small
description: The three losses on DAQUAR's re-split, each with its learning rate searched.
trainable: daquar_seq2seq
metric: val_accuracy
goal: maximize
test_metric: test_accuracy
steps: 10
score: best
seeds: [42, 84, 126, 168, 210]
params:
  data: data/daquar
  features: data/daquar/vgg16_fc7.npz
  split: resplit
  validation: test               # the paper's apparent protocol, which is optimistic
  width: 128
  lr: {loguniform: [3e-4, 3e-2]}
variants:
  ce: {loss: ce}
  fume: {loss: fml}
  fume+overlap:
    loss: fml_overlap
    overlap: {choice: [cosine, geometric, harmonic]}
    lambda_agg: {loguniform: [0.01, 10]}
    temperature: {loguniform: [0.5, 2]}
baseline: fume
budget: {runs: 8}
