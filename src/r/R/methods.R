# The methods of prcomp that need overriding. print(), plot(), screeplot() and biplot() are inherited.

# summary.prcomp() divides by the sum of sdev^2, which omits the components beyond `rank.`.
summary.libpca <- function(object, ...) {
  result <- NextMethod()
  ratio <- object$variance_ratio[seq_along(object$sdev)]
  result$importance[c("Proportion of Variance", "Cumulative Proportion"), ] <- round(rbind(ratio, cumsum(ratio)), 5L)
  result
}

# Whether `rotation`, `center` or `scale` was assigned to after the fit, as is common to flip a component's sign.
is_modified <- function(object, model) {
  fields <- .Call(C_get_model_fields, model)
  is_equal <- function(actual, expected) length(actual) == length(expected) && isTRUE(all(actual == expected))
  is_unchanged <- function(actual, expected, identity) {
    if (isFALSE(actual)) all(expected == identity) else is_equal(actual, expected)
  }
  !(is_equal(object$rotation, fields$rotation) && is_unchanged(object$center, fields$center, 0) &&
      is_unchanged(object$scale, fields$scale, 1))
}

predict.libpca <- function(object, newdata, ...) {
  if (missing(newdata)) return(NextMethod())
  chkDots(...)
  check_fit(object)
  scores <- with_model(load_model(object), function(model) {
    if (!is_modified(object, model)) return(apply_to_rows(C_compute_scores, object, model, newdata))
    x <- select_columns(newdata, match_columns(object, newdata))
    if (object$missing != "error" && anyNA(x)) x <- impute_missing(object, x)
    scale(x, object$center, object$scale) %*% object$rotation
  })
  colnames(scores) <- colnames(object$rotation)
  scores
}
