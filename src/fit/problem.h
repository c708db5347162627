/* problem.h: the input and options of a fit. They do not change while it runs. */
#pragma once

#include "fit/tolerance.h"
#include "source/block_reader.h"

typedef enum pca_input_kind : uint8_t {
    PCA_INPUT_ROWS,
    PCA_INPUT_R_FACTOR, /* a stream's triangular factor, which can be read in place of the rows */
    PCA_INPUT_SCATTER   /* a stream's scatter matrix, or a covariance matrix */
} pca_input_kind;

typedef struct pca_problem {
    const pca_options *options;
    pca_tolerance tolerance;
    pca_input_kind input_kind;
    pca_view data; /* weighted but not standardized; for a summary, only its d x d shape */
    int64_t sample_count, d;
    double weight_sum;
    int64_t order;        /* of the eigenproblem: d or, for wide data, the row count */
    bool has_f32_bounds;  /* `data` holds rows of f32, f16 or bf16 */
    bool has_f32_input;   /* as for pca_compute_column_rms(); unlike `has_f32_bounds`, a summary can have it */
    bool is_column_block; /* of a wider matrix, whose other columns may have a far larger variance */
} pca_problem;

/* Both check the sizes against `options`, and allocate nothing. Only the counts and weight of `sizes` are read. */
[[nodiscard]] bool pca_init_problem(pca_context *context, const pca_options *options, const pca_view *data,
                                    pca_problem *problem);
[[nodiscard]] bool pca_init_summary_problem(pca_context *context, const pca_options *options, pca_input_kind input_kind,
                                            const pca_moments *sizes, pca_problem *problem);

/* Requires weight_sum - ddof to be clearly positive. */
[[nodiscard]] bool pca_check_degrees_of_freedom(pca_context *context, int64_t sample_count, double weight_sum,
                                                double ddof);

static inline int64_t pca_get_max_components(const pca_problem *problem)
{
    return pca_min(problem->sample_count, problem->d);
}

/* A square matrix counts as wide if it is read in column blocks, which are then rows of the tall view. */
static inline bool pca_is_wide(const pca_problem *problem)
{
    const pca_view *data = &problem->data;
    return problem->order < problem->d ||
           (data->reader && data->reader->reads_columns && data->input.rows == problem->d);
}

/* The data, transposed if it is wide. */
static inline pca_view pca_get_tall_view(const pca_problem *problem)
{
    return pca_is_wide(problem) ? pca_transpose_view(problem->data) : problem->data;
}

/* Whether each pass over the data is I/O. */
static inline bool pca_is_external(const pca_problem *problem)
{
    return problem->data.reader && problem->data.reader->is_external;
}
