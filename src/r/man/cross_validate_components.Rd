\name{cross_validate_components}
\alias{cross_validate_components}
\title{Cross-Validate the Number of Components}
\description{
  Fits the rows outside each fold, and predicts each observed element in the fold from the other observed elements of
  its row, with every number of components from 0 to \code{max_components}.
}
\usage{
cross_validate_components(x, max_components, fold_count = 5L, center = TRUE,
                          scale. = FALSE, missing = "error",
                          max_iterations = 1000L)
}
\arguments{
  \item{x, center, scale., missing, max_iterations}{as in \code{\link{fit_pca}}.}
  \item{max_components}{the largest number of components to evaluate.}
  \item{fold_count}{the number of folds. Row \code{i} is in fold \code{(i - 1) \%\% fold_count}.}
}
\value{
  A data frame with the columns \code{rank} and \code{mean_squared_error}, which is in scaled units.
}
\examples{
errors <- cross_validate_components(mtcars, 6, scale. = TRUE)
errors$rank[which.min(errors$mean_squared_error)]
}
