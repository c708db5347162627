# The conversion of R objects to the matrices that libpca reads in place.

is_sparse <- function(x) {
  isS4(x) && methods::is(x, "sparseMatrix")
}

# The integer64 class stores 64-bit integers in the bits of doubles.
is_real_valued <- function(x) {
  (is.numeric(x) || is.logical(x)) && !inherits(x, "integer64")
}

check_column_types <- function(frame, name) {
  invalid <- names(frame)[!vapply(frame, is_real_valued, NA)]
  if (length(invalid) > 0L) {
    signal_error("'%s' has columns that are not double, integer or logical: %s", name, format_names(invalid))
  }
}

# Returns a dgCMatrix, a double matrix, or an integer or logical matrix without NA. Those are not copied.
as_input <- function(x, name) {
  # Coercion takes as long as a small fit, even when it changes nothing.
  if (identical(class(x)[1L], "dgCMatrix")) return(x)
  if (is_sparse(x)) {
    return(methods::as(methods::as(methods::as(x, "CsparseMatrix"), "generalMatrix"), "dMatrix"))
  }
  if (is.data.frame(x)) {
    check_column_types(x, name)
  } else if (length(dim(x)) > 2L) {
    signal_error("'%s' has %d dimensions, but must have at most 2", name, length(dim(x)))
  }
  # as.matrix() drops the class of a vector, and with it the meaning of its values.
  if (is.data.frame(x) || isS4(x) || is_real_valued(x)) x <- as.matrix(x)
  if (!is_real_valued(x)) {
    type <- if (is.object(x)) class(x)[1L] else typeof(x)
    signal_error("'%s' is of type %s, but must be double, integer or logical", name, type)
  }
  # An integer NA is stored as -2^31, which libpca would read as a number.
  if (!is.double(x) && anyNA(x)) storage.mode(x) <- "double"
  x
}

# Returns the index in `newdata` of each of the model's columns: by name if the model has names, else by position.
match_columns <- function(object, newdata) {
  if (length(dim(newdata)) != 2L) signal_error("'newdata' must be a matrix or a data frame")
  expected <- rownames(object$rotation)
  actual <- colnames(newdata)
  if (is.null(expected) || identical(actual, expected)) {
    if (ncol(newdata) != nrow(object$rotation)) {
      signal_error("'newdata' has %d columns, but the model has %d", ncol(newdata), nrow(object$rotation))
    }
    return(seq_len(ncol(newdata)))
  }
  absent <- setdiff(expected, actual)
  if (length(absent) > 0L) signal_error("'newdata' lacks the columns %s", format_names(absent))
  ambiguous <- intersect(expected, c(expected[duplicated(expected)], actual[duplicated(actual)]))
  if (length(ambiguous) > 0L) {
    signal_error("'newdata' cannot be matched to the model by these repeated names: %s", format_names(ambiguous))
  }
  match(expected, actual)
}

# Returns the given columns of `newdata`, as as_input() does.
select_columns <- function(newdata, columns) {
  if (!identical(columns, seq_len(ncol(newdata)))) newdata <- newdata[, columns, drop = FALSE]
  as_input(newdata, "newdata")
}

# Returns a list of the row names, which keeps the name of that dimension.
get_row_dimnames <- function(x) {
  c(dimnames(x), list(NULL))[1L]
}
