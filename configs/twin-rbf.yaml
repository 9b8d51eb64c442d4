# The twin paper's table 5: RBF machines, tested on 100 rows of each set as the paper does.
# The paper does not name its UCI sets; these are ours.
dataset: [heart, breast, diabetis, ionosphere, sonar, bupa, wdbc, haberman, german]
solver:
  - {name: twsvm, kernel: rbf, label: DUTWSVCM}
  - {name: stwsvm-bernstein, order: 5, kernel: rbf, label: BETWSVCM}
  - {name: stwsvm-chebyshev, order: 2, kernel: rbf, label: BUTWSVCM}
  # Controls: BUTWSVCM without fitness weights, its literal quadratic reading, and a plain SVM.
  - {name: stwsvm-chebyshev, order: 2, kernel: rbf, fitness: false, label: No fitness}
  - {name: stwsvm-chebyshev, order: 2, kernel: rbf, form: quadratic, label: Quadratic}
  - {name: smo, kernel: rbf, label: SVM}
split: {method: holdout, test: 100, repeats: 20}
metric: [accuracy, train_accuracy, fit_s]
