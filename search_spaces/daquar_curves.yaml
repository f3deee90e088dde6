name: daquar-curves
description: The paper's 50-epoch curves on DAQUAR. Does overlap overtake FUME late?
trainable: daquar_seq2seq
metric: val_accuracy
goal: maximize
test_metric: test_accuracy
steps: 50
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
