fit <- fit_pca(USArrests, scale. = TRUE)
reference <- prcomp(USArrests, scale. = TRUE)
expected <- cbind(t2 = rowSums(scale(reference$x[, 1:2], FALSE, reference$sdev[1:2])^2),
                  q = rowSums(reference$x[, 3:4]^2))

expect_equal(compute_distances(fit, USArrests, rank. = 2), expected)
expect_equal(compute_distances(fit_pca(USArrests, scale. = TRUE, rank. = 2), USArrests[4:1]), expected)
expect_equal(compute_distances(fit, USArrests)[, "t2"], mahalanobis(USArrests, colMeans(USArrests), cov(USArrests)))

incomplete <- USArrests
incomplete$Assault[3L] <- NA
expected[3L, ] <- NA
expect_equal(compute_distances(fit, incomplete, rank. = 2), expected)

# New Gaussian rows exceed a 95% limit 5% of the time.
set.seed(1)
draw_rows <- function(row_count) matrix(rnorm(row_count * 6), ncol = 6) %*% diag(c(9, 5, 1, 0.8, 0.6, 0.4))
training <- draw_rows(5000)
gaussian_fit <- fit_pca(training)
limits <- compute_distance_limits(gaussian_fit, 0.95, rank. = 2)
alarm_rates <- rowMeans(t(compute_distances(gaussian_fit, draw_rows(50000), rank. = 2)) > limits)
expect_true(all(abs(alarm_rates - 0.05) < 0.01))

# The limit of Q needs every component.
expect_identical(is.na(compute_distance_limits(fit_pca(training, rank. = 2))), c(t2 = FALSE, q = TRUE))

expect_error(compute_distances(fit, USArrests, rank. = 5), "'rank.' is 5, but must be an integer from 1 to 4")
expect_error(compute_distance_limits(fit, 99), "'confidence' is 99")
expect_error(compute_distances(reference, USArrests), "must be a result of fit_pca")
