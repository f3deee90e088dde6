name: visual7w-functions
description: One variant per overlap function on Visual7W.
trainable: visual7w
metric: val_accuracy
goal: maximize
test_metric: test_accuracy
steps: 20
score: best
seeds: [42, 84, 126, 168, 210]
collapse: 0.4                    # runs either work, above 0.5, or stay near chance
params:
  data: data/visual7w            # seedwise data get visual7w
  backbone: vgg16
  width: 512
  batch_size: 32
  lr: 1e-4
variants:
  ce: {loss: ce}
  fume: {loss: fume}
  fume+overlap:
    loss: fume_overlap
    overlap: {grid: [cosine, cosine_normalized, geometric, harmonic, product, min]}
baseline: fume
