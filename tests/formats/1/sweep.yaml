trainable: train.py:Train
metric: score
goal: maximize
test_metric: test_score
steps: 3
seeds: 3
variants:
  plain: {}
  tuned:
    x: {uniform: [0, 1]}
    kind: {choice: [a, b]}
    size: {int: [1, 3], when: {kind: a}}
budget: {runs: 5}
store: store
