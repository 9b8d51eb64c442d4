# The twin paper's table 4: linear machines. The paper does not name its UCI sets; these are ours.
dataset: [heart, breast, diabetis, ionosphere, sonar, bupa, wdbc, haberman, german]
solver:
  - {name: twsvm, kernel: linear, label: DUTWSVCM}
  - {name: stwsvm-bernstein, order: 5, kernel: linear, label: BETWSVCM}
  - {name: stwsvm-chebyshev, order: 2, kernel: linear, label: BUTWSVCM}
  # Controls: BUTWSVCM without fitness weights, its literal quadratic reading, and a plain SVM.
  - {name: stwsvm-chebyshev, order: 2, kernel: linear, fitness: false, label: No fitness}
  - {name: stwsvm-chebyshev, order: 2, kernel: linear, form: quadratic, label: Quadratic}
  - {name: smo, kernel: linear, label: SVM}
split: {method: kfold, folds: 10, repeats: 5}
metric: [accuracy, train_accuracy, fit_s]
