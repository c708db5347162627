/* glue.c: passes a fit of the R package to a libpca function that the package does not wrap. */
#define R_NO_REMAP
#include <Rinternals.h>
#include <pca/pca.h>

SEXP compute_log_likelihood(SEXP serialized_model, SEXP matrix)
{
    if (TYPEOF(serialized_model) != RAWSXP) Rf_error("serialized_model must be a raw vector");
    if (!Rf_isMatrix(matrix) || !Rf_isReal(matrix)) Rf_error("x must be a double matrix");
    const pca_input x = pca_input_col_major(REAL_RO(matrix), PCA_F64, Rf_nrows(matrix), Rf_ncols(matrix));
    SEXP log_densities = PROTECT(Rf_allocVector(REALSXP, x.rows));

    /* No R function that can fail runs while `model` exists: an R error is a longjmp(), which would leak it. */
    pca_model *model;
    pca_error error;
    pca_status status = pca_model_from_bytes(RAW(serialized_model), (size_t)XLENGTH(serialized_model), &model, &error);
    if (status == PCA_OK) status = pca_log_likelihood(model, &x, REAL(log_densities), &error);
    pca_model_free(model);

    if (status != PCA_OK) Rf_error("%s", error.message);
    UNPROTECT(1);
    return log_densities;
}
