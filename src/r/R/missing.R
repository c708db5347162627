# Imputation and cross-validation, which both predict elements from the other elements of their rows.

impute_missing <- function(object, newdata) {
  check_fit(object)
  completed <- with_model(load_model(object), function(model) {
    apply_to_rows(C_impute_missing, object, model, newdata, allows_missing = TRUE)
  })
  columns <- match_columns(object, newdata)
  if (!is.data.frame(newdata)) {
    newdata <- as.matrix(newdata)
    newdata[, columns] <- completed
    return(newdata)
  }
  # A complete column keeps its type.
  for (index in which(vapply(newdata[columns], anyNA, NA))) newdata[[columns[index]]][] <- completed[, index]
  newdata
}

cross_validate_components <- function(x, max_components, fold_count = 5L, center = TRUE, scale. = FALSE,
                                      missing = "error", max_iterations = 1000L) {
  x <- as_training_input(x)
  check_integer(max_components, 0L, min(dim(x)))
  check_integer(fold_count, 2L, nrow(x))
  options <- create_options(x, center, scale., missing, max_iterations)
  errors <- check_result(.Call(C_cross_validate_components, options, x, max_components, fold_count), x)
  data.frame(rank = 0:max_components, mean_squared_error = errors)
}
