# Class weights against none, on sets whose smaller class holds 26-35% of the rows.
# Both machines are tuned for the score that they are judged by.
dataset: [haberman, breast, german, thyroid, titanic, diabetis]
solver:
  - {name: smo, label: Plain}
  - {name: smo, class_weight: balanced, label: Weighted}
split: {method: holdout, repeats: 30}
tune: {score: balanced_accuracy}
metric: [balanced_accuracy, sensitivity, accuracy]
