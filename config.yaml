# The quick start: an SVM, alone and behind three ways of reducing its training set.
# C and gamma are tuned inside each training part. `svmlab init` writes a config with every key.
name: quick-start
dataset: [banana, breast, thyroid, heart, titanic]
reducer: [none, nn, knn, bp]
solver: smo
