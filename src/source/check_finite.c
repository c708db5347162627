/* check_finite.c: locates the first non-finite element of a view, or of its moments. */
#include "kernels/element_access.h"
#include "source/view.h"

/* Scans in storage order. Rows from `invalid_row` on cannot hold an earlier element, so they are skipped where the
 * layout allows it. */
bool pca_check_elements(pca_context *context, const pca_view *view, pca_element_rule rule)
{
    const pca_input *x = &view->input;
    const bool is_row_major = pca_is_row_major(view) != view->is_transposed, is_sparse = pca_is_sparse(view);
    int64_t invalid_row = x->rows, invalid_col = 0;
    double invalid_value = 0;
    for (int64_t line = 0; line < (is_row_major ? invalid_row : x->cols); line++) {
        const int64_t start = is_sparse ? pca_get_line_start(x, line) : 0;
        const int64_t end = is_sparse ? pca_get_line_start(x, line + 1) : is_row_major ? x->cols : invalid_row;
        for (int64_t k = start; k < end; k++) {
            const int64_t index = is_sparse ? pca_get_index(x, k) : k;
            const int64_t row = is_row_major ? line : index, col = is_row_major ? index : line;
            const double value = pca_get_value(x, is_sparse ? k : row * x->row_stride + col * x->col_stride);
            const bool is_valid = isnan(value) ? rule.allows_nan : !isinf(value) && value != rule.rejected_value;
            if (is_valid || (x->weights && x->weights[row] == 0)) continue;
            if (row > invalid_row || (row == invalid_row && col >= invalid_col)) continue;
            invalid_row = row;
            invalid_col = col;
            invalid_value = value;
        }
    }
    if (invalid_row == x->rows) return true;
    const int64_t row = view->first_sample + invalid_row, col = view->first_feature + invalid_col;
    const char *description = isnan(invalid_value) ? "NaN" : isinf(invalid_value) ? "infinity" : "the missing code";
    const char *advice =
        view->suggests_missing_policy && !isinf(invalid_value)
            ? ": to allow missing values, fit with the missing policy PCA_MISSING_MEAN or PCA_MISSING_EM"
            : "";
    return PCA_FAIL_AT(context, PCA_ERR_NOT_FINITE, row, col, "%s holds %s at row %" PRId64 ", column %" PRId64 "%s",
                       view->name, description, row, col, advice);
}

bool pca_check_finite(pca_context *context, const pca_view *view)
{
    return pca_check_elements(context, view, (pca_element_rule){.rejected_value = NAN});
}

bool pca_report_range_error(pca_context *context, const pca_view *view, int64_t col)
{
    col += view->first_feature;
    return PCA_FAIL_AT(context, PCA_ERR_NOT_FINITE, -1, col, "the range of column %" PRId64 " of %s overflows a double",
                       col, view->name);
}

bool pca_check_moments(pca_context *context, const pca_view *view, const pca_moments *moments)
{
    for (int64_t j = 0; j < moments->d; j++)
        if (!isfinite(moments->mean_hi[j]) || !isfinite(moments->std_dev[j]))
            return pca_report_range_error(context, view, j);
    return true;
}
