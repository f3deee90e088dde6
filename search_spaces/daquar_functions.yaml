name: daquar-functions
description: One variant per overlap function on DAQUAR.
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
    overlap: {grid: [cosine, cosine_normalized, geometric, harmonic, product, min]}
baseline: fume
