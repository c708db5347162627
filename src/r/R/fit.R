# fit_pca(), with the arguments and the result of prcomp().

fit_pca <- function(x, ...) {
  UseMethod("fit_pca")
}

fit_pca.default <- function(x, retx = TRUE, center = TRUE, scale. = FALSE, tol = NULL, rank. = NULL,
                            missing = "error", max_iterations = 1000L, ...) {
  chkDots(...)
  if (!isTRUE(retx) && !isFALSE(retx)) signal_error("'retx' is %s, but must be TRUE or FALSE", format_value(retx))
  if (!is.null(tol)) check_number(tol, tol >= 0 && tol < 1, "in [0, 1)")
  if (!is.null(rank.)) check_number(rank., rank. >= 1, "at least 1")
  x <- as_training_input(x)
  options <- create_options(x, center, scale., missing, max_iterations)

  with_model(check_result(.Call(C_fit_model, options, x, min(rank., dim(x))), x), function(model) {
    if (is.null(tol)) return(make_fit(model, x, retx, center, scale.))
    # As in prcomp(), `sdev` also covers the components that `tol` discards.
    spectrum <- .Call(C_get_model_fields, model)[c("sdev", "variance_ratio")]
    rank <- max(1L, sum(spectrum$sdev > tol * spectrum$sdev[1L]))
    fit <- with_leading_components(model, rank, function(leading) make_fit(leading, x, retx, center, scale.))
    fit[names(spectrum)] <- spectrum
    fit
  })
}

fit_pca.formula <- function(formula, data = NULL, subset, na.action, ..., missing = "error") {
  call <- match.call()
  call[[1L]] <- quote(fit_pca)
  frame_call <- call[c(1L, match(c("formula", "data", "subset", "na.action"), names(call), 0L))]
  frame_call[[1L]] <- quote(stats::model.frame)
  # The usual default, na.omit(), would remove the rows that `missing` applies to.
  if (is.null(frame_call$na.action) && !identical(missing, "error")) frame_call$na.action <- quote(stats::na.pass)
  frame <- eval.parent(frame_call)

  terms <- attr(frame, "terms")
  if (attr(terms, "response") > 0L) signal_error("'formula' must have no response")
  # model.matrix() would expand a factor or a logical variable into indicator columns.
  factors <- as.matrix(attr(terms, "factors"))
  variables <- frame[which(rowSums(factors) > 0L)]
  check_column_types(variables, "data")
  frame[names(variables)] <- lapply(variables, function(variable) variable + 0)
  attr(terms, "intercept") <- 0L

  fit <- fit_pca.default(stats::model.matrix(terms, frame), ..., missing = missing)
  fit$call <- call
  fit$na.action <- attr(frame, "na.action")
  fit[["x"]] <- if (!is.null(fit[["x"]])) stats::napredict(fit$na.action, fit[["x"]])
  fit
}

as_training_input <- function(x) {
  x <- as_input(x, "x")
  if (nrow(x) < 2L || ncol(x) < 1L) {
    signal_error("'x' is %d x %d, but must have at least 2 rows and 1 column", nrow(x), ncol(x))
  }
  x
}

make_fit <- function(model, x, retx, center, scale) {
  fit <- .Call(C_get_model_fields, model)
  component_names <- paste0("PC", seq_along(fit$sdev))
  dimnames(fit$rotation) <- list(colnames(x), component_names)
  fit$missing <- MISSING_POLICIES[fit$missing + 1L]
  fit$center <- if (isFALSE(center)) FALSE else stats::setNames(fit$center, colnames(x))
  fit$scale <- if (isFALSE(scale)) FALSE else stats::setNames(fit$scale, colnames(x))
  if (retx) {
    fit$x <- check_result(.Call(C_compute_scores, model, x), x)
    dimnames(fit$x) <- c(get_row_dimnames(x), list(component_names))
  }
  if (!is.null(colnames(x))) check_result(.Call(C_set_feature_names, model, as.character(colnames(x))))
  fit$serialized_model <- check_result(.Call(C_serialize_model, model))
  # readRDS() loads a referenced namespace. Without it, a new session would dispatch to summary.prcomp().
  structure(fit, class = c("libpca", "prcomp"), namespace = topenv())
}
