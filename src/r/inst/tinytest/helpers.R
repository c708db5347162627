# Returns the matrix `actual` with each column's sign chosen to match `expected`.
align_signs <- function(actual, expected) {
  sweep(actual, 2L, sign(colSums(actual * expected, na.rm = TRUE)), "*")
}

# Returns the fields of prcomp() for the first `rank` components of `fit`, with the signs of `reference`.
get_fields <- function(fit, reference = fit, rank = ncol(fit$rotation)) {
  kept <- seq_len(rank)
  get_aligned <- function(name) align_signs(fit[[name]][, kept, drop = FALSE], reference[[name]][, kept, drop = FALSE])
  list(sdev = fit$sdev[kept], rotation = get_aligned("rotation"), center = fit$center, scale = fit$scale,
       x = get_aligned("x"))
}

# Compares fit_pca(x, ...) with prcomp(), on the components that the data determines. Returns TRUE, or the differences.
compare_with_prcomp <- function(x, ...) {
  expected <- prcomp(if (isS4(x)) as.matrix(x) else x, ...)
  actual <- fit_pca(x, ...)
  if (!identical(dim(actual$rotation), dim(expected$rotation))) return("the dimensions of rotation differ")
  rank <- min(ncol(expected$rotation), sum(expected$sdev > 1e-10 * expected$sdev[1L]))
  all.equal(get_fields(expected, rank = rank), get_fields(actual, expected, rank), tolerance = 1e-8)
}

catch_error <- function(expression) {
  tryCatch(expression, libpca_error = identity)
}
