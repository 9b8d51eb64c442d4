# Every data set × reducer × solver runs on the same splits. Names may be in any letter case.
# Check it with `svmlab run FILE --dry-run`, then run it with `svmlab run FILE`.

dataset:                 # `svmlab datasets` lists the bundled sets
  - banana
  - heart
  # - {path: mine.csv, target: outcome, id: sample}   # your own file, relative to this one

reducer: [none, bp]      # `svmlab methods` lists the reducers and solvers, with their keys

solver:
  - smo                  # C and gamma are left out, so they are tuned over a default range
  # - {name: smo, C: 10, gamma: [0.1, 1], label: mine}   # one value is fixed; a list is tuned
  # - majority           # the baseline to beat

# scale: standard                                # standard | minmax | none
# split: {method: holdout, train: 0.7, repeats: 10}   # or {method: kfold, folds: 10}, or loo
# tune: {search: grid, folds: 5}                 # search: grid | simplex; folds: a number | loo
# metric: [accuracy, n_kept]                     # the tables to print
# seed: 0
# noise: 0.1                                     # the share of training labels to flip
# vary: {noise: [0, 0.1, 0.2]}                   # a table row for each value of any dotted key
# permute: 20                                    # run again on this many shuffles of the labels
# timeout: 600                                   # seconds for one record, tuning included
