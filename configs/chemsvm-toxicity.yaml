# chemsvm.yaml's comparison on two regression sets. Leave-one-out refits most rows of a regression,
# so the training parts are small.
dataset: [fish-toxicity, aquatic-toxicity]
solver: {name: svr, kernel: [linear, poly, rbf, sigmoid]}
split: {method: holdout, train: 100, repeats: 10}
tune: {folds: loo}
vary: {tune.search: [simplex, grid]}
metric: [rmse, mae, r2, tune_s]
