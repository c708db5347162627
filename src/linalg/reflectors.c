/* reflectors.c: generates Householder reflectors, and applies them in blocks. */
#include "linalg/reflectors.h"

#include "base/parallel_reduce.h"
#include "linalg/panels.h"

constexpr double DEFLATION_TOLERANCE = 24 * DBL_EPSILON;

double pca_make_reflector(double *x, int64_t length)
{
    const double last = x[length - 1], leading_squares = pca_dot(x, x, length - 1);
    const double beta = -copysign(sqrt(leading_squares + last * last), last);
    const bool is_needed = leading_squares > 0x1p-900;
    const double scale = is_needed ? 1 / sqrt(beta * (beta - last)) : 0;
    x[length - 1] -= beta;
    for (int64_t j = 0; j < length; j++) x[j] *= scale;
    return is_needed ? beta : last;
}

typedef struct compact_wy {
    pca_matrix reflectors; /* row i has `min_length` + i elements */
    int64_t min_length, block_size;
    pca_matrix factors; /* the M of each block, stacked */
    const pca_matrix *vectors;
} compact_wy;

static int64_t select_block_size(int64_t order)
{
    return PCA_WY_MAX_BLOCK_SIZE / (order < PCA_WY_MEDIUM_ORDER ? 4 : order < PCA_WY_LARGE_ORDER ? 2 : 1);
}

static pca_matrix get_reflector_block(const compact_wy *wy, int64_t first_row)
{
    const int64_t count = pca_min(wy->block_size, wy->reflectors.rows - first_row);
    return pca_get_submatrix(&wy->reflectors, first_row, 0, count, wy->min_length + first_row + count - 1);
}

void pca_compute_wy_factor(const pca_matrix *v, const pca_matrix *factor)
{
    const pca_kernels *kernels = pca_get_kernels(PCA_COMPUTE_F64);
    for (int64_t i = 0; i < v->rows; i++) {
        double *factor_row = pca_get_row(factor, i);
        factor_row[i] = -1;
        for (int64_t j = 0; j < i; j++)
            kernels->axpy(-kernels->dot(pca_get_row(v, i), pca_get_row(v, j), v->cols), pca_get_row(factor, j),
                          factor_row, factor->cols);
    }
}

static void factor_block(const void *state, const pca_pass_block *block)
{
    const compact_wy *wy = state;
    const pca_matrix v = get_reflector_block(wy, block->first_row);
    const pca_matrix factor = pca_get_submatrix(&wy->factors, block->first_row, 0, v.rows, wy->block_size);
    for (int64_t i = 0; i < v.rows; i++) {
        const int64_t length = wy->min_length + block->first_row + i;
        memset(pca_get_row(&v, i) + length, 0, (size_t)(v.cols - length) * sizeof(double));
    }
    pca_compute_wy_factor(&v, &factor);
}

static void back_transform_panel(const void *state, const pca_pass_block *block)
{
    const compact_wy *wy = state;
    alignas(PCA_CACHE_LINE) double buffers[2][PCA_WY_MAX_BLOCK_SIZE * PCA_WY_PANEL_COLS];
    const pca_matrix columns = pca_get_columns(wy->vectors, block->first_row, block->rows);
    const pca_matrix panel = {block->scratch, columns.rows, pca_pad_size(columns.cols), PCA_WY_PANEL_COLS};
    for (int64_t i = 0; i < panel.rows; i++)
        memcpy(pca_get_row(&panel, i), pca_get_row(&columns, i), (size_t)panel.cols * sizeof(double));
    for (int64_t row = 0; row < wy->reflectors.rows; row += wy->block_size) {
        const pca_matrix v = get_reflector_block(wy, row), m = pca_get_submatrix(&wy->factors, row, 0, v.rows, v.rows);
        const pca_matrix z = pca_get_submatrix(&panel, 0, 0, v.cols, columns.cols);
        const pca_matrix vz = {buffers[0], v.rows, z.cols, z.stride}, mvz = {buffers[1], v.rows, z.cols, z.stride};
        pca_multiply_serial(&v, &z, 0, &vz);
        pca_multiply_serial(&m, &vz, 0, &mvz);
        pca_multiply_serial(&v, &mvz, PCA_TRANSPOSE | PCA_ADD, &z);
    }
    pca_copy_matrix(&panel, 1, &columns);
}

static pca_pass make_factor_pass(int64_t order, int64_t reflector_count, const compact_wy *wy)
{
    const int64_t block_size = select_block_size(order);
    const double cycles = (double)block_size * (PCA_WY_FACTOR_CYCLES + pca_count_fma_cycles((double)order) / 2);
    return (pca_pass){.rows = reflector_count,
                      .block_rows = block_size,
                      .cycles_per_row = cycles,
                      .process_block = factor_block,
                      .state = wy};
}

static pca_pass make_panel_pass(int64_t order, int64_t reflector_count, int64_t vector_count, const compact_wy *wy)
{
    const double fma_count = (double)reflector_count * (double)(2 * order - reflector_count + select_block_size(order));
    return (pca_pass){.rows = vector_count,
                      .block_rows = PCA_WY_PANEL_COLS,
                      .scratch_bytes = order * PCA_WY_PANEL_COLS * (int64_t)sizeof(double),
                      .cycles_per_row = pca_count_fma_cycles(PCA_WY_APPLY_SLOWDOWN * fma_count),
                      .flops_per_row = 2 * fma_count,
                      .process_block = back_transform_panel,
                      .state = wy};
}

bool pca_apply_reflectors(pca_context *context, const pca_matrix *reflectors, int64_t min_length,
                          const pca_matrix *vectors)
{
    const int64_t order = vectors->rows, count = reflectors->rows;
    compact_wy wy = {*reflectors, min_length, select_block_size(order), .vectors = vectors};
    const pca_pass factor_pass = make_factor_pass(order, count, &wy);
    const pca_pass panel_pass = make_panel_pass(order, count, vectors->cols, &wy);
    return pca_allocate_matrix(context, count, wy.block_size, &wy.factors) &&
           pca_run_pass(context, &factor_pass, nullptr) && pca_run_pass(context, &panel_pass, nullptr);
}

pca_cost pca_estimate_reflectors_cost(pca_context *context, int64_t order, int64_t vector_count)
{
    const pca_pass factor_pass = make_factor_pass(order, order, nullptr);
    const pca_pass panel_pass = make_panel_pass(order, order, vector_count, nullptr);
    return pca_add_live_elements(
        pca_sequence_costs(pca_estimate_pass_cost(context, &factor_pass), pca_estimate_pass_cost(context, &panel_pass)),
        pca_count_matrix_elements(order, select_block_size(order)));
}

bool pca_is_remainder_negligible(const pca_matrix *a, pca_remainder remainder, double noise)
{
    const double noise_norm = remainder.border_norm <= noise ? pca_get_noise_norm(noise, a->rows) : 0;
    const double tolerance = fmax(DEFLATION_TOLERANCE * remainder.max_diagonal, noise_norm);
    double squared_norm = 2 * remainder.border_norm * remainder.border_norm;
    for (int64_t i = remainder.order - 1; i >= 0 && squared_norm <= tolerance * tolerance; i--) {
        const double *row = pca_get_row(a, i);
        squared_norm += 2 * pca_dot(row, row, i) + row[i] * row[i];
    }
    return squared_norm <= tolerance * tolerance;
}
