# One-vs-one against one-vs-rest.
dataset: [iris, wine, glass, vehicle]
solver:
  - {name: smo, multiclass: ovo, label: One-vs-one}
  - {name: smo, multiclass: ovr, label: One-vs-rest}
split: {method: kfold, folds: 10, repeats: 3}
metric: [accuracy, fit_s]
