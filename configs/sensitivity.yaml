# Accuracy over C and gamma, with nothing tuned. `svmlab plot` draws it as a heat map.
dataset: [banana, heart]
solver: {name: smo, C: 1, gamma: 1}
split: {method: holdout, repeats: 10}
vary:
  solver.C: [0.1, 1, 10, 100, 1000]
  solver.gamma: [0.001, 0.01, 0.1, 1, 10]
metric: [accuracy]
