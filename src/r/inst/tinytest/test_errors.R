source("helpers.R", local = TRUE)

# The first invalid element in row-major order is reported, with indices from 1.
counts <- as.matrix(USArrests[c("Assault", "UrbanPop")])
counts[5L, 1L] <- counts[4L, 2L] <- NA
expect_true(is.integer(counts))
error <- catch_error(fit_pca(counts))
expect_identical(c(error$row, error$column), c(4L, 2L))
expect_error(fit_pca(counts), "'x' has NA at row 4, column 2 (\"UrbanPop\")", fixed = TRUE)
expect_error(fit_pca(counts > 100), "NA at row 4, column 2")
expect_error(fit_pca(cbind(1:3, c(1, 2, -Inf))), "-Inf at row 3, column 2$")
expect_error(fit_pca(cbind(a = 1:3, b = c(-1.7e308, 1.7e308, 1.7e308))), "column 2 (\"b\")", fixed = TRUE)

# Missing values.
expect_error(fit_pca(airquality), "pass missing = \"em\"")
expect_error(cross_validate_components(airquality, 2), "NA at row 5, column 1 (\"Ozone\")", fixed = TRUE)
expect_error(fit_pca(cbind(airquality, empty = NA), missing = "mean"), "column 7 (\"empty\") of x has no", fixed = TRUE)
expect_error(fit_pca(cbind(c(NA, 2, 3), c(1, Inf, 3)), missing = "em"), "Inf at row 2, column 2$")
expect_error(fit_pca(airquality, missing = "em", max_iterations = 1), "did not converge.*missing = \"mean\"")

# Types and shapes.
expect_error(fit_pca(iris), "not double, integer or logical: \"Species\"")
expect_error(fit_pca(~ ., iris), "not double, integer or logical: \"Species\"")
expect_error(fit_pca(data.frame(day = as.Date("2020-01-01") + 1:3, value = 1:3)), "\"day\"")
expect_error(fit_pca(structure(diag(3), class = "integer64")), "of type integer64")
expect_error(fit_pca(iris$Species), "of type factor")
expect_error(fit_pca(as.matrix(iris)), "of type character")
expect_error(fit_pca(diag(3) * 1i), "of type complex")
expect_error(fit_pca(NULL), "of type NULL")
expect_error(fit_pca(iris3), "3 dimensions")
expect_error(fit_pca(USArrests[1L, ]), "'x' is 1 x 4")
expect_error(fit_pca(USArrests[0L]), "'x' is 50 x 0")
expect_error(fit_pca(mpg ~ ., mtcars), "no response")

# Options.
expect_error(fit_pca(USArrests, rank. = 0), "'rank.' is 0")
expect_error(fit_pca(USArrests, rank. = NA), "'rank.' is NA")
expect_error(fit_pca(USArrests, rank. = 1:2), "'rank.' is an object of class integer and length 2")
expect_error(fit_pca(USArrests, tol = 1), "'tol' is 1")
expect_error(fit_pca(USArrests, retx = "yes"), "'retx' is \"yes\"")
expect_error(fit_pca(USArrests, center = NA), "'center' is NA")
expect_error(fit_pca(USArrests, center = 1:3), "must be TRUE, FALSE or 4 numbers")
expect_error(fit_pca(USArrests, center = c(1, NA, 3, 4)), "'center[2]' is NA", fixed = TRUE)
expect_error(fit_pca(USArrests, scale. = c(1, 2, 0, 4)), "'scale.[3]' is 0", fixed = TRUE)
expect_error(fit_pca(USArrests, center = rev(colMeans(USArrests))), "column names of 'x' in another order")
expect_error(fit_pca(USArrests, missing = "omit"), "'missing' is \"omit\"")
expect_error(fit_pca(USArrests, missing = c("em", "mean")), "'missing' is an object of class character and length 2")
expect_error(fit_pca(USArrests, max_iterations = 0), "'max_iterations' is 0")
expect_error(cross_validate_components(USArrests, 5), "'max_components' is 5, but must be an integer from 0 to 4")
expect_error(cross_validate_components(USArrests, 2, fold_count = 2.5), "'fold_count' is 2.5")
expect_warning(fit_pca(USArrests, cor = TRUE), "cor")

# New data.
fit <- fit_pca(USArrests)
expect_error(predict(fit, USArrests[-2L]), "lacks the columns \"Assault\"")
expect_error(predict(fit, cbind(USArrests, Rape = 0)), "repeated names: \"Rape\"")
expect_error(predict(fit, 1:4), "must be a matrix or a data frame")
expect_error(predict(fit_pca(volcano), volcano[, -1L]), "has 60 columns, but the model has 61")
reordered <- USArrests[4:1]
reordered$Murder[2L] <- Inf
expect_error(predict(fit, reordered), "'newdata' has Inf at row 2, column 4 (\"Murder\")", fixed = TRUE)
fit$serialized_model[100L] <- !fit$serialized_model[100L]
expect_error(predict(fit, USArrests), "checksum", class = "libpca_error")

if (requireNamespace("Matrix", quietly = TRUE)) {
  sparse <- Matrix::sparseMatrix(i = c(1, 3, 4), j = c(1, 2, 2), x = c(1, NA, 2))
  expect_error(fit_pca(sparse), "NA at row 3, column 2")
  sparse@x <- 1
  expect_error(fit_pca(sparse), "invalid dgCMatrix")
}
