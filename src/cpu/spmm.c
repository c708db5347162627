/* spmm.c: XV for a sparse view X, one block of rows at a time. */
#include "cpu/spmm.h"

#include "base/tuning.h"
#include "cpu/packed_operand.h"
#include "cpu/sparse_product.h"

/* Returns the row stride of an XV that is written by spmm_scatter_direct, which allows 1, 2 and 4. */
static int64_t get_scatter_stride(int64_t cols)
{
    return cols <= 2 ? cols : cols <= 4 ? 4 : pca_get_matrix_stride(cols);
}

static pca_spmm_variant select_variant(const pca_sparse_iterator *iterator, int64_t cols)
{
    const pca_input *x = &iterator->view->input;
    if (pca_is_row_major(iterator->view)) return iterator->is_direct ? PCA_SPMM_GATHER_DIRECT : PCA_SPMM_GATHER;
    if (x->format != PCA_CSC || x->weights || iterator->view->pattern.is_non_canonical ||
        !pca_is_path_enabled(PCA_PATH_SPMM_SCATTER_DIRECT))
        return PCA_SPMM_SCATTER;
    if (cols == 1 || x->rows * get_scatter_stride(cols) <= PCA_SPMM_MAX_UNBLOCKED_ELEMENTS)
        return PCA_SPMM_SCATTER_DIRECT;
    /* Each block searches every column. That must cost less than clearing and merging each thread's copy of XV. */
    const double saved_cycles = (double)x->stored + 2 * pca_count_matrix_elements(x->rows, cols);
    return saved_cycles > PCA_SPMM_SEARCH_CYCLES * (double)x->cols && pca_is_path_enabled(PCA_PATH_SPMM_BY_BLOCKS)
               ? PCA_SPMM_SCATTER_BY_BLOCKS
               : PCA_SPMM_SCATTER_DIRECT;
}

static pca_pass plan_gather(const pca_sparse_iterator *iterator, int64_t cols)
{
    const int64_t row_bytes = pca_get_matrix_stride(cols) * (int64_t)sizeof(double);
    pca_pass pass =
        pca_make_line_pass(iterator, 0, pca_estimate_entry_cycles(iterator->minor_size, row_bytes), 2 * (double)cols);
    if (iterator->is_direct)
        pass.cycles_per_row -= PCA_SPARSE_LINE_CYCLES * 2 / 3; /* it does not call pca_read_line() */
    pass.block_rows = 0;
    return pass;
}

/* A block is small enough to stay in cache, unless the searches would then be more than a fifth of the work. */
static pca_pass plan_block_scatter(const pca_sparse_iterator *iterator, int64_t cols)
{
    const int64_t n = iterator->minor_size, row_bytes = get_scatter_stride(cols) * (int64_t)sizeof(double);
    pca_pass pass = pca_make_line_pass(iterator, 0, 1 + pca_estimate_entry_cycles(1, row_bytes), 2 * (double)cols);
    const double max_block_count = fmax(pass.cycles_per_row / PCA_SPMM_SEARCH_CYCLES / 4, 1);
    const double lines_per_row = (double)iterator->major_size / (double)n;
    pass.rows = n;
    pass.block_rows = pca_clamp((int64_t)((double)n / max_block_count), 1 + PCA_SPMM_MIN_BLOCK_BYTES / row_bytes, n);
    pass.cycles_per_row =
        (pass.cycles_per_row + PCA_SPMM_SEARCH_CYCLES * ceil((double)n / (double)pass.block_rows)) * lines_per_row;
    pass.flops_per_row *= lines_per_row;
    return pass;
}

static pca_spmm plan_spmm(const pca_sparse_iterator *iterator, int64_t cols)
{
    pca_spmm spmm = {select_variant(iterator, cols), {.rows = pca_count_rows(iterator->view)}, *iterator, .cols = cols};
    if (pca_is_row_major(iterator->view)) spmm.pass = plan_gather(iterator, cols);
    if (spmm.variant == PCA_SPMM_SCATTER_BY_BLOCKS) spmm.pass = plan_block_scatter(iterator, cols);
    return spmm;
}

pca_spmm pca_plan_spmm(const pca_view *view, int64_t cols)
{
    const pca_sparse_iterator iterator = pca_make_iterator_shape(view);
    return plan_spmm(&iterator, cols);
}

pca_cost pca_estimate_spmm_cost(pca_context *context, const pca_spmm *spmm, pca_cost pass_cost)
{
    const pca_sparse_iterator *iterator = &spmm->iterator;
    pca_cost cost = pca_add_live_elements(pass_cost, pca_count_matrix_elements(iterator->minor_size + 1, spmm->cols));
    if (!pca_is_row_major(iterator->view)) /* PCA_SPMM_SCATTER bounds the cost of all three scatter variants */
        cost = pca_sequence_costs(
            pca_estimate_sparse_transposed_cost(context, iterator, spmm->cols, false, PCA_COMPUTE_F64), cost);
    return pca_add_live_elements(cost, pca_count_iterator_elements(iterator));
}

/* Adds the operand's last row, which holds the centering, to each row of `product`. Writes whole PCA_PAD elements. */
static void add_bias(const pca_spmm *spmm, const pca_matrix *product)
{
    const double *restrict bias = pca_get_row(&spmm->operand, spmm->operand.rows - 1);
    double *restrict data = product->data;
    const int64_t stride = product->stride, length = product->rows * stride, period = pca_max(stride, PCA_PAD);
    double repeated[PCA_PAD];
    for (int64_t j = 0; j < PCA_PAD; j++) repeated[j] = bias[j % stride];
    if (stride < PCA_PAD) bias = repeated;
    for (int64_t start = 0; start < length; start += period)
        for (int64_t j = 0; j < period; j++) data[start + j] += bias[j];
}

static void scatter_columns(const void *state, const pca_pass_block *block)
{
    const pca_spmm *spmm = state;
    pca_matrix partial = spmm->product;
    partial.data = block->accumulator;
    for (int64_t col = block->first_row; col < block->first_row + block->rows; col++)
        pca_scatter_column(&spmm->iterator, col, 0, pca_get_row(&spmm->operand, col), &partial, block->scratch);
}

/* Computes spmm->product for PCA_SPMM_SCATTER_DIRECT. With a stride below PCA_PAD, only its last row is padded. */
[[nodiscard]] static bool compute_whole_product(pca_context *context, pca_spmm *spmm)
{
    const int64_t n = spmm->iterator.minor_size, stride = get_scatter_stride(spmm->cols);
    double *data = pca_allocate(context, n * stride + PCA_PAD, sizeof *data);
    spmm->product = (pca_matrix){data, n, spmm->cols, stride};
    const double entry_cycles = (double)pca_ceil_div(stride, PCA_PAD);
    pca_pass pass = pca_make_line_pass(&spmm->iterator, n * stride, entry_cycles, 2 * (double)spmm->cols);
    pass.process_block = scatter_columns;
    pass.state = spmm;
    if (!data || !pca_run_pass(context, &pass, data)) return false;
    memset(data + n * stride, 0, PCA_PAD * sizeof *data);
    add_bias(spmm, &spmm->product);
    return true;
}

[[nodiscard]] static bool prepare_operand(pca_context *context, const pca_view *v, pca_spmm *spmm)
{
    const pca_sparse_iterator *iterator = &spmm->iterator;
    if (v->packed) {
        spmm->operand = pca_get_dense_operand(v->packed);
        return true;
    }
    const pca_matrix centers = {iterator->implicit_centers, iterator->major_size, 1, 1};
    return pca_allocate_uninitialized_matrix(context, pca_count_rows(v) + 1, spmm->cols, &spmm->operand) &&
           pca_fill_dense_operand(context, pca_is_row_major(iterator->view) ? &iterator->center_vector : &centers, v,
                                  &spmm->operand);
}

bool pca_open_spmm(pca_context *context, const pca_view *view, const pca_view *v, pca_spmm *spmm)
{
    static const pca_path paths[] = {[PCA_SPMM_GATHER] = PCA_PATH_SPMM_GATHER,
                                     [PCA_SPMM_GATHER_DIRECT] = PCA_PATH_SPMM_GATHER_DIRECT,
                                     [PCA_SPMM_SCATTER_BY_BLOCKS] = PCA_PATH_SPMM_BY_BLOCKS,
                                     [PCA_SPMM_SCATTER_DIRECT] = PCA_PATH_SPMM_SCATTER_DIRECT,
                                     [PCA_SPMM_SCATTER] = PCA_PATH_SPMM_SCATTER};
    pca_sparse_iterator iterator;
    if (!pca_open_iterator(context, view, &iterator)) return false;
    *spmm = plan_spmm(&iterator, pca_count_cols(v));
    pca_record_path(paths[spmm->variant]);
    if (spmm->variant == PCA_SPMM_SCATTER)
        return pca_multiply_sparse_transposed(context, &iterator, v, false, PCA_COMPUTE_F64, &spmm->product);
    return prepare_operand(context, v, spmm) &&
           (spmm->variant != PCA_SPMM_SCATTER_DIRECT || compute_whole_product(context, spmm));
}

void pca_get_spmm_rows(const pca_spmm *spmm, int64_t first_row, pca_matrix *product, void *scratch)
{
    const pca_sparse_iterator *iterator = &spmm->iterator;
    switch (spmm->variant) {
    case PCA_SPMM_GATHER:
        for (int64_t i = 0; i < product->rows; i++) {
            const pca_entries entries = pca_read_line(iterator, first_row + i, scratch);
            iterator->kernels->spmm_gather(&entries, spmm->operand.data, spmm->operand.stride, pca_get_row(product, i));
        }
        break;
    case PCA_SPMM_GATHER_DIRECT:
        const pca_panels operand = pca_make_matrix_panels(&spmm->operand), output = pca_make_matrix_panels(product);
        const double factor = pca_get_inverse_scale(iterator, 0);
        iterator->kernels->spmm_gather_direct(&iterator->view->input, first_row, factor, &operand, &output);
        break;
    case PCA_SPMM_SCATTER_BY_BLOCKS:
        product->stride = get_scatter_stride(spmm->cols);
        memset(product->data, 0, (size_t)pca_pad_size(product->rows * product->stride) * sizeof(double));
        for (int64_t col = 0; col < iterator->major_size; col++)
            pca_scatter_column(iterator, col, first_row, pca_get_row(&spmm->operand, col), product, scratch);
        add_bias(spmm, product);
        break;
    case PCA_SPMM_SCATTER_DIRECT:
    case PCA_SPMM_SCATTER: *product = pca_get_submatrix(&spmm->product, first_row, 0, product->rows, spmm->cols);
    }
}
