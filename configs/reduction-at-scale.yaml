# Does any reducer beat chance on 5,000 rows or more? Nothing is tuned, so the times are those of
# one reduction and one fit. All four sets are synthetic; docs/reducers.md has real ones.
dataset:
  - {name: banana, solver: {gamma: 1}}
  - {name: gaussian, rows: 20000, label: gaussian-2d}
  - {name: gaussian, rows: 10000, dimensions: 10, means: [0, 0.5], label: gaussian-10d}
  - {name: gaussian, rows: 9000, dimensions: 5, means: [0, 1, 2], variances: [1, 2, 1], label: three-classes}
reducer:
  - none
  - knn
  - bp
  - {name: random, like: bp, label: random-bp}
  - {name: margin, share: 0.1, label: margin-10}
  - {name: random, share: 0.1, label: random-10}
  - {name: margin, share: 0.25, label: margin-25}
  - {name: random, share: 0.25, label: random-25}
solver: {name: smo, C: 1, gamma: scale}
split: {method: holdout, train: 0.8, repeats: 10}
metric: [accuracy, kept_share, n_support, train_s]
