\name{impute_missing}
\alias{impute_missing}
\title{Impute Missing Values}
\description{
  Replaces each \code{NA} by its conditional mean given the observed elements of its row, or by the column's mean if the
  fit has \code{missing = "mean"}.
}
\usage{
impute_missing(object, newdata)
}
\arguments{
  \item{object}{a result of \code{\link{fit_pca}}. Later assignments to its fields have no effect here.}
  \item{newdata}{the rows, as in \code{\link{predict.libpca}}.}
}
\value{
  \code{newdata}, with the fit's columns completed and any others unchanged. A sparse matrix becomes dense.
}
\examples{
fit <- fit_pca(airquality[1:4], scale. = TRUE, missing = "em")
head(impute_missing(fit, airquality))
}
