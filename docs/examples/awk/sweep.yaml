name: annealing
command: [awk, -v, "seed={seed}", -v, "reach={reach}", -v, "temperature={temperature}", -f, anneal.awk]
output: {regex: 'energy {number}'}
metric: energy
goal: minimize
steps: 20
seeds: 10
params:
  reach: {loguniform: [0.05, 5]}
variants:
  greedy: {temperature: 0}
  annealed: {temperature: {loguniform: [0.1, 100]}}
