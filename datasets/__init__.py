"""The data sets that come with svmlab, installed as `svmlab.bundled`."""
