name: daquar-models
description: Late fusion, FUML and the sequence model on DAQUAR, each with a searched learning rate.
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
  lr: {loguniform: [3e-5, 3e-3]}
variants:
  late_fusion: {trainable: late_fusion, loss: ce}
  fuml: {trainable: fuml}
  seq2seq: {trainable: daquar_seq2seq, loss: ce}
baseline: late_fusion
budget: {runs: 10}
