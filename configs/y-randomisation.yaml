# Is the score better than chance? The whole recipe, tuning included, runs again on shuffled labels.
dataset: [heart, haberman]
solver: {name: smo, C: [1, 10], gamma: [0.01, 0.1]}
split: {method: kfold, folds: 5}
permute: 99
metric: [accuracy]
