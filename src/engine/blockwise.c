/* blockwise.c: each operation on X, from the same operation on its blocks.
 *
 * Most results are sums over row blocks. If the reader's blocks are columns, X = [X1 X2 ...], then a row block takes a
 * whole pass. So a product with a narrow V goes through the scores instead: XV = sum Xi Vi, and X'Y = [X1'Y; X2'Y;
 * ...].
 */
#include "engine/blockwise.h"

#include "base/parallel_reduce.h"
#include "base/tuning.h"
#include "cpu/tsqr.h"

typedef struct blockwise_engine {
    pca_engine table;
    const pca_engine *inner;
} blockwise_engine;

static const pca_engine *get_inner_engine(const pca_context *context)
{
    return ((const blockwise_engine *)context->engine)->inner;
}

/* ---- Moments ---- */

static bool compute_row_block_moments(pca_context *context, const void *compute_type, const pca_view *block, int64_t,
                                      void *term)
{
    pca_moments *moments = term;
    pca_view rows = *block;
    moments->sample_count = 0;
    return pca_detach_weights(context, &rows) &&
           (rows.sample_count == 0 || get_inner_engine(context)->compute_moments(
                                          context, &rows, *(const pca_compute_type *)compute_type, moments));
}

static bool merge_row_block_moments(pca_context *, const void *, void *destination, void *source)
{
    pca_moments *moments = destination;
    const pca_moments *other = source;
    if (other->sample_count == 0) return true;
    if (moments->sample_count == 0) {
        pca_copy_moments(other, moments);
        moments->weight_sum = 0;
    } else {
        pca_merge_moments(moments, other, nullptr);
    }
    moments->sample_count += other->sample_count;
    moments->weight_sum += other->weight_sum;
    return true;
}

[[nodiscard]] static bool merge_moments_by_rows(pca_context *context, const pca_view *x, pca_compute_type compute_type,
                                                pca_moments *moments)
{
    PCA_ARENA_SCOPE(context);
    const int64_t length = PCA_MOMENT_ARRAYS * moments->d;
    double *memory = pca_allocate(context, 2 * length, sizeof *memory);
    if (!memory) return false;
    pca_moments group = pca_make_moments(memory, moments->d), block = pca_make_moments(memory + length, moments->d);
    const pca_block_reduction reduction = {
        {moments, &group, &block}, (double)length, compute_row_block_moments, merge_row_block_moments, &compute_type};
    return pca_reduce_blocks(context, x, &reduction) && pca_check_moments(context, x, moments);
}

typedef struct moments_request {
    pca_compute_type compute_type;
    const pca_moments *moments;
} moments_request;

static bool compute_column_block_moments(pca_context *context, const void *state, const pca_view *block,
                                         int64_t first_col)
{
    const moments_request *request = state;
    const pca_view columns = pca_transpose_view(*block);
    pca_moments slice = pca_slice_moments(request->moments, first_col, columns.input.cols);
    return get_inner_engine(context)->compute_moments(context, &columns, request->compute_type, &slice);
}

static bool compute_moments(pca_context *context, const pca_view *x, pca_compute_type compute_type,
                            pca_moments *moments)
{
    if (!x->reader) return get_inner_engine(context)->compute_moments(context, x, compute_type, moments);
    const pca_view oriented = pca_orient_to_blocks(x);
    if (pca_reads_rows(x) ? !merge_moments_by_rows(context, x, compute_type, moments)
                          : !pca_for_each_block(context, &oriented, (double)x->input.rows, compute_column_block_moments,
                                                &(moments_request){compute_type, moments}))
        return false;
    moments->sample_count = x->sample_count;
    moments->weight_sum = x->weight_sum;
    return true;
}

/* ---- Products ---- */

typedef enum product_kind : uint8_t {
    SCATTER,
    R_FACTOR,
    COVARIANCE_PRODUCT,
    PROJECTED_COVARIANCE,
    PROJECTED_TRACE,
    RESIDUAL_NORM,
    PARTIAL_SCORES /* Xi Vi, where the block is the transpose of Xi */
} product_kind;

typedef struct product {
    product_kind kind;
    pca_arithmetic arithmetic;
    const pca_matrix *v;
} product;

static pca_output make_matrix_output(const pca_matrix *m)
{
    return pca_output_strided(m->data, PCA_F64, m->rows, m->cols, m->stride, 1);
}

/* `x` is in memory. A scalar result is a 1 x 1 matrix. */
[[nodiscard]] static bool run_product(pca_context *context, const product *p, const pca_view *x, int64_t first_row,
                                      const pca_matrix *result)
{
    const pca_engine *engine = get_inner_engine(context);
    switch (p->kind) {
    case SCATTER: return engine->compute_scatter(context, x, p->arithmetic, result);
    case R_FACTOR: return engine->compute_r_factor(context, x, result);
    case COVARIANCE_PRODUCT: return engine->apply_covariance(context, x, p->arithmetic.type, p->v, result);
    case PROJECTED_COVARIANCE: return engine->compute_projected_covariance(context, x, p->v, result);
    case PROJECTED_TRACE: return engine->compute_projected_trace(context, x, p->v, result->data);
    case RESIDUAL_NORM: return engine->compute_residual_norm(context, x, p->v, result->data);
    case PARTIAL_SCORES:
        const pca_view columns = pca_transpose_view(*x);
        const pca_matrix v = pca_get_submatrix(p->v, first_row, 0, pca_count_rows(x), p->v->cols);
        const pca_output scores = make_matrix_output(result);
        return engine->project_rows(context, &columns, &v, &scores);
    }
    unreachable();
}

static bool is_finite_array(const double *values, int64_t count, int64_t stride)
{
    int64_t finite_count = 0;
    for (int64_t i = 0; i < count; i++) finite_count += fabs(values[i * stride]) <= DBL_MAX;
    return finite_count == count;
}

/* A transform has not read the elements before, and a source may deliver other elements than in an earlier pass. */
static bool report_nonfinite_product(pca_context *context, const pca_view *block)
{
    return pca_check_finite(context, block) &&
           PCA_FAIL(context, PCA_ERR_NOT_FINITE, "%s is finite, but a product with it overflows a double", block->name);
}

static bool compute_term(pca_context *context, const void *state, const pca_view *block, int64_t first_row, void *term)
{
    const product *p = state;
    const pca_matrix *m = term;
    if (!run_product(context, p, block, first_row, m)) return false;
    /* A non-finite element reaches a whole row of a product with V, and the diagonal of X'X. */
    bool is_finite = is_finite_array(m->data, m->rows, m->stride + (p->kind == SCATTER));
    for (int64_t i = 0; p->kind == R_FACTOR && i < m->rows; i++)
        is_finite &= is_finite_array(pca_get_row(m, i), m->cols, 1);
    return is_finite || report_nonfinite_product(context, block);
}

typedef struct matrix_sum {
    const pca_matrix *destination, *source;
    bool is_lower_triangle;
} matrix_sum;

static void add_rows(const void *state, const pca_pass_block *block)
{
    const matrix_sum *sum = state;
    for (int64_t i = block->first_row; i < block->first_row + block->rows; i++) {
        double *restrict sums = pca_get_row(sum->destination, i);
        const double *restrict terms = pca_get_row(sum->source, i);
        const int64_t count = sum->is_lower_triangle ? i + 1 : sum->source->cols;
        for (int64_t j = 0; j < count; j++) sums[j] += terms[j];
    }
}

bool pca_merge_results(pca_context *context, pca_operation operation, const pca_matrix *destination,
                       const pca_matrix *source)
{
    if (operation == PCA_COMPUTE_R_FACTOR) {
        PCA_ARENA_SCOPE(context);
        const pca_view rows = pca_make_matrix_view(source);
        void *scratch = pca_allocate(context, pca_count_tsqr_scratch_bytes(source->cols), 1);
        if (scratch) pca_update_r_factor(destination, &rows, scratch);
        return scratch != nullptr;
    }
    const matrix_sum sum = {destination, source, operation == PCA_COMPUTE_SCATTER};
    const pca_pass pass = {.rows = source->rows,
                           .block_rows = PCA_SYMMETRIZE_ROWS,
                           .cycles_per_row =
                               PCA_BLOCK_MERGE_CYCLES * (double)source->cols / (1 + sum.is_lower_triangle),
                           .process_block = add_rows,
                           .state = &sum};
    return pca_run_pass(context, &pass, nullptr);
}

static bool merge_terms(pca_context *context, const void *state, void *destination, void *source)
{
    const product_kind kind = ((const product *)state)->kind;
    const pca_operation operation = kind == SCATTER    ? PCA_COMPUTE_SCATTER
                                    : kind == R_FACTOR ? PCA_COMPUTE_R_FACTOR
                                                       : PCA_APPLY_COVARIANCE;
    return pca_merge_results(context, operation, destination, source);
}

[[nodiscard]] static bool reduce_product(pca_context *context, const pca_view *x, product p, const pca_matrix *result)
{
    if (!x->reader) return run_product(context, &p, x, 0, result);
    PCA_ARENA_SCOPE(context);
    pca_matrix terms[PCA_REDUCTION_TERMS] = {*result};
    for (int i = 1; i < PCA_REDUCTION_TERMS; i++) {
        if (!pca_allocate_uninitialized_matrix(context, pca_count_result_rows(result->rows), result->cols, &terms[i]))
            return false;
        terms[i].rows = result->rows;
    }
    /* Each block also packs V. */
    const double element_count = pca_count_matrix_elements(p.kind == PARTIAL_SCORES ? result->rows : pca_count_cols(x),
                                                           (p.v ? p.v : result)->cols);
    return pca_reduce_blocks(
        context, x,
        &(pca_block_reduction){{terms, terms + 1, terms + 2}, element_count, compute_term, merge_terms, &p});
}

typedef struct projection {
    const pca_matrix *v;
    const pca_output *scores;
} projection;

static bool project_row_block(pca_context *context, const void *state, const pca_view *block, int64_t first_row)
{
    const projection *p = state;
    const pca_output rows = pca_slice_output(p->scores, first_row, 0, pca_count_rows(block), p->scores->cols);
    return get_inner_engine(context)->project_rows(context, block, p->v, &rows) &&
           (is_finite_array(rows.values, rows.rows, rows.row_stride) || report_nonfinite_product(context, block));
}

bool pca_sum_column_block_scores(pca_context *context, const pca_view *x, const pca_matrix *v, pca_matrix *scores)
{
    const pca_view transposed = pca_transpose_view(*x);
    return pca_allocate_matrix(context, pca_count_rows(x), v->cols, scores) &&
           reduce_product(context, &transposed, (product){PARTIAL_SCORES, .v = v}, scores);
}

static bool project_rows(pca_context *context, const pca_view *x, const pca_matrix *v, const pca_output *scores)
{
    if (!x->reader) return get_inner_engine(context)->project_rows(context, x, v, scores);
    if (pca_reads_rows(x))
        return pca_for_each_block(context, x, pca_count_matrix_elements(v->rows, v->cols), project_row_block,
                                  &(projection){v, scores});
    PCA_ARENA_SCOPE(context);
    pca_matrix sum;
    if (!pca_sum_column_block_scores(context, x, v, &sum)) return false;
    pca_get_kernels(PCA_COMPUTE_F64)->unpack(sum.data, sum.stride, &(pca_output_affine){}, scores);
    return true;
}

/* Whether to compute a product with `vector_count` columns from XV. That must be much smaller than X, or small. */
static bool uses_scores(const pca_view *x, int64_t vector_count)
{
    const double bytes = pca_count_matrix_elements(pca_count_rows(x), vector_count) * sizeof(double);
    return x->reader && !pca_reads_rows(x) && pca_is_path_enabled(PCA_PATH_SCORES_BY_COLUMNS) &&
           (4 * vector_count <= pca_count_cols(x) || bytes <= PCA_MIN_TRANSPOSITION_BYTES);
}

static bool compute_scatter(pca_context *context, const pca_view *x, pca_arithmetic arithmetic,
                            const pca_matrix *scatter)
{
    return reduce_product(context, x, (product){SCATTER, .arithmetic = arithmetic}, scatter);
}

static bool compute_r_factor(pca_context *context, const pca_view *x, const pca_matrix *r)
{
    return reduce_product(context, x, (product){.kind = R_FACTOR}, r);
}

static bool apply_covariance(pca_context *context, const pca_view *x, pca_compute_type compute_type,
                             const pca_matrix *v, const pca_matrix *result)
{
    if (!uses_scores(x, v->cols))
        return reduce_product(context, x, (product){COVARIANCE_PRODUCT, {.type = compute_type}, v}, result);
    pca_record_path(PCA_PATH_SCORES_BY_COLUMNS);
    PCA_ARENA_SCOPE(context);
    const pca_view transposed = pca_transpose_view(*x);
    const pca_output output = make_matrix_output(result);
    pca_matrix scores;
    if (!pca_sum_column_block_scores(context, x, v, &scores) || !project_rows(context, &transposed, &scores, &output))
        return false;
    pca_copy_matrix(result, 1 / x->scaled_weight_sum, result);
    return true;
}

static bool compute_projected_covariance(pca_context *context, const pca_view *x, const pca_matrix *v,
                                         const pca_matrix *projected)
{
    if (!uses_scores(x, v->cols)) return reduce_product(context, x, (product){PROJECTED_COVARIANCE, .v = v}, projected);
    PCA_ARENA_SCOPE(context);
    pca_matrix scores;
    if (!pca_sum_column_block_scores(context, x, v, &scores) ||
        !pca_multiply(context, &scores, &scores, PCA_TRANSPOSE, projected))
        return false;
    pca_symmetrize(projected, 1 / x->scaled_weight_sum);
    return true;
}

static bool compute_projected_trace(pca_context *context, const pca_view *x, const pca_matrix *v, double *trace)
{
    if (!uses_scores(x, v->cols))
        return reduce_product(context, x, (product){PROJECTED_TRACE, .v = v}, &(pca_matrix){trace, 1, 1, 1});
    PCA_ARENA_SCOPE(context);
    pca_matrix projected;
    if (!pca_allocate_matrix(context, v->cols, v->cols, &projected) ||
        !compute_projected_covariance(context, x, v, &projected))
        return false;
    *trace = 0;
    for (int64_t i = 0; i < v->cols; i++) *trace += pca_get_row(&projected, i)[i];
    return true;
}

static bool compute_residual_norm(pca_context *context, const pca_view *x, const pca_matrix *v, double *norm)
{
    return reduce_product(context, x, (product){RESIDUAL_NORM, .v = v}, &(pca_matrix){norm, 1, 1, 1});
}

/* ---- Costs ---- */

/* One pass over the row blocks of `x`, which runs `operation` on each block or, with `transposes`, on its transpose. */
static pca_cost estimate_pass_cost(pca_context *context, const pca_view *x, bool transposes, pca_operation operation,
                                   pca_compute_type compute_type, int64_t vector_count)
{
    const int64_t order = pca_count_cols(x);
    const bool has_vectors = operation == PCA_APPLY_COVARIANCE || operation == PCA_PROJECT_ROWS;
    const double element_count = operation == PCA_COMPUTE_MOMENTS
                                     ? (transposes ? 1 : PCA_MOMENT_ARRAYS) * (double)order
                                     : pca_count_matrix_elements(order, has_vectors ? vector_count : order);
    const pca_block_plan plan = pca_plan_blocks(context, x, element_count);
    const pca_view shape = transposes ? pca_transpose_view(plan.shape) : plan.shape;
    const pca_cost cost =
        get_inner_engine(context)->estimate_cost(context, &shape, operation, compute_type, vector_count);
    const bool has_disjoint_results = operation == (transposes ? PCA_COMPUTE_MOMENTS : PCA_PROJECT_ROWS);
    return has_disjoint_results ? pca_estimate_blocks_cost(&plan, cost)
                                : pca_estimate_reduction_cost(&plan, cost, element_count);
}

static pca_cost estimate_cost(pca_context *context, const pca_view *x, pca_operation operation,
                              pca_compute_type compute_type, int64_t vector_count)
{
    if (!x->reader) return get_inner_engine(context)->estimate_cost(context, x, operation, compute_type, vector_count);
    const bool sums_scores = operation == PCA_PROJECT_ROWS
                                 ? !pca_reads_rows(x)
                                 : operation == PCA_APPLY_COVARIANCE && uses_scores(x, vector_count);
    const pca_view oriented = pca_orient_to_blocks(x);
    if (operation == PCA_COMPUTE_MOMENTS)
        return estimate_pass_cost(context, &oriented, !pca_reads_rows(x), operation, compute_type, 0);
    if (!sums_scores) return estimate_pass_cost(context, x, false, operation, compute_type, vector_count);
    pca_cost cost = estimate_pass_cost(context, &oriented, true, PCA_PROJECT_ROWS, PCA_COMPUTE_F64, vector_count);
    if (operation == PCA_APPLY_COVARIANCE)
        cost = pca_sequence_costs(
            cost, estimate_pass_cost(context, &oriented, false, PCA_PROJECT_ROWS, PCA_COMPUTE_F64, vector_count));
    return pca_add_live_elements(cost, pca_count_matrix_elements(pca_count_rows(x), vector_count));
}

bool pca_use_blockwise_engine(pca_context *context)
{
    if (context->engine->estimate_cost == estimate_cost) return true;
    blockwise_engine *engine = pca_allocate(context, 1, sizeof *engine);
    if (!engine) return false;
    *engine = (blockwise_engine){*context->engine, context->engine};
    engine->table.estimate_cost = estimate_cost;
    engine->table.compute_moments = compute_moments;
    engine->table.compute_scatter = compute_scatter;
    engine->table.compute_r_factor = compute_r_factor;
    engine->table.apply_covariance = apply_covariance;
    engine->table.compute_projected_covariance = compute_projected_covariance;
    engine->table.compute_projected_trace = compute_projected_trace;
    engine->table.compute_residual_norm = compute_residual_norm;
    engine->table.project_rows = project_rows;
    context->engine = &engine->table;
    return true;
}
