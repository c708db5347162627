# Model handles. A fit holds only the serialized model, so it is an ordinary R value; a handle lasts for one call.

# Returns body(handle), and frees the handle however `body` exits.
with_model <- function(handle, body) {
  force(handle)
  on.exit(.Call(C_free_model, handle))
  body(handle)
}

# Returns body(handle), for a model of the first `rank` components of `model`.
with_leading_components <- function(model, rank, body) {
  with_model(check_result(.Call(C_truncate_model, model, rank)), body)
}

check_fit <- function(object) {
  if (!inherits(object, "libpca") || !is.raw(object$serialized_model)) {
    signal_error("'object' must be a result of fit_pca()")
  }
}

load_model <- function(object) {
  check_result(.Call(C_deserialize_model, object$serialized_model))
}

# Returns the result of a row-wise entry point on `newdata`. Unless `allows_missing`, an incomplete row gives NA, as in
# predict.prcomp().
apply_to_rows <- function(entry_point, object, model, newdata, allows_missing = object$missing != "error") {
  columns <- match_columns(object, newdata)
  x <- select_columns(newdata, columns)
  incomplete_rows <- integer()
  if (!allows_missing && anyNA(x)) {
    if (is_sparse(x)) {
      incomplete_rows <- x@i[is.na(x@x)] + 1L
      x@x[is.na(x@x)] <- 0
    } else {
      incomplete_rows <- which(!stats::complete.cases(x))
      x[incomplete_rows, ] <- 0
    }
  }
  result <- check_result(.Call(entry_point, model, x), x, "newdata", columns)
  result[incomplete_rows, ] <- NA
  dimnames(result) <- c(get_row_dimnames(x), list(NULL))
  result
}
