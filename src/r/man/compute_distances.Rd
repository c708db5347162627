\name{compute_distances}
\alias{compute_distances}
\alias{compute_distance_limits}
\title{Distances of Rows from a Model}
\description{
  Computes each row's Hotelling \eqn{T^2} (its squared distance within the components, in standard deviations) and
  \eqn{Q} (its squared residual outside them, in scaled units), and the limits that a new Gaussian row stays below.
}
\usage{
compute_distances(object, newdata, rank. = NULL)

compute_distance_limits(object, confidence = 0.99, rank. = NULL)
}
\arguments{
  \item{object}{a result of \code{\link{fit_pca}}. Later assignments to its fields have no effect here.}
  \item{newdata}{the rows, as in \code{\link{predict.libpca}}.}
  \item{rank.}{the number of leading components to use; by default, all of the fit's.}
  \item{confidence}{the probability, in (0, 1), that a new row is below a limit.}
}
\value{
  \code{compute_distances} returns a matrix with the columns \code{t2} and \code{q}.

  \code{compute_distance_limits} returns a vector with those names. The limit of \eqn{Q} depends on the discarded
  components, so it is \code{NA} unless the fit has all of them: pass \code{rank.} here, and not to \code{fit_pca}.
}
\examples{
fit <- fit_pca(iris[iris$Species == "setosa", 1:4], scale. = TRUE)
distances <- compute_distances(fit, iris, rank. = 2)
limits <- compute_distance_limits(fit, rank. = 2)
table(iris$Species, is_outlier = distances[, "q"] > limits["q"])
}
