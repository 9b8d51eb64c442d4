# The BP-SVM paper's tables 1-3 and figures 3-6. The sets and their kernels are the paper's; the
# splits, the tuning and the reducers' thresholds are our reconstruction.
dataset:
  - banana
  - breast
  - thyroid
  - heart
  - titanic
  - {name: diabetis, solver: {kernel: linear}}
  - {name: gaussian, solver: {kernel: linear}}
reducer:
  - none
  - nn
  - knn
  - bp
  - {name: random, like: bp}   # the control: as many rows as BP keeps, drawn by chance
solver: {name: smo, kernel: rbf}
split: {method: holdout, repeats: 100}
metric: [accuracy, n_kept, sv_recall, train_s]
