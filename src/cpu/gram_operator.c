/* gram_operator.c: products with the covariance matrix of a view X. Each block of X is used twice while in cache. */
#include "cpu/gram_operator.h"

#include "cpu/gemm_driver.h"
#include "cpu/gemm_output.h"
#include "cpu/sparse_product.h"
#include "source/source.h"

/* A column-major sparse X cannot fuse the two products: its columns scatter into XV, and then gather from it. */
typedef enum gram_variant : uint8_t { GRAM_DENSE, GRAM_SPARSE_FUSED, GRAM_SPARSE_TWO_PASS } gram_variant;

typedef struct gram_plan {
    gram_variant variant;
    pca_epilogue epilogue; /* for GRAM_DENSE */
} gram_plan;

typedef struct dense_gram {
    const pca_standardization *standardization;
    const pca_matrix *product;
    pca_matrix total; /* P'(XV) for the packed blocks P, then one row for the column sums of XV */
} dense_gram;

static int64_t count_packed_score_bytes(const pca_view *x, const pca_kernels *kernels, int64_t cols)
{
    return pca_count_panel_bytes(kernels, pca_min(pca_count_rows(x), PCA_MAX_GEMM_BLOCK_ROWS), cols);
}

static pca_panels pack_scores(const pca_gemm_block *block)
{
    const pca_view scores = pca_make_matrix_view(&block->scores);
    const pca_panels panels = pca_make_panels(block->scratch, block->kernels, block->scores.rows, block->scores.cols);
    pca_pack_view(&scores, block->kernels, 0, 0, &panels);
    return panels;
}

static void add_transposed_product(const void *state, pca_gemm_block *block)
{
    const int64_t stride = ((const dense_gram *)state)->total.stride;
    const pca_panels scores = pack_scores(block);
    double *restrict sums = block->accumulator + block->inner_size * stride;
    if (block->centering == PCA_CENTER_AFTER_PRODUCT)
        for (int64_t i = 0; i < scores.rows; i++)
            for (int64_t j = 0; j < scores.cols; j++) sums[j] += pca_get_row(&block->scores, i)[j];
    const bool is_transposed = block->is_packed_transposed;
    for (int64_t col = 0; col < block->inner_size; col += is_transposed ? block->packed.rows : block->packed.cols) {
        pca_pack_block(block, col);
        block->kernels->multiply(&block->packed, &scores, PCA_ADD | (is_transposed ? 0 : PCA_TRANSPOSE),
                                 block->accumulator + col * stride, stride, &block->prefetch);
    }
}

/* If the packed blocks were not standardized, row j of the product is (total_j - center_j * sums) * inverse_scale_j. */
static void finalize_product(const void *state, pca_centering centering)
{
    const dense_gram *gram = state;
    const bool is_deferred = centering == PCA_CENTER_AFTER_PRODUCT;
    const double *sums = pca_get_row(&gram->total, gram->product->rows);
    for (int64_t j = 0; j < gram->product->rows; j++) {
        const double center = is_deferred ? gram->standardization->center_hi[j] : 0,
                     inverse_scale = is_deferred ? gram->standardization->inverse_scale[j] : 1;
        for (int64_t i = 0; i < gram->product->cols; i++)
            pca_get_row(gram->product, j)[i] = (pca_get_row(&gram->total, j)[i] - center * sums[i]) * inverse_scale;
    }
}

static gram_plan plan_gram_operator(const pca_view *x, pca_compute_type compute_type, int64_t cols)
{
    if (pca_is_sparse(x)) return (gram_plan){.variant = pca_is_row_major(x) ? GRAM_SPARSE_FUSED : GRAM_SPARSE_TWO_PASS};
    const pca_kernels *kernels = pca_get_kernels(compute_type);
    const int64_t order = pca_count_cols(x);
    const double scaled_fma_count =
        PCA_GRAM_FMA_FACTOR * (double)pca_pad_size(order) * (double)pca_round_up(cols, kernels->lanes);
    return (gram_plan){GRAM_DENSE,
                       {.process_block = add_transposed_product,
                        .finalize = finalize_product,
                        .accumulator_length = (order + 1) * pca_get_matrix_stride(cols),
                        .scratch_bytes = count_packed_score_bytes(x, kernels, cols),
                        .cycles = PCA_GRAM_PACK_CYCLES * (double)cols + scaled_fma_count / kernels->fma_per_cycle,
                        .flops = 2 * (double)order * (double)cols,
                        .needs_whole_rows = true,
                        .reads_data = true}};
}

[[nodiscard]] static bool apply_sparse(pca_context *context, const pca_view *x, pca_compute_type compute_type,
                                       bool is_fused, const pca_view *v, const pca_matrix *product)
{
    pca_sparse_iterator iterator;
    pca_matrix result;
    if (!pca_open_iterator(context, x, &iterator) ||
        !pca_multiply_sparse_transposed(context, &iterator, v, is_fused, compute_type, &result))
        return false;
    if (is_fused) {
        pca_copy_matrix(&result, 1 / x->scaled_weight_sum, product);
        return true;
    }
    pca_copy_matrix(&result, 1 / x->scaled_weight_sum, &result);
    const pca_view transposed = pca_transpose_view(*x), scores = pca_make_matrix_view(&result);
    const pca_output output =
        pca_output_strided(product->data, PCA_F64, product->rows, product->cols, product->stride, 1);
    return pca_project_to_output(context, &transposed, &scores, PCA_COMPUTE_F64, &(pca_output_affine){}, &output,
                                 &(bool){});
}

bool pca_apply_gram_operator(pca_context *context, const pca_view *x, pca_compute_type compute_type,
                             const pca_matrix *v, const pca_matrix *product)
{
    PCA_ARENA_SCOPE(context);
    gram_plan plan = plan_gram_operator(x, compute_type, product->cols);
    const pca_view operand = pca_make_matrix_view(v);
    if (plan.variant != GRAM_DENSE)
        return apply_sparse(context, x, compute_type, plan.variant == GRAM_SPARSE_FUSED, &operand, product);
    dense_gram gram = {&x->standardization, .product = product};
    plan.epilogue.state = &gram;
    if (!pca_allocate_uninitialized_matrix(context, product->rows + 1, product->cols, &gram.total) ||
        !pca_run_gemm(context, x, &operand, compute_type, &plan.epilogue, gram.total.data))
        return false;
    pca_copy_matrix(product, 1 / x->scaled_weight_sum, product);
    return true;
}

pca_cost pca_estimate_gram_operator_cost(pca_context *context, const pca_view *x, pca_compute_type compute_type,
                                         int64_t cols)
{
    const gram_plan plan = plan_gram_operator(x, compute_type, cols);
    if (plan.variant == GRAM_DENSE)
        return pca_add_live_elements(pca_estimate_gemm_cost(context, x, cols, compute_type, &plan.epilogue),
                                     (double)plan.epilogue.accumulator_length);
    const pca_sparse_iterator iterator = pca_make_iterator_shape(x);
    pca_cost cost =
        pca_estimate_sparse_transposed_cost(context, &iterator, cols, plan.variant == GRAM_SPARSE_FUSED, compute_type);
    if (plan.variant == GRAM_SPARSE_TWO_PASS) {
        const pca_view transposed = pca_transpose_view(*x);
        const pca_cost gather = pca_estimate_output_cost(context, &transposed, cols, PCA_COMPUTE_F64);
        const double score_count = pca_count_matrix_elements(iterator.minor_size, cols);
        cost = pca_sequence_costs(cost, pca_add_live_elements(gather, score_count));
    }
    return pca_add_live_elements(cost, pca_count_iterator_elements(&iterator));
}

static void add_score_squares(const void *, pca_gemm_block *block)
{
    const pca_matrix *scores = &block->scores;
    const bool is_contiguous = scores->stride == scores->cols;
    for (int64_t i = 0; i < (is_contiguous ? 1 : scores->rows); i++)
        *block->accumulator += block->kernels->dot(pca_get_row(scores, i), pca_get_row(scores, i),
                                                   (is_contiguous ? scores->rows : 1) * scores->cols);
}

bool pca_compute_projected_trace(pca_context *context, const pca_view *x, const pca_matrix *v, double *trace)
{
    const pca_view operand = pca_make_matrix_view(v);
    const pca_epilogue epilogue = {.process_block = add_score_squares,
                                   .accumulator_length = 1,
                                   .cycles = PCA_TRACE_CYCLES * (double)v->cols,
                                   .needs_whole_rows = true};
    if (!pca_run_gemm(context, x, &operand, PCA_COMPUTE_F64, &epilogue, trace)) return false;
    *trace /= x->scaled_weight_sum;
    return true;
}

static void add_score_products(const void *state, pca_gemm_block *block)
{
    const pca_matrix *covariance = state;
    const pca_panels scores = pack_scores(block);
    block->kernels->multiply(&scores, &scores, PCA_TRANSPOSE | PCA_ADD | PCA_LOWER, block->accumulator,
                             covariance->stride, nullptr);
}

/* `state` is two matrices: V and the result. */
[[nodiscard]] static bool add_projected_covariance(pca_context *context, const void *state, const pca_view *x,
                                                   int64_t first_row)
{
    const pca_matrix *v = state, *covariance = v + 1;
    const pca_kernels *kernels = pca_get_kernels(PCA_COMPUTE_F64);
    const pca_epilogue epilogue = {.process_block = add_score_products,
                                   .state = covariance,
                                   .accumulator_length = covariance->rows * covariance->stride,
                                   .scratch_bytes = count_packed_score_bytes(x, kernels, v->cols),
                                   .cycles = (double)pca_pad_size(v->cols) *
                                             (1 + (double)v->cols / 2 / kernels->fma_per_cycle),
                                   .needs_whole_rows = true};
    const pca_view operand = pca_make_matrix_view(v);
    double *total =
        first_row == 0 ? covariance->data : pca_allocate(context, epilogue.accumulator_length, sizeof *total);
    if (!total || !pca_run_gemm(context, x, &operand, PCA_COMPUTE_F64, &epilogue, total)) return false;
    if (first_row > 0) kernels->axpy(1, total, covariance->data, epilogue.accumulator_length);
    return true;
}

bool pca_compute_projected_covariance(pca_context *context, const pca_view *x, const pca_matrix *v,
                                      const pca_matrix *covariance)
{
    if (!pca_for_each_row_block(context, x, add_projected_covariance, (pca_matrix[]){*v, *covariance})) return false;
    pca_symmetrize(covariance, 1 / x->scaled_weight_sum);
    return true;
}
