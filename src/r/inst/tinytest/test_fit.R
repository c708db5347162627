source("helpers.R", local = TRUE)

# R's own data sets: data frames, a tall and a wide matrix, integers, a time series and a table.
data_sets <- list(
  USArrests = USArrests, iris = iris[1:4], mtcars = mtcars, swiss = swiss, longley = longley, quakes = quakes,
  attitude = attitude, LifeCycleSavings = LifeCycleSavings, USJudgeRatings = USJudgeRatings, state.x77 = state.x77,
  volcano = volcano, wide = t(USJudgeRatings), EuStockMarkets = EuStockMarkets,
  occupationalStatus = unclass(occupationalStatus), precip = precip
)
for (name in names(data_sets)) {
  for (center in c(TRUE, FALSE)) {
    for (scale in c(TRUE, FALSE)) {
      for (rank in list(NULL, 2L)) {
        expect_identical(compare_with_prcomp(data_sets[[name]], center = center, scale. = scale, rank. = rank), TRUE,
                         info = sprintf("%s, center %s, scale %s, rank %s", name, center, scale, toString(rank)))
      }
    }
  }
}

# The standard deviations that R publishes.
expect_equal(fit_pca(USArrests, scale. = TRUE)$sdev, c(1.5748783, 0.9948694, 0.5971291, 0.4164494), tolerance = 1e-7)

# rank. is clamped, and tol keeps every standard deviation.
expect_identical(compare_with_prcomp(USArrests, rank. = 1e6), TRUE)
expect_identical(compare_with_prcomp(mtcars, scale. = TRUE, tol = 0.25), TRUE)
expect_identical(compare_with_prcomp(mtcars, scale. = TRUE, tol = 0.25, rank. = 2), TRUE)
expect_equal(fit_pca(mtcars, tol = 0.1)$sdev, prcomp(mtcars, tol = 0.1)$sdev)
expect_null(fit_pca(USArrests, retx = FALSE)$x)

# Integer and logical matrices.
counts <- as.matrix(USArrests[c("Assault", "UrbanPop")])
expect_true(is.integer(counts))
expect_identical(compare_with_prcomp(counts), TRUE)
expect_identical(compare_with_prcomp(as.matrix(attitude) > 60), TRUE)

# Given centers and scales.
medians <- vapply(USArrests, median, 0)
for (center in list(TRUE, FALSE, medians, setNames(1:4, names(USArrests)))) {
  for (scale in list(TRUE, FALSE, vapply(USArrests, mad, 0))) {
    expect_identical(compare_with_prcomp(USArrests, center = center, scale. = scale), TRUE,
                     info = sprintf("center %s, scale %s", toString(center), toString(scale)))
  }
}
expect_equal(fit_pca(USArrests, center = USArrests[1L, ])$sdev, prcomp(USArrests, center = USArrests[1L, ])$sdev)
expect_identical(compare_with_prcomp(unname(as.matrix(USArrests)), center = 1:4, scale. = 4:1), TRUE)

# The serialized model holds the column names, in UTF-8.
latin1 <- matrix(c(1, 2, 4, 3, 1, 9), 3L, dimnames = list(NULL, iconv(c("gr\u00f6\u00dfe", "mass"), "UTF-8", "latin1")))
expect_length(grepRaw(charToRaw("gr\u00f6\u00dfe"), fit_pca(latin1)$serialized_model, fixed = TRUE), 1L)

# A constant column has scale 1, where prcomp() stops.
fit <- fit_pca(cbind(USArrests, constant = 7), scale. = TRUE)
expect_equal(fit$sdev, c(prcomp(USArrests, scale. = TRUE)$sdev, 0))
expect_identical(fit$scale[["constant"]], 1)

# Formulas.
expect_identical(compare_with_prcomp(~ . - Species, data = iris, scale. = TRUE), TRUE)
expected <- prcomp(~ log(Ozone) + Wind + Temp, airquality, subset = Month > 5, na.action = na.exclude)
actual <- fit_pca(~ log(Ozone) + Wind + Temp, airquality, subset = Month > 5, na.action = na.exclude)
expect_equal(get_fields(actual, expected), get_fields(expected))
expect_identical(actual$na.action, expected$na.action)
expect_equal(update(actual, rank. = 1)$sdev, expected$sdev[1L])
expect_equal(fit_pca(~ mpg + I(am > 0), mtcars)$sdev, prcomp(mtcars[c("mpg", "am")])$sdev)

# Sparse matrices.
if (requireNamespace("Matrix", quietly = TRUE)) {
  set.seed(1)
  sparse <- Matrix::rsparsematrix(200, 30, density = 0.1, dimnames = list(paste0("r", 1:200), paste0("c", 1:30)))
  expect_identical(compare_with_prcomp(sparse), TRUE)
  expect_identical(compare_with_prcomp(sparse, scale. = TRUE, rank. = 3), TRUE)
  expect_identical(compare_with_prcomp(Matrix::t(sparse), center = FALSE), TRUE)
  expect_identical(compare_with_prcomp(sparse, center = sparse[1L, ], scale. = sparse[2L, ]^2 + 1, rank. = 3), TRUE)
  # Row-compressed, triplet, logical, symmetric and dense classes.
  other_classes <- list(as(sparse, "RsparseMatrix"), as(sparse, "TsparseMatrix"), sparse > 0,
                        Matrix::crossprod(sparse), as(sparse, "denseMatrix"))
  for (x in other_classes) expect_identical(compare_with_prcomp(x, rank. = 3), TRUE, info = class(x))
}
