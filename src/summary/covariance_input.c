/* covariance_input.c: validates a covariance matrix, and converts it to standard deviations and correlations. */
#include "summary/covariance_input.h"

#include "cpu/pack_view.h"

static bool report_element_error(pca_context *context, const pca_matrix *covariance, int64_t row, int64_t col,
                                 const char *reason)
{
    return PCA_FAIL_AT(context, PCA_ERR_ARGUMENT, row, col,
                       "covariance holds %g at row %" PRId64 ", column %" PRId64 ": %s",
                       pca_get_row(covariance, row)[col], row, col, reason);
}

bool pca_summarize_covariance(pca_context *context, const pca_covariance_input *input, pca_summary *summary)
{
    const int64_t d = input->matrix->input.cols;
    if (!pca_allocate_summary(context, PCA_SUMMARY_SCATTER, d, summary)) return false;
    PCA_ARENA_SCOPE(context);
    pca_matrix covariance;
    if (!pca_copy_to_matrix(context, input->matrix, &covariance)) return false;
    double *std_devs = summary->moments.std_dev, max_std_dev = 0;
    for (int64_t i = 0; i < d; i++) {
        if (pca_get_row(&covariance, i)[i] < 0)
            return report_element_error(context, &covariance, i, i, "a variance cannot be negative");
        std_devs[i] = sqrt(pca_get_row(&covariance, i)[i]);
        max_std_dev = fmax(max_std_dev, std_devs[i]);
    }
    const double max_zero = input->absolute_tolerance * max_std_dev * max_std_dev;
    for (int64_t i = 0; i < d; i++)
        for (int64_t j = i; j < d; j++) {
            const double upper = pca_get_row(&covariance, i)[j], lower = pca_get_row(&covariance, j)[i];
            const double product = std_devs[i] * std_devs[j];
            if (fabs(upper - lower) > (product > 0 ? input->relative_tolerance * product : max_zero))
                return report_element_error(context, &covariance, i, j, "it is not symmetric there");
            if (product > 0 ? fabs(upper) / product > 1e50 : fabs(upper) > max_zero)
                return report_element_error(context, &covariance, i, j,
                                            "with those variances it has a negative eigenvalue");
            pca_get_row(&summary->matrix, j)[i] = product > 0 ? (upper / 2 + lower / 2) / product : 0;
        }
    pca_symmetrize(&summary->matrix, 1);
    for (int64_t j = 0; j < d; j++) {
        pca_set_mean(&summary->moments, j, input->mean ? input->mean[j] : 0, 0);
        std_devs[j] *= sqrt(input->ddof_factor);
    }
    return true;
}
