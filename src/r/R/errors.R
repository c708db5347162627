# Argument checks, and the conversion of libpca's errors to R conditions.

# `row` and `column` locate the invalid element, from 1, or are NA.
signal_error <- function(format, ..., row = NA_integer_, column = NA_integer_) {
  stop(errorCondition(sprintf(format, ...), row = row, column = column, class = "libpca_error"))
}

format_names <- function(names) {
  toString(encodeString(names, quote = '"'), width = 200L)
}

format_value <- function(value) {
  if (is.atomic(value) && length(value) == 1L) return(deparse1(value))
  sprintf("an object of class %s and length %d", class(value)[1L], length(value))
}

# Signals an error unless `value` is one finite number for which the expression `condition` is true.
check_number <- function(value, condition, requirement, name = deparse1(substitute(value))) {
  if (!is.numeric(value) || length(value) != 1L || !is.finite(value) || !condition) {
    signal_error("'%s' is %s, but must be %s", name, format_value(value), requirement)
  }
}

check_integer <- function(value, minimum, maximum) {
  check_number(value, value >= minimum && value <= maximum && value == trunc(value),
               sprintf("an integer from %d to %d", minimum, maximum), deparse1(substitute(value)))
}

# Returns the result of an entry point, or signals its failure. The input `x` holds the given `columns` of the user's
# argument `name`.
check_result <- function(result, x = NULL, name = "x", columns = seq_len(ncol(x))) {
  if (!inherits(result, "libpca_failure")) return(result)
  # The indices in libpca's messages count from 0.
  row <- result$row
  message <- sub("\\brow [0-9]+", paste("row", row), result$message)
  message <- gsub("PCA_MISSING_([A-Z]+)", 'missing = "\\L\\1"', message, perl = TRUE)
  if (is.na(result$column)) signal_error("%s", message, row = row)

  column <- columns[result$column]
  column_label <- paste("column", column)
  if (!is.null(colnames(x))) column_label <- sprintf("%s (%s)", column_label, format_names(colnames(x)[result$column]))
  regmatches(message, regexpr("\\bcolumn [0-9]+", message)) <- column_label
  if (!is.na(row) && !is.finite(value <- x[row, result$column])) {
    message <- sprintf("'%s' has %s at row %d, %s", name, format(value), row, column_label)
    if (is.na(value)) message <- paste0(message, ': pass missing = "em" or "mean", or remove the incomplete rows')
  }
  signal_error("%s", message, row = row, column = column)
}
