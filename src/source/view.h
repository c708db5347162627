/* view.h: an input matrix with lazy centering, scaling, weighting and transposition.
 *
 * The element for sample i and feature j is
 *     ((x[i][j] - center_hi[j]) - center_lo[j]) * inverse_scale[j] * sqrt_weight[i].
 * The center has two terms because the rounding error of one could exceed the standard deviation of its column. */
#pragma once

#include "linalg/matrix.h"
#include "source/moments.h"
#include "source/validate.h"

typedef struct pca_standardization {
    const double *center_hi, *center_lo, *inverse_scale; /* all NULL for the identity */
    double max_implicit_center;      /* a sparse column is densified if |center * inverse_scale| exceeds this */
    double max_deferred_center_norm; /* centering may follow a dense product if the center's norm is at most this */
    const float *f32_arrays;         /* the three arrays, contiguous, or NULL; see pca_add_f32_standardization() */
} pca_standardization;

typedef struct pca_block_reader pca_block_reader;
typedef struct pca_packed_operand pca_packed_operand;

typedef struct pca_view {
    pca_input input;              /* input.weights is NULL until pca_set_weights() */
    const char *name;             /* for error messages */
    bool suggests_missing_policy; /* in the error message for NaN */
    bool is_transposed;
    pca_standardization standardization;
    pca_pattern pattern;              /* sparse views only */
    const pca_packed_operand *packed; /* if the view is the V of a product XV and is already packed; otherwise NULL */

    const pca_block_reader *reader;      /* NULL if the elements are in memory; see block_reader.h */
    int64_t first_sample, first_feature; /* of a block in the whole matrix, for error messages */

    int64_t sample_count;                 /* of samples with a positive weight */
    double weight_sum, scaled_weight_sum; /* the sums of the weights and of sqrt_weight^2 */
    double
        sqrt_weight_scale; /* sqrt_weight / sqrt(weight): a power of two that brings the largest sqrt_weight near 1 */
    int64_t weight_stride;
    bool has_uneven_weights; /* the range of the weights is too wide for f32 */
} pca_view;

static inline int64_t pca_count_rows(const pca_view *view)
{
    return view->is_transposed ? view->input.cols : view->input.rows;
}

static inline int64_t pca_count_cols(const pca_view *view)
{
    return view->is_transposed ? view->input.rows : view->input.cols;
}

static inline bool pca_is_sparse(const pca_view *view)
{
    return view->input.format != PCA_DENSE;
}

static inline pca_view pca_transpose_view(pca_view view)
{
    view.is_transposed = !view.is_transposed;
    return view;
}

/* These make an unweighted, unstandardized view. Only pca_open_view() validates its input. */
pca_view pca_make_view(const pca_input *input, const char *name);
pca_view pca_make_matrix_view(const pca_matrix *matrix);
[[nodiscard]] bool pca_open_view(pca_context *context, const pca_input *input, const char *name, pca_view *view);

/* Returns a view of the triangular `r_factor` that represents data with the covariance matrix R'R. */
pca_view pca_make_factor_view(const pca_matrix *r_factor);

/* The bytes of the values, indices and offsets of `x`. */
double pca_count_input_bytes(const pca_input *x);

/* Whether memory is traversed fastest along the rows of `view`, after any transposition. */
bool pca_is_row_major(const pca_view *view);

/* Whether `view` is dense, unweighted and untransposed, with no gap between consecutive rows. */
bool pca_can_reshape_rows(const pca_view *view);

/* Concatenates each `group_size` rows of such a view into one row, and drops the remainder. */
pca_view pca_reshape_rows(const pca_view *view, int64_t group_size);

/* Allocates the standardization of a reshaped view: `group_size` copies of the `d` features of `standardization`. */
[[nodiscard]] bool pca_repeat_standardization(pca_context *context, const pca_standardization *standardization,
                                              int64_t d, int64_t group_size, pca_standardization *repeated);

/* Drops the first `row_count` rows of a dense, unweighted, untransposed view. */
pca_view pca_skip_rows(const pca_view *view, int64_t row_count);

static inline pca_output pca_slice_output(const pca_output *output, int64_t row, int64_t col, int64_t rows,
                                          int64_t cols)
{
    const int64_t offset = row * output->row_stride + col * output->col_stride;
    return pca_output_strided((char *)output->values + offset * pca_get_element_size(output->type), output->type, rows,
                              cols, output->row_stride, output->col_stride);
}

/* Validates `weights`, which may be NULL, and attaches them to `view`. */
[[nodiscard]] bool pca_set_weights(pca_context *context, const double *weights, pca_view *view);

/* Writes the sqrt_weight of `count` samples, from `first_sample` on. */
void pca_compute_sqrt_weights(const pca_view *view, int64_t first_sample, int64_t count, double *sqrt_weights);

/* Reports the first NaN or infinity, in row-major order, among the samples with a positive weight. */
[[nodiscard]] bool pca_check_finite(pca_context *context, const pca_view *view);

typedef struct pca_element_rule {
    double rejected_value; /* a missing code, or NaN */
    bool allows_nan;
} pca_element_rule;

/* The same for the elements that `rule` rejects. Every rule rejects infinity. */
[[nodiscard]] bool pca_check_elements(pca_context *context, const pca_view *view, pca_element_rule rule);

/* Reports that the range of column `col` overflows, and returns false. */
bool pca_report_range_error(pca_context *context, const pca_view *view, int64_t col);

/* Reports that error for the first column of `view` whose `moments` are not finite. */
[[nodiscard]] bool pca_check_moments(pca_context *context, const pca_view *view, const pca_moments *moments);
