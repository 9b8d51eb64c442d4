# Training time against the number of rows. Run it with --timing for times fit to publish.
dataset: banana
reducer: [none, bp]
solver:
  - {name: smo, C: 10, gamma: 1}
  - {name: twsvm, C: 1, gamma: 1}
  - {name: stwsvm-chebyshev, C: 1, gamma: 1}
split: {method: holdout, train: 400, repeats: 5}
vary: {split.train: [250, 500, 1000, 2000, 4000]}
metric: [train_s, accuracy]
