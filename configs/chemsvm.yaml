# ChemSVM's automatic choice of kernel and parameters, a simplex search on leave-one-out accuracy,
# against a grid on the same score. The sets are our choice. chemsvm-toxicity.yaml does regression.
dataset: [heart, sonar]
solver: {name: smo, kernel: [linear, poly, rbf, sigmoid]}
split: {method: holdout, train: 0.7, repeats: 20}
tune: {folds: loo}
vary: {tune.search: [simplex, grid]}
metric: [accuracy, tune_s]
