name: visual7w-stability
description: Searches for Visual7W configs that do not collapse, and tests them on 20 seeds.
trainable: visual7w
metric: val_accuracy
goal: maximize
test_metric: test_accuracy
steps: 20
score: best
seeds: 20
collapse: 0.4                    # runs either work, above 0.5, or stay near chance
params:
  data: data/visual7w            # seedwise data get visual7w
  backbone: vgg16
  width: 512
  batch_size: 32
  lr: {loguniform: [3e-5, 3e-3]}
variants:
  ce: {loss: ce}
  fume:
    loss: fume
    lambda_ce: {loguniform: [0.03, 3]}
  fume+overlap:
    loss: fume_overlap
    lambda_ce: {loguniform: [0.03, 3]}
    lambda_fuzzy: {loguniform: [0.01, 1]}
    overlap: {choice: [cosine, geometric, harmonic]}
  fume without dead zone:
    loss: fume
    memberships: softmax
    lambda_ce: {loguniform: [0.03, 3]}
    temperature: {loguniform: [0.5, 2]}
baseline: fume
objective: {lower_tail: 0.25}    # judge a config by the worst quarter of its seeds
budget: {runs: 40}
