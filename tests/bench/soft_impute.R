# soft_impute.R INPUT OUTPUT ROWS COLS RANK REPEATS: completes a column-major f64 matrix by softImpute's alternating
# least squares, after centering its columns. Prints the best time of the fit alone, in seconds.
suppressPackageStartupMessages(library(softImpute))
arguments <- commandArgs(trailingOnly = TRUE)
sizes <- as.integer(arguments[3:6])
x <- matrix(readBin(arguments[1], "double", sizes[1] * sizes[2]), sizes[1])
means <- colMeans(x, na.rm = TRUE)
x <- sweep(x, 2, means)
set.seed(1)
seconds <- Inf
for (i in seq_len(sizes[4])) {
  seconds <- min(seconds, system.time(fit <- softImpute(x, rank.max = sizes[3], type = "als"))[["elapsed"]])
}
writeBin(as.vector(sweep(complete(x, fit), 2, means, "+")), arguments[2])
cat(seconds)
