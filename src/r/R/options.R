# The options that fit_pca() and cross_validate_components() share.

# In the order of pca_missing_policy.
MISSING_POLICIES <- c("error", "mean", "em")

# Returns `values` as a flag, or as a double for each column of `x` that satisfies `is_valid`.
as_column_values <- function(values, name, x, is_valid, requirement) {
  if (isTRUE(values) || isFALSE(values)) return(values)
  if (is.data.frame(values)) values <- drop(as.matrix(values))
  if (!is.numeric(values) || !is_real_valued(values) || length(values) != ncol(x)) {
    signal_error("'%s' is %s, but must be TRUE, FALSE or %d numbers", name, format_value(values), ncol(x))
  }
  if (!identical(names(values), colnames(x)) && setequal(names(values), colnames(x))) {
    signal_error("'%s' has the column names of 'x' in another order: use %s[colnames(x)]", name, name)
  }
  index <- which(!is_valid(values))[1L]
  if (!is.na(index)) signal_error("'%s[%d]' is %s, but must be %s", name, index, values[index], requirement)
  as.double(values)
}

create_options <- function(x, center, scale, missing, max_iterations) {
  center <- as_column_values(center, "center", x, is.finite, "finite")
  scale <- as_column_values(scale, "scale.", x, function(values) is.finite(values) & values > 0, "finite and positive")
  if (!is.character(missing) || !isTRUE(missing %in% MISSING_POLICIES)) {
    signal_error("'missing' is %s, but must be one of %s", format_value(missing), format_names(MISSING_POLICIES))
  }
  check_integer(max_iterations, 1L, .Machine$integer.max)
  check_result(.Call(C_create_options, center, scale, match(missing, MISSING_POLICIES) - 1L, max_iterations))
}
