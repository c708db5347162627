# Times the installed R package beside prcomp() and irlba::prcomp_irlba(), with default options and all cores.
#
#   Rscript r_package.R [ROWS COLUMNS RANK]

library(libpca)

arguments <- as.integer(commandArgs(trailingOnly = TRUE))
if (length(arguments) == 0L) arguments <- c(100000L, 500L, 20L)
stopifnot(length(arguments) == 3L)
row_count <- arguments[1L]
column_count <- arguments[2L]
rank <- arguments[3L]

# Gaussian rows of mean 1, with standard deviations i^-0.5 along random orthonormal directions.
set.seed(1)
directions <- qr.Q(qr(matrix(rnorm(column_count^2), column_count)))
x <- matrix(rnorm(row_count * column_count), row_count) %*% (directions / sqrt(seq_len(column_count))) + 1

fits <- list(
  fit_pca = function() fit_pca(x, rank. = rank),
  prcomp = function() prcomp(x, rank. = rank),
  prcomp_irlba = function() irlba::prcomp_irlba(x, n = rank)
)
seconds <- sdev <- list()
for (name in names(fits)) {
  seconds[[name]] <- Inf
  for (repetition in 1:3) {
    seconds[[name]] <- min(seconds[[name]], system.time(fit <- fits[[name]]())[["elapsed"]])
  }
  sdev[[name]] <- fit$sdev[seq_len(rank)]
}
print(digits = 3L, data.frame(
  seconds = unlist(seconds),
  ratio = unlist(seconds) / seconds$fit_pca,
  sdev_error = vapply(sdev, function(values) max(abs(values / sdev$prcomp - 1)), 0)
))
