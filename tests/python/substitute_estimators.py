"""A pytest plugin that replaces scikit-learn's estimators with libpca's, so that its own tests run unedited."""

import sklearn.decomposition

import libpca

for name in ("PCA", "IncrementalPCA", "TruncatedSVD"):
    setattr(sklearn.decomposition, name, getattr(libpca, name))
