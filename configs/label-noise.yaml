# Robustness to flipped training labels: accuracy, the share of the flipped rows that a reducer
# removed, and the share of the full SVM's support vectors that it kept.
dataset: [banana, thyroid, heart, gaussian]
reducer: [none, nn, knn, bp, {name: random, like: bp}]
solver: smo
split: {method: holdout, repeats: 30}
vary: {noise: [0, 0.1, 0.2]}
metric: [accuracy, noise_removed, sv_recall]
