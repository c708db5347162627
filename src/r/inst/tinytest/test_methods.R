source("helpers.R", local = TRUE)

fit <- fit_pca(iris[1:4], scale. = TRUE, rank. = 2)
reference <- prcomp(iris[1:4], scale. = TRUE, rank. = 2)
expect_inherits(fit, "prcomp")

# Proportions are of the variance of all columns.
expect_equal(summary(fit)$importance, summary(reference)$importance[, 1:2])
expect_equal(summary(fit_pca(mtcars, tol = 0.1))$importance, summary(prcomp(mtcars, tol = 0.1))$importance)
expect_equal(summary(fit_pca(mtcars, rank. = 1))$importance, summary(prcomp(mtcars))$importance[, 1L, drop = FALSE])
expect_equal(fit$total_variance, 4)
expect_stdout(print(summary(fit)), "0.7296 0.2285")
expect_stdout(print(fit), "Petal.Length")

pdf(NULL)
expect_silent(biplot(fit))
expect_silent(screeplot(fit))
expect_silent(plot(fit, type = "lines"))
dev.off()

# Columns are matched by name, and the others are ignored.
expected <- align_signs(predict(reference, iris), fit$x)
expect_equal(predict(fit, iris), expected)
expect_equal(predict(fit, iris[5:1]), expected)
expect_identical(predict(fit), fit$x)
expect_equal(predict(fit, iris[7L, ]), expected[7L, , drop = FALSE], check.attributes = FALSE)
expect_identical(dim(predict(fit, iris[0L, ])), c(0L, 2L))
expect_identical(rownames(predict(fit_pca(USArrests), USArrests)), rownames(USArrests))
unnamed <- fit_pca(unname(volcano), rank. = 3)
expect_equal(predict(unnamed, volcano), unnamed$x)

# An incomplete row scores NA, with integers too.
integer_fit <- fit_pca(USArrests[2:3])
incomplete <- as.matrix(USArrests[2:3])
incomplete[4L, 2L] <- NA
expected <- integer_fit$x
expected[4L, ] <- NA
expect_equal(predict(integer_fit, incomplete), expected)
if (requireNamespace("Matrix", quietly = TRUE)) {
  expect_equal(predict(integer_fit, as(incomplete[, 2:1], "CsparseMatrix")), expected)
}

# predict() follows assignments to the fields.
flipped <- fit
flipped$rotation <- -fit$rotation
expect_equal(predict(flipped, iris), -fit$x)
uncentered <- fit
uncentered$center <- FALSE
expect_equal(predict(uncentered, iris), scale(iris[1:4], FALSE, fit$scale) %*% fit$rotation)

# A fit survives saveRDS(), into a process that has not loaded the package.
path <- tempfile(fileext = ".rds")
saveRDS(fit, path)
expect_identical(readRDS(path), fit)
script <- "path <- commandArgs(TRUE); fit <- readRDS(path); saveRDS(list(summary(fit), predict(fit, iris)), path)"
expect_identical(system2(file.path(R.home("bin"), "Rscript"), shQuote(c("-e", script, path))), 0L)
expect_equal(readRDS(path), list(summary(fit), fit$x))
unlink(path)

# Enough rows and columns for several row blocks.
set.seed(1)
large_fit <- fit_pca(matrix(rnorm(600 * 600), 600), retx = FALSE)
rows <- matrix(sample.int(9L, 14000 * 600, replace = TRUE), ncol = 600)
checked <- c(1L, seq(12900L, 14000L, by = 25L))
expect_equal(predict(large_fit, rows)[checked, ],
             scale(rows[checked, ], large_fit$center, FALSE) %*% large_fit$rotation)
rows[13999L, 5L] <- Inf
expect_error(predict(large_fit, rows), "Inf at row 13999, column 5$")
