# Is the score better than chance? The whole recipe, tuning included, runs again on shuffled labels.
dataset: [heart, haberman]
solver: smo
split: {method: kfold, folds: 5}
permute: 99
metric: [accuracy]
