/* cblas.c: the engine that runs dense products on dsyrk and dgemm, and factorizations on LAPACK.
 *
 * Each pass packs a block of X's rows as f64 and gives it to the BLAS, on the calling thread: the BLAS supplies the
 * parallelism. Block results are added in a tree, as in the native engine, so the same error bounds hold. */
#include "engine/cblas.h"

#include "base/parallel_reduce.h"
#include "base/tuning.h"
#include "cpu/column_moments.h"
#include "engine/engine.h"
#include "linalg/blas.h"

/* One block of a pass. */
typedef struct block {
    int64_t first_row;
    pca_matrix rows, scores; /* X and XV; both may be overwritten */
    pca_matrix accumulator;
    double *workspace; /* for dtplqt */
} block;

typedef struct block_pass block_pass;
struct block_pass {
    const pca_view *x;
    pca_matrix v; /* empty if no scores are needed */
    bool transposes_v;
    void (*process)(const block_pass *, const block *);
    pca_matrix result; /* the sum of the blocks' accumulators or, for an R factor, their merge */
    bool is_r_factor;
    double flops_per_element; /* of `process`, for each element of X */

    /* For write_scores(). */
    const pca_output_affine *affine;
    const pca_output *output;
    bool *is_finite;
};

bool pca_is_cblas_input(const pca_view *x)
{
    return !pca_is_sparse(x) && pca_is_blas_size(pca_count_cols(x));
}

static int64_t count_score_columns(const block_pass *pass)
{
    return pass->transposes_v ? pass->v.rows : pass->v.cols;
}

static int64_t count_block_rows(const block_pass *pass)
{
    const int64_t row_bytes = (pca_count_cols(pass->x) + count_score_columns(pass)) * (int64_t)sizeof(double);
    return pca_clamp(PCA_CBLAS_BLOCK_BYTES / row_bytes, PCA_PAD,
                     pca_min(PCA_CBLAS_BLOCK_ROWS, pca_count_rows(pass->x)));
}

static block make_block(const block_pass *pass, int64_t row_count, double *accumulator, void *scratch)
{
    const int64_t cols = pca_count_cols(pass->x), k = count_score_columns(pass), capacity = count_block_rows(pass);
    const pca_matrix rows = {scratch, row_count, cols, pca_get_matrix_stride(cols)};
    const pca_matrix scores = {pca_get_row(&rows, capacity), row_count, k, pca_pad_size(k)};
    return (block){.rows = rows,
                   .scores = scores,
                   .accumulator = {accumulator, pass->result.rows, pass->result.cols, pass->result.stride},
                   .workspace = pca_get_row(&scores, capacity)};
}

static void process_block(const void *state, const pca_pass_block *range)
{
    const block_pass *pass = state;
    block b = make_block(pass, range->rows, range->accumulator, range->scratch);
    b.first_row = range->first_row;
    const pca_panels panels = pca_make_matrix_panels(&b.rows);
    pca_pack_view(pass->x, pca_get_kernels(PCA_COMPUTE_F64), range->first_row, 0, &panels);
    pca_call_dgemm(1, &b.rows, false, &pass->v, pass->transposes_v, 0, &b.scores);
    pass->process(pass, &b);
}

static void merge_r_factors(const void *state, double *accumulator, const double *other, void *scratch)
{
    const block_pass *pass = state;
    const int64_t order = pass->result.rows, stride = pass->result.stride, capacity = count_block_rows(pass);
    for (int64_t row = 0; row < order; row += capacity) {
        const block b = make_block(pass, pca_min(capacity, order - row), accumulator, scratch);
        memcpy(b.rows.data, other + row * stride, (size_t)(b.rows.rows * stride) * sizeof *other);
        pca_call_dtplqt(&b.accumulator, &b.rows, b.workspace);
    }
}

static pca_pass plan_pass(const block_pass *pass)
{
    const int64_t cols = pca_count_cols(pass->x), k = count_score_columns(pass), block_rows = count_block_rows(pass);
    const int64_t scratch_elements = block_rows * (pca_get_matrix_stride(cols) + pca_pad_size(k)) +
                                     (pass->is_r_factor ? pca_count_dtplqt_elements(cols) : 0);
    const double flops = (double)cols * (2 * (double)k + pass->flops_per_element);
    const double cycles = (double)cols * pca_estimate_pack_cycles(pass->x) + flops / PCA_CBLAS_FLOPS_PER_CYCLE;
    return (pca_pass){.rows = pca_count_rows(pass->x),
                      .block_rows = block_rows,
                      .accumulator_length = pass->result.rows * pass->result.stride,
                      .scratch_bytes = scratch_elements * (int64_t)sizeof(double),
                      .zero_scratch = true,
                      .is_serial = true,
                      .cycles_per_row = cycles,
                      .flops_per_row = flops,
                      .merge_cycles = pass->is_r_factor ? cycles * (double)cols : 0,
                      .process_block = process_block,
                      .merge = pass->is_r_factor ? merge_r_factors : nullptr,
                      .state = pass};
}

/* Runs `pass`, and multiplies its result by `factor`. */
[[nodiscard]] static bool run_pass(pca_context *context, block_pass pass, double factor)
{
    pca_record_path(PCA_PATH_CBLAS);
    const pca_pass plan = plan_pass(&pass);
    if (!pca_run_pass(context, &plan, pass.result.data)) return false;
    if (factor != 1) pca_copy_matrix(&pass.result, factor, &pass.result);
    return true;
}

static void add_scatter(const block_pass *, const block *b)
{
    pca_call_dsyrk(&b->rows, &b->accumulator);
}

static block_pass make_scatter_pass(const pca_view *x, const pca_matrix *scatter)
{
    return (block_pass){x, .process = add_scatter, .result = *scatter, .flops_per_element = (double)scatter->cols};
}

static bool compute_scatter(pca_context *context, const pca_view *x, pca_arithmetic arithmetic,
                            const pca_matrix *scatter)
{
    if (!pca_is_cblas_input(x)) return pca_native_engine.compute_scatter(context, x, arithmetic, scatter);
    return run_pass(context, make_scatter_pass(x, scatter), 1);
}

static void update_r_factor(const block_pass *, const block *b)
{
    pca_call_dtplqt(&b->accumulator, &b->rows, b->workspace);
}

static block_pass make_r_factor_pass(const pca_view *x, const pca_matrix *r)
{
    return (block_pass){x, .process = update_r_factor, .result = *r, .is_r_factor = true,
                        .flops_per_element = 2 * (double)r->cols};
}

static bool compute_r_factor(pca_context *context, const pca_view *x, const pca_matrix *r)
{
    if (!pca_is_cblas_input(x)) return pca_native_engine.compute_r_factor(context, x, r);
    /* A later merge on the native kernels reads the padding rows. */
    memset(pca_get_row(r, r->rows), 0, (size_t)((pca_pad_size(r->rows) - r->rows) * r->stride) * sizeof(double));
    return run_pass(context, make_r_factor_pass(x, r), 1 / sqrt(x->scaled_weight_sum));
}

static void add_transposed_product(const block_pass *, const block *b)
{
    pca_call_dgemm(1, &b->rows, true, &b->scores, false, 1, &b->accumulator);
}

static block_pass make_covariance_pass(const pca_view *x, const pca_matrix *v, const pca_matrix *product)
{
    return (block_pass){x, *v, .process = add_transposed_product, .result = *product,
                        .flops_per_element = 2 * (double)v->cols};
}

static bool apply_covariance(pca_context *context, const pca_view *x, pca_compute_type compute_type,
                             const pca_matrix *v, const pca_matrix *product)
{
    if (!pca_is_cblas_input(x)) return pca_native_engine.apply_covariance(context, x, compute_type, v, product);
    /* `product` may be some columns of a wider matrix, and a pass overwrites whole rows. */
    PCA_ARENA_SCOPE(context);
    pca_matrix sum;
    if (!pca_allocate_uninitialized_matrix(context, product->rows, product->cols, &sum) ||
        !run_pass(context, make_covariance_pass(x, v, &sum), 1))
        return false;
    pca_copy_matrix(&sum, 1 / x->scaled_weight_sum, product);
    return true;
}

static void add_score_scatter(const block_pass *, const block *b)
{
    pca_call_dsyrk(&b->scores, &b->accumulator);
}

static bool compute_projected_covariance(pca_context *context, const pca_view *x, const pca_matrix *v,
                                         const pca_matrix *projected)
{
    if (!pca_is_cblas_input(x)) return pca_native_engine.compute_projected_covariance(context, x, v, projected);
    if (!run_pass(context, (block_pass){x, *v, .process = add_score_scatter, .result = *projected}, 1)) return false;
    pca_symmetrize(projected, 1 / x->scaled_weight_sum);
    return true;
}

static double sum_squares(const pca_matrix *m)
{
    double sum = 0;
    for (int64_t i = 0; i < m->rows; i++) sum += pca_dot(pca_get_row(m, i), pca_get_row(m, i), m->cols);
    return sum;
}

static void add_score_squares(const block_pass *, const block *b)
{
    *b->accumulator.data += sum_squares(&b->scores);
}

static bool compute_projected_trace(pca_context *context, const pca_view *x, const pca_matrix *v, double *trace)
{
    if (!pca_is_cblas_input(x)) return pca_native_engine.compute_projected_trace(context, x, v, trace);
    return run_pass(context, (block_pass){x, *v, .process = add_score_squares, .result = {trace, 1, 1, 1}},
                    1 / x->scaled_weight_sum);
}

static void add_residual_squares(const block_pass *pass, const block *b)
{
    pca_call_dgemm(-1, &b->scores, false, &pass->v, true, 1, &b->rows);
    *b->accumulator.data += sum_squares(&b->rows);
}

static bool compute_residual_norm(pca_context *context, const pca_view *x, const pca_matrix *v, double *norm)
{
    if (!pca_is_cblas_input(x)) return pca_native_engine.compute_residual_norm(context, x, v, norm);
    return run_pass(context, (block_pass){x, *v, .process = add_residual_squares, .result = {norm, 1, 1, 1}},
                    1 / x->scaled_weight_sum);
}

static void write_scores(const block_pass *pass, const block *b)
{
    const pca_output rows = pca_slice_output(pass->output, b->first_row, 0, b->scores.rows, b->scores.cols);
    *pass->is_finite &= pca_get_kernels(PCA_COMPUTE_F64)->unpack(b->scores.data, b->scores.stride, pass->affine, &rows);
}

bool pca_project_by_dgemm(pca_context *context, const pca_view *x, const pca_matrix *v, bool transposes_v,
                          const pca_output_affine *affine, const pca_output *output, bool *is_finite)
{
    *is_finite = true;
    return run_pass(
        context,
        (block_pass){x, *v, transposes_v, write_scores, .affine = affine, .output = output, .is_finite = is_finite}, 1);
}

static bool project_rows(pca_context *context, const pca_view *x, const pca_matrix *v, const pca_output *scores)
{
    if (!pca_is_cblas_input(x)) return pca_native_engine.project_rows(context, x, v, scores);
    return pca_project_by_dgemm(context, x, v, false, &(pca_output_affine){}, scores, &(bool){});
}

static pca_cost estimate_cost(pca_context *context, const pca_view *x, pca_operation operation,
                              pca_compute_type compute_type, int64_t vector_count)
{
    const int64_t order = pca_count_cols(x);
    if (!pca_is_cblas_input(x) || operation == PCA_COMPUTE_MOMENTS)
        return pca_native_engine.estimate_cost(context, x, operation, compute_type, vector_count);
    const pca_matrix square = {nullptr, order, order, pca_get_matrix_stride(order)};
    const pca_matrix v = {nullptr, order, vector_count, pca_get_matrix_stride(vector_count)};
    const block_pass pass = operation == PCA_COMPUTE_SCATTER    ? make_scatter_pass(x, &square)
                            : operation == PCA_COMPUTE_R_FACTOR ? make_r_factor_pass(x, &square)
                            : operation == PCA_APPLY_COVARIANCE ? make_covariance_pass(x, &v, &v)
                                                                : (block_pass){x, .v = v};
    const pca_pass plan = plan_pass(&pass);
    return pca_add_live_elements(pca_estimate_pass_cost(context, &plan),
                                 operation == PCA_APPLY_COVARIANCE ? (double)plan.accumulator_length : 0);
}

static int64_t select_block_width(const pca_view *, pca_compute_type, int64_t)
{
    return PCA_CBLAS_KRYLOV_WIDTH;
}

const pca_engine pca_cblas_engine = {
    .min_compute_type = PCA_COMPUTE_F64,
    .estimate_cost = estimate_cost,
    .select_block_width = select_block_width,
    .compute_moments = pca_compute_moments,
    .estimate_standardization = pca_estimate_standardization,
    .sample_rows = pca_sample_rows,
    .compute_scatter = compute_scatter,
    .compute_r_factor = compute_r_factor,
    .apply_covariance = apply_covariance,
    .compute_projected_covariance = compute_projected_covariance,
    .compute_projected_trace = compute_projected_trace,
    .compute_residual_norm = compute_residual_norm,
    .project_rows = project_rows,
    .solve_eigen = pca_solve_by_dsyevd,
    .estimate_eigen_cost = pca_estimate_dsyevd_cost,
    .factor_cholesky = pca_factor_by_dpotrf,
};
