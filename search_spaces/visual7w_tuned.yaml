name: visual7w-tuned
description: Every Visual7W loss with its learning rate searched, the baselines too.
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
  lr: {loguniform: [3e-5, 3e-3]}
variants:
  ce: {loss: ce}
  softmax: {loss: softmax}
  fume:
    loss: fume
    lambda_ce: {loguniform: [0.03, 3]}
  fume+overlap:
    loss: fume_overlap
    lambda_ce: {loguniform: [0.03, 3]}
    lambda_fuzzy: {loguniform: [0.01, 1]}
    overlap: {choice: [cosine, geometric, harmonic]}
  grouping:                      # seedwise's own extension
    loss: grouping
    grouping: {choice: [prob_sum, max]}
    temperature: {loguniform: [0.5, 2]}
baseline: fume
budget: {runs: 30}
early_stop: false                # the paper says that overlap leads only after about 15 epochs
