# The epoch is chosen on held-out images. The paper's figures seem to come from another protocol,
# which is optimistic: --set params.split=resplit --set params.validation=test
name: daquar-paper
description: The overlap paper's DAQUAR table at its settings, with a cross-entropy control.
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
  fume+overlap: {loss: fml_overlap, overlap: cosine, lambda_agg: 1, temperature: 1}
baseline: fume
