# r_worker.R FUNCTION PATH ROWS COLUMNS RANK IS_SPARSE SCALES: the process that r_runner.py times.
#
# It reads the matrix in PATH. For each count on standard input it fits that many times, and prints a line. At the end it
# overwrites PATH with the variances and the components.

arguments <- commandArgs(trailingOnly = TRUE)
path <- arguments[2L]
sizes <- as.integer(arguments[3:4])
rank <- as.integer(arguments[5L])
scales <- arguments[7L] == "1"

input <- file(path, "rb")
x <- if (arguments[6L] == "1") {
  offsets <- readBin(input, "integer", sizes[2L] + 1L)
  indices <- readBin(input, "integer", offsets[sizes[2L] + 1L])
  Matrix::sparseMatrix(indices, p = offsets, x = readBin(input, "double", length(indices)), dims = sizes, index1 = FALSE)
} else {
  matrix(readBin(input, "double", prod(sizes)), sizes[1L])
}
close(input)

policy <- if (anyNA(x)) "mean" else "error"
fit_matrix <- switch(arguments[1L],
  fit_pca = {
    library(libpca)
    function() fit_pca(x, retx = FALSE, scale. = scales, rank. = rank, missing = policy)
  },
  svds = {
    library(RSpectra)
    function() {
      result <- svds(x, rank, nu = 0L, opts = list(center = TRUE, tol = 1e-5))
      list(sdev = result$d / sqrt(nrow(x) - 1), rotation = result$v)
    }
  }
)

requests <- file("stdin", "r")
while (length(request <- readLines(requests, 1L)) > 0L) {
  for (repetition in seq_len(as.integer(request))) fit <- fit_matrix()
  cat("\n")
  flush(stdout())
}
if (exists("fit")) writeBin(c(fit$sdev[seq_len(rank)]^2, as.vector(fit$rotation)), path)
