set.seed(1)
x <- matrix(rnorm(20 * 50000), 20)
options <- libpca:::create_options(x, TRUE, FALSE, "error", 1L)

# Returns `value` with a SIGINT pending. As the last argument of .Call(), it interrupts the entry point's first poll.
raise_interrupt <- function(value) {
  tools::pskill(Sys.getpid(), tools::SIGINT)
  value
}

# Whether an interrupt condition prevents `call` from returning.
is_interrupted <- function(call) {
  has_returned <- FALSE
  tryCatch({
    call
    has_returned <- TRUE
    Sys.sleep(0.01)
  }, interrupt = identity)
  !has_returned
}

interrupt_fit <- function() {
  is_interrupted(.Call(libpca:::C_fit_model, options, x, raise_interrupt(20L)))
}

expect_true(interrupt_fit())
expect_true(is_interrupted(.Call(libpca:::C_cross_validate_components, options, x, 2L, raise_interrupt(5L))))
fit <- fit_pca(x)
expect_equal(fit$sdev[1:19], prcomp(x)$sdev[1:19])
expect_true(libpca:::with_model(libpca:::load_model(fit), function(model) {
  is_interrupted(.Call(libpca:::C_compute_scores, model, raise_interrupt(x)))
}))

# The model takes 8 MB, so a leak in each of 25 calls would add 200 MB.
if (!file.exists("/proc/self/status")) exit_file("needs /proc/self/status")

get_virtual_megabytes <- function() {
  gc()
  as.numeric(gsub("\\D", "", grep("^VmData", readLines("/proc/self/status"), value = TRUE))) / 1024
}

measure_growth <- function(action) {
  for (i in 1:5) action()
  baseline <- get_virtual_megabytes()
  for (i in 1:25) {
    action()
    gc(full = FALSE)
  }
  get_virtual_megabytes() - baseline
}

invalid_row <- matrix(Inf, 1L, ncol(x))
expect_true(measure_growth(interrupt_fit) < 50)
expect_true(measure_growth(function() try(predict(fit, invalid_row), silent = TRUE)) < 50)
expect_true(measure_growth(function() try(compute_distances(fit, stop("an R error")), silent = TRUE)) < 50)
