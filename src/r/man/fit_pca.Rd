\name{fit_pca}
\alias{fit_pca}
\alias{fit_pca.default}
\alias{fit_pca.formula}
\alias{summary.libpca}
\alias{predict.libpca}
\alias{libpca}
\title{Principal Component Analysis}
\description{
  Fits principal components, with the arguments and the result of \code{\link[stats]{prcomp}}.
}
\usage{
fit_pca(x, \dots)

\method{fit_pca}{default}(x, retx = TRUE, center = TRUE, scale. = FALSE,
        tol = NULL, rank. = NULL, missing = "error", max_iterations = 1000L,
        \dots)

\method{fit_pca}{formula}(formula, data = NULL, subset, na.action, \dots,
        missing = "error")

\method{summary}{libpca}(object, \dots)

\method{predict}{libpca}(object, newdata, \dots)
}
\arguments{
  \item{x}{a double, integer or logical matrix, a data frame of such columns, or a sparse matrix of package
    \pkg{Matrix}, with one sample in each row.}
  \item{retx}{whether the result includes the scores.}
  \item{center}{whether to subtract each column's mean, or the value to subtract from each column.}
  \item{scale.}{whether to divide each column by its root mean square about the center, or a positive divisor for
    each column.}
  \item{tol}{a number in [0, 1): components whose standard deviation is at most \code{tol} times the first are omitted.}
  \item{rank.}{the maximum number of components. Only those are computed.}
  \item{missing}{what to do with \code{NA} and \code{NaN}: \code{"error"}; \code{"mean"}, which replaces each by its
    column's mean; or \code{"em"}, which maximizes the likelihood of the observed elements under probabilistic PCA.
    With \code{"em"}, the leading components depend on \code{rank.}, which wide data requires.}
  \item{max_iterations}{the number of EM iterations after which an unconverged fit is an error.}
  \item{formula}{a formula with no response.}
  \item{data, subset, na.action}{as in \code{\link[stats]{model.frame}}. Unless \code{missing} is \code{"error"},
    \code{na.action} defaults to \code{na.pass}.}
  \item{object}{a result of \code{fit_pca}.}
  \item{newdata}{the rows to project, of any type that \code{x} may have. If \code{x} had column names, columns are
    matched by name and the others are ignored. An incomplete row scores \code{NA} if the fit has
    \code{missing = "error"}, and is otherwise imputed first.}
  \item{\dots}{in the formula method, arguments of the default method.}
}
\details{
  Each standard deviation has a relative error of at most 1e-8, unless it is lost in rounding, when it is 0. In each
  component, the entry of largest magnitude is positive. A constant column gets scale 1. A sparse matrix is centered
  implicitly, and stays sparse.

  The environment variable \env{PCA_NUM_THREADS} limits the number of threads.

  Invalid input signals a condition of class \code{"libpca_error"}, whose fields \code{row} and \code{column} locate
  the invalid element, or are \code{NA}.
}
\value{
  \code{fit_pca} returns a list of class \code{c("libpca", "prcomp")}, which \code{\link{saveRDS}} preserves.
  \item{sdev}{the standard deviations of the components. Unlike \code{prcomp}'s, it stops at \code{rank.}.}
  \item{rotation}{the components, one in each column.}
  \item{center, scale}{the centers and the scales, or \code{FALSE}.}
  \item{x}{the scores, if \code{retx} is true.}
  \item{variance_ratio}{\code{sdev^2 / total_variance}, which \code{summary} reports.}
  \item{total_variance}{the variance of all columns, after scaling.}
  \item{missing}{the argument of that name.}
  \item{serialized_model}{a raw vector in libpca's saved format, with the column names.}

  \code{predict} returns a matrix of scores.
}
\seealso{\code{\link{compute_distances}}, \code{\link{cross_validate_components}},
  \code{\link{impute_missing}}}
\examples{
fit <- fit_pca(USArrests, scale. = TRUE, rank. = 2)
summary(fit)
predict(fit, USArrests[1:3, ])
biplot(fit)
}
