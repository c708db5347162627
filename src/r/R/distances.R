# Hotelling's T^2, the residual Q, and their control limits.

# Returns body(handle, rank), for the model of `object` and a valid number of its components.
with_rank <- function(object, rank., body) {
  check_fit(object)
  component_count <- ncol(object$rotation)
  if (is.null(rank.)) rank. <- component_count
  check_integer(rank., 1L, component_count)
  with_model(load_model(object), function(model) body(model, rank.))
}

compute_distances <- function(object, newdata, rank. = NULL) {
  distances <- with_rank(object, rank., function(model, rank) {
    with_leading_components(model, rank, function(leading) apply_to_rows(C_compute_distances, object, leading, newdata))
  })
  colnames(distances) <- c("t2", "q")
  distances
}

compute_distance_limits <- function(object, confidence = 0.99, rank. = NULL) {
  check_number(confidence, confidence > 0 && confidence < 1, "in (0, 1)")
  limits <- with_rank(object, rank., function(model, rank) {
    check_result(.Call(C_compute_distance_limits, model, rank, confidence))
  })
  stats::setNames(limits, c("t2", "q"))
}
