# The R package, and a call from C code of your own. In this directory, with libpca installed:
#
#   R CMD SHLIB glue.c && Rscript pca.R

# If the package is not installed, install it for this session only.
if (!requireNamespace("libpca", quietly = TRUE)) {
  .libPaths(c(tempdir(), .libPaths()))
  install.packages("../../src/r", repos = NULL, INSTALL_opts = "--clean", quiet = TRUE)
}
library(libpca)

x <- as.matrix(USArrests)
fit <- fit_pca(x, scale. = TRUE)
writeLines(paste(c("deviations", sprintf("%.7f", fit$sdev)), collapse = " "))

# With every component, the model is the Gaussian with the sample's mean and covariance.
dyn.load(paste0("glue", .Platform$dynlib.ext))
log_densities <- .Call("compute_log_likelihood", fit$serialized_model, x)
expected <- -(mahalanobis(x, colMeans(x), cov(x)) + log(det(2 * pi * cov(x)))) / 2
stopifnot(all.equal(log_densities, unname(expected)))
writeLines("the log-likelihoods are those of the Gaussian")

x[3, 2] <- NA
tryCatch(fit_pca(x), libpca_error = function(error) {
  writeLines(sprintf("refused row %d, column %d: %s", error$row, error$column, conditionMessage(error)))
})
