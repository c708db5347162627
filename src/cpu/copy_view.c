/* copy_view.c: parallel passes that pack a whole view, or a sample of its rows. */
#include "base/parallel_reduce.h"
#include "base/tuning.h"
#include "cpu/pack_view.h"
#include "source/source.h"

typedef struct copy_state {
    const pca_view *view;
    const pca_kernels *kernels;
    pca_panels panels;
} copy_state;

static void pack_rows(const void *state, const pca_pass_block *block)
{
    const copy_state *copy = state;
    const pca_panels rows =
        pca_slice_panels(&copy->panels, copy->kernels, block->first_row, 0, block->rows, copy->panels.cols);
    pca_pack_view(copy->view, copy->kernels, block->first_row, 0, &rows);
}

static bool pack_row_block(pca_context *context, const void *state, const pca_view *row_block, int64_t first_row)
{
    copy_state copy = *(const copy_state *)state;
    copy.view = row_block;
    copy.panels =
        pca_slice_panels(&copy.panels, copy.kernels, first_row, 0, pca_count_rows(row_block), copy.panels.cols);
    const pca_pass pass = {.rows = copy.panels.rows,
                           .block_rows = PCA_MAX_INNER_SIZE,
                           .cycles_per_row = (double)copy.panels.cols * pca_estimate_pack_cycles(row_block),
                           .process_block = pack_rows,
                           .state = &copy};
    return pca_run_pass(context, &pass, nullptr);
}

bool pca_pack_whole_view(pca_context *context, const pca_view *view, const pca_kernels *kernels,
                         const pca_panels *panels)
{
    return pca_for_each_row_block(context, view, pack_row_block, &(copy_state){view, kernels, *panels});
}

bool pca_copy_to_panels(pca_context *context, const pca_view *view, const pca_kernels *kernels, pca_panels *panels)
{
    const int64_t rows = pca_count_rows(view), cols = pca_count_cols(view);
    void *memory = pca_allocate(context, pca_count_panel_bytes(kernels, rows, cols), 1);
    *panels = pca_make_panels(memory, kernels, rows, cols);
    return memory && pca_pack_whole_view(context, view, kernels, panels);
}

bool pca_copy_to_matrix(pca_context *context, const pca_view *view, pca_matrix *matrix)
{
    if (!pca_allocate_matrix(context, pca_count_rows(view), pca_count_cols(view), matrix)) return false;
    const pca_panels panels = pca_make_matrix_panels(matrix);
    return pca_pack_whole_view(context, view, pca_get_kernels(PCA_COMPUTE_F64), &panels);
}

static void pack_sampled_row(const void *state, const pca_pass_block *block)
{
    const copy_state *copy = state;
    const pca_panels row = pca_slice_panels(&copy->panels, copy->kernels, block->first_row, 0, 1, copy->panels.cols);
    pca_pack_view(copy->view, copy->kernels, pca_count_rows(copy->view) * block->first_row / copy->panels.rows, 0,
                  &row);
}

bool pca_sample_rows(pca_context *context, const pca_view *view, const pca_matrix *sample)
{
    const copy_state copy = {view, pca_get_kernels(PCA_COMPUTE_F64), pca_make_matrix_panels(sample)};
    const pca_pass pass = {.rows = sample->rows,
                           .block_rows = 1,
                           .cycles_per_row = PCA_PACK_SAMPLE_CYCLES * (double)sample->cols,
                           .process_block = pack_sampled_row,
                           .state = &copy};
    return pca_run_pass(context, &pass, nullptr);
}
