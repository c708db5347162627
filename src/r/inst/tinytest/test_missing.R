source("helpers.R", local = TRUE)

air <- airquality[1:4]

# The maximum-likelihood Gaussian of airquality, as found by direct maximization of the likelihood.
fit <- fit_pca(air, scale. = TRUE, missing = "em")
expect_equal(unname(fit$center), c(41.871173, 184.846806, 9.957516, 77.882353), tolerance = 1e-5)
expect_equal(fit$sdev^2, c(2.243876, 0.955978, 0.491669, 0.278307), tolerance = 1e-5)
completed <- impute_missing(fit, airquality[6:1])
expect_equal(c(completed$Ozone[5L], completed$Solar.R[5L]), c(-11.467574, 127.776609), tolerance = 1e-4)

# Observed elements, other columns and their order are unchanged.
expect_identical(completed[1:4], airquality[6:3])
expect_equal(replace(completed, is.na(airquality[6:1]), NA), airquality[6:1], tolerance = 0)
expect_identical(impute_missing(fit, as.matrix(airquality[6:1])), as.matrix(completed))

# Scores and distances are those of the completed rows, also after an assignment to a field.
expect_equal(fit$x, scale(completed[names(air)], fit$center, fit$scale) %*% fit$rotation)
expect_equal(predict(fit, airquality), fit$x)
expect_equal(compute_distances(fit, air)[, "t2"], rowSums(sweep(fit$x, 2L, fit$sdev, "/")^2))
flipped <- fit
flipped$rotation <- -fit$rotation
expect_equal(predict(flipped, airquality), -fit$x)

# A formula keeps the incomplete rows, unless na.action removes them.
expect_equal(fit_pca(~ ., air, scale. = TRUE, missing = "em")$sdev, fit$sdev)
expect_equal(fit_pca(~ ., air, na.action = na.omit, missing = "em")$sdev, prcomp(~ ., air)$sdev)

# "mean" is the fit of the mean-imputed matrix, here of integers.
counts <- as.matrix(airquality[c("Ozone", "Solar.R", "Temp")])
expect_true(is.integer(counts))
imputed <- apply(counts, 2L, function(column) replace(column, is.na(column), mean(column, na.rm = TRUE)))
mean_fit <- fit_pca(counts, scale. = TRUE, missing = "mean")
expected <- prcomp(imputed, scale. = TRUE)
expect_equal(get_fields(mean_fit, expected), get_fields(expected))
expect_equal(impute_missing(mean_fit, counts), imputed)
if (requireNamespace("Matrix", quietly = TRUE)) {
  sparse <- as(counts, "CsparseMatrix")
  expect_equal(get_fields(fit_pca(sparse, scale. = TRUE, missing = "mean"), expected), get_fields(expected))
  expect_equal(impute_missing(mean_fit, sparse), imputed)
}

# With every component of complete data, imputation is linear regression.
incomplete <- replace(USArrests, "Murder", NA)
expect_equal(impute_missing(fit_pca(USArrests), incomplete)$Murder, unname(fitted(lm(Murder ~ ., USArrests))))

# Returns the cross-validated error of the probabilistic PCA model, from its precision matrix.
compute_prediction_error <- function(rank, x, fold_count) {
  folds <- (seq_len(nrow(x)) - 1L) %% fold_count
  errors <- lapply(unique(folds), function(fold) {
    training <- prcomp(x[folds != fold, ], scale. = TRUE)
    is_discarded <- seq_len(ncol(x)) > rank
    variances <- replace(training$sdev^2, is_discarded, mean(training$sdev[is_discarded]^2))
    precision <- training$rotation %*% (t(training$rotation) / variances)
    precision %*% t(scale(x[folds == fold, ], training$center, training$scale)) / diag(precision)
  })
  mean(unlist(errors)^2)
}

expect_equal(cross_validate_components(mtcars, 6, fold_count = 4, scale. = TRUE),
             data.frame(rank = 0:6, mean_squared_error = vapply(0:6, compute_prediction_error, 0, mtcars, 4L)))

# The minimum is at the true rank, with a tenth of the elements missing.
set.seed(1)
x <- matrix(rnorm(400 * 3), 400) %*% matrix(rnorm(3 * 20), 3) + rnorm(400 * 20, sd = 0.5)
x[sample(length(x), length(x) / 10)] <- NA
errors <- cross_validate_components(x, 6, missing = "em")
expect_identical(errors$rank[which.min(errors$mean_squared_error)], 3L)
