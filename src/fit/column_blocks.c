/* column_blocks.c: standardizes each column block as a problem of its own, and merges the blocks' results.
 *
 * A block's standard form differs from that of the whole matrix only in its global scale, which is a power of two. */
#include "fit/column_blocks.h"

#include "engine/blockwise.h"

typedef struct column_pass {
    const pca_standard_form *form;
    pca_operation operation;
    pca_arithmetic arithmetic;
} column_pass;

typedef struct scaled_result {
    pca_matrix matrix;
    double global_scale; /* 0 if `matrix` is zero */
} scaled_result;

static pca_column_values slice_column_values(pca_column_values all, int64_t first_col, int64_t col_count)
{
    return all.values ? (pca_column_values){all.values + first_col, col_count} : all;
}

static bool compute_block_result(pca_context *context, const void *state, const pca_view *block, int64_t first_col,
                                 void *term)
{
    const column_pass *pass = state;
    pca_problem problem = *pass->form->problem;
    problem.data = pca_transpose_view(*block);
    problem.d = block->input.cols;
    problem.is_column_block = true;
    pca_options options = *problem.options;
    options.centers = slice_column_values(options.centers, first_col, problem.d);
    options.scales = slice_column_values(options.scales, first_col, problem.d);
    problem.options = &options;
    pca_standard_form form;
    if (!pca_allocate_standard_form(context, &problem, &form) ||
        !pca_standardize_rows(context, &form, pass->arithmetic.type))
        return false;
    const pca_moments slice = pca_slice_moments(&pass->form->moments, first_col, problem.d);
    pca_copy_moments(&form.moments, &slice);
    scaled_result *result = term;
    result->global_scale = form.total_variance > 0 ? form.global_scale : 0;
    form.x.is_transposed = true;
    return pass->operation == PCA_COMPUTE_R_FACTOR
               ? context->engine->compute_r_factor(context, &form.x, &result->matrix)
               : context->engine->compute_scatter(context, &form.x, pass->arithmetic, &result->matrix);
}

static void raise_global_scale(pca_operation operation, scaled_result *result, double global_scale)
{
    if (result->global_scale >= global_scale) return;
    const double ratio = result->global_scale / global_scale;
    pca_copy_matrix(&result->matrix, operation == PCA_COMPUTE_R_FACTOR ? ratio : ratio * ratio, &result->matrix);
    result->global_scale = global_scale;
}

static bool merge_block_results(pca_context *context, const void *state, void *destination, void *source)
{
    const pca_operation operation = ((const column_pass *)state)->operation;
    scaled_result *total = destination, *term = source;
    raise_global_scale(operation, total, term->global_scale);
    raise_global_scale(operation, term, total->global_scale);
    return pca_merge_results(context, operation, &total->matrix, &term->matrix);
}

bool pca_reduce_column_blocks(pca_context *context, pca_standard_form *form, pca_operation operation,
                              pca_arithmetic arithmetic, const pca_matrix *result)
{
    PCA_ARENA_SCOPE(context);
    const pca_view x = pca_get_tall_view(form->problem);
    scaled_result total = {.matrix = *result}, group, block;
    const pca_block_reduction reduction = {{&total, &group, &block},
                                           pca_count_matrix_elements(result->rows, result->cols),
                                           compute_block_result,
                                           merge_block_results,
                                           &(column_pass){form, operation, arithmetic}};
    form->moment_bits = 0;
    if (!pca_allocate_result_matrix(context, result->cols, &group.matrix) ||
        !pca_allocate_result_matrix(context, result->cols, &block.matrix) ||
        !pca_reduce_blocks(context, &x, &reduction))
        return false;
    /* The largest of the blocks' scales is that of the whole matrix. */
    return pca_complete_standard_form(context, form, pca_get_moment_bits(form->problem, arithmetic.type));
}
