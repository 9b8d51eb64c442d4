# The twin paper's table 6: accuracy by the order of the smoothing polynomial. The paper uses one
# unnamed set; these nine and the linear kernel are our choice. Order 1 is a straight line, which
# smooths nothing, and the machines refuse it.
dataset: [heart, breast, diabetis, ionosphere, sonar, bupa, wdbc, haberman, german]
solver:
  - {name: stwsvm-bernstein, order: 2, kernel: linear, label: Bernstein 2}
  - {name: stwsvm-bernstein, order: 3, kernel: linear, label: Bernstein 3}
  - {name: stwsvm-bernstein, order: 4, kernel: linear, label: Bernstein 4}
  - {name: stwsvm-bernstein, order: 5, kernel: linear, label: Bernstein 5}
  - {name: stwsvm-chebyshev, order: 2, kernel: linear, label: Chebyshev 2}
  - {name: stwsvm-chebyshev, order: 3, kernel: linear, label: Chebyshev 3}
  - {name: stwsvm-chebyshev, order: 4, kernel: linear, label: Chebyshev 4}
  - {name: stwsvm-chebyshev, order: 5, kernel: linear, label: Chebyshev 5}
split: {method: kfold, folds: 10, repeats: 5}
metric: [accuracy]
