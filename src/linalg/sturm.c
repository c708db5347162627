/* sturm.c: the methods of LAPACK's dstebz and dstein, with one eigenvalue per SIMD lane and on all threads.
 *
 * Each eigenvector is computed independently. The inner product of two is at most the sum of their residual norms over
 * the gap between their eigenvalues, so only those for which that bound is too large are reorthogonalized. */
#include "linalg/sturm.h"

#include "base/parallel_reduce.h"
#include "linalg/orthonormal.h"
#include "linalg/panels.h"

constexpr int MAX_ITERATIONS = 3;
constexpr double RESIDUAL_TOLERANCE = 32 * DBL_EPSILON;
constexpr double ORTHOGONALITY_TOLERANCE = 128 * DBL_EPSILON;
constexpr double CLUSTER_WIDTH = 24 * DBL_EPSILON; /* eigenvalues this close need not be resolved */
constexpr double SHIFT_OFFSET = 4 * DBL_EPSILON;

typedef struct bisection {
    const pca_tridiagonal_view *t;
    int64_t first;
    double *values;
} bisection;

static void bisect_block(const void *state, const pca_pass_block *block)
{
    const bisection *problem = state;
    const int64_t first = problem->first + block->first_row;
    pca_get_kernels(PCA_COMPUTE_F64)->bisect(problem->t, first, block->rows, problem->values + first);
}

static pca_pass make_bisection_pass(int64_t order, int64_t count, const bisection *state)
{
    const double cycles = PCA_BISECTION_CYCLES * ((double)order + 4) / (double)pca_get_kernels(PCA_COMPUTE_F64)->lanes;
    return (pca_pass){.rows = count,
                      .block_rows = PCA_BISECTION_BLOCK_SIZE,
                      .cycles_per_row = cycles,
                      .process_block = bisect_block,
                      .state = state};
}

bool pca_bisect_eigenvalues(pca_context *context, const pca_tridiagonal_view *t, int64_t first, int64_t end,
                            double *values)
{
    const bisection problem = {t, first, values};
    const pca_pass pass = make_bisection_pass(t->order, end - first, &problem);
    if (!pca_run_pass(context, &pass, nullptr)) return false;
    /* Rounding errors can leave a cluster slightly out of order. */
    for (int64_t i = 1; i < end; i++) values[i] = values[i] < values[i - 1] ? values[i] : values[i - 1];
    return true;
}

typedef struct inverse_iteration {
    const pca_tridiagonal_view *t;
    const pca_matrix *vectors;
    const double *values;
    double *shifts;
    double *rayleigh_corrections, *residual_norms; /* Rayleigh quotient - value; |Tv - (Rayleigh quotient) v| */
} inverse_iteration;

/* A cluster shares one shift, above it by its width + SHIFT_OFFSET, which amplifies its eigenvectors about equally. */
static void select_shifts(const inverse_iteration *solver)
{
    const int64_t padded_count = pca_pad_size(solver->vectors->cols);
    for (int64_t first = 0, end; first < padded_count; first = end) {
        const double max_value = solver->values[first];
        for (end = first + 1; end < solver->t->order && max_value - solver->values[end] <= CLUSTER_WIDTH;) end++;
        for (int64_t i = first; i < pca_min(end, padded_count); i++)
            solver->shifts[i] = max_value + SHIFT_OFFSET + (max_value - solver->values[end - 1]);
    }
}

/* Here and below, `columns` are those of solver->vectors from index `first` on. */
static void compute_residual_norms(const inverse_iteration *solver, int64_t first, const pca_matrix *columns)
{
    const pca_panels panels = pca_make_matrix_panels(columns);
    double *corrections = solver->rayleigh_corrections + first, *norms = solver->residual_norms + first;
    pca_get_kernels(PCA_COMPUTE_F64)->compute_residuals(solver->t, solver->values + first, &panels, corrections, norms);
}

static void apply_iteration(const inverse_iteration *solver, int64_t first, const pca_matrix *columns, void *workspace)
{
    const pca_panels panels = pca_make_matrix_panels(columns);
    pca_get_kernels(PCA_COMPUTE_F64)->apply_inverse_iteration(solver->t, solver->shifts + first, &panels, workspace);
    compute_residual_norms(solver, first, columns);
}

static void iterate_from_random_start(const void *state, const pca_pass_block *block)
{
    const inverse_iteration *solver = state;
    const pca_matrix columns = pca_get_columns(solver->vectors, block->first_row, block->rows);
    pca_fill_random(&columns, &(uint64_t){(uint64_t)block->first_row});
    apply_iteration(solver, block->first_row, &columns, block->scratch);
}

static pca_pass make_iteration_pass(int64_t order, int64_t vector_count, const inverse_iteration *solver)
{
    const double lanes = (double)pca_get_kernels(PCA_COMPUTE_F64)->lanes;
    return (pca_pass){.rows = vector_count,
                      .block_rows = PCA_PAD,
                      .scratch_bytes = order * PCA_ITERATION_BYTES,
                      .cycles_per_row =
                          (double)order * (PCA_RANDOM_ELEMENT_CYCLES + PCA_INVERSE_ITERATION_CYCLES / lanes),
                      .process_block = iterate_from_random_start,
                      .state = solver};
}

/* The largest bound on |Tv - value v| over the vectors in [first, end), or NaN if one of them is not finite. */
static double find_max_residual(const inverse_iteration *solver, int64_t first, int64_t end)
{
    double max_residual = 0;
    for (int64_t i = first; i < end && !isnan(max_residual); i++) {
        const double residual = fabs(solver->rayleigh_corrections[i]) + solver->residual_norms[i];
        if (!(residual <= max_residual)) max_residual = residual;
    }
    return max_residual;
}

/* The first vector whose inner product with a later one in [first, end) may exceed `tolerance`; `end` if none. */
static int64_t find_first_coupled(const inverse_iteration *solver, int64_t first, int64_t end, double tolerance)
{
    const double *values = solver->values, *corrections = solver->rayleigh_corrections, *norms = solver->residual_norms;
    int64_t coupled = end;
    for (int64_t i = first; i < end; i++) {
        const double quotient = values[i] + corrections[i], residual_norm = norms[i] + DBL_EPSILON * fabs(quotient);
        for (int64_t j = pca_min(i, coupled) - 1; j >= 0; j--)
            if (residual_norm + norms[j] > tolerance * (values[j] + corrections[j] - quotient)) coupled = j;
    }
    return coupled;
}

/* Reorthogonalizes the block of vectors that starts at `first` against those coupled to it. Within a cluster that
 * amplifies the residuals, which another inverse iteration reduces. */
[[nodiscard]] static bool refine_block(pca_context *context, const inverse_iteration *solver, int64_t first,
                                       void *workspace, bool *is_solved)
{
    const int64_t end = pca_min(first + PCA_STURM_BLOCK_COLS, solver->vectors->cols);
    const pca_matrix columns = pca_get_columns(solver->vectors, first, end - first);
    *is_solved = false;
    for (int iteration = 0; iteration < MAX_ITERATIONS && !*is_solved; iteration++) {
        if (iteration > 0) apply_iteration(solver, first, &columns, workspace);
        if (!isfinite(find_max_residual(solver, first, end))) return true;
        const int64_t coupled = find_first_coupled(solver, first, end, ORTHOGONALITY_TOLERANCE);
        const int64_t basis_first = pca_min(coupled, first);
        if (coupled < end) {
            pca_basis basis = {.vectors = pca_get_columns(solver->vectors, basis_first, first - basis_first)};
            if (!pca_orthonormalize_block(context, &basis, &columns, false)) return false;
            compute_residual_norms(solver, first, &columns);
        }
        *is_solved =
            find_max_residual(solver, first, end) <= RESIDUAL_TOLERANCE &&
            (coupled == end || find_first_coupled(solver, first, end, 4 * ORTHOGONALITY_TOLERANCE) >= basis_first);
    }
    return true;
}

bool pca_compute_tridiagonal_eigenvectors(pca_context *context, const pca_tridiagonal_view *t, const double *values,
                                          const pca_matrix *vectors, bool *is_solved)
{
    PCA_ARENA_SCOPE(context);
    const int64_t padded_count = pca_pad_size(vectors->cols);
    double *arrays = pca_allocate(context, 3 * padded_count, sizeof *arrays);
    if (!arrays) return false;
    const inverse_iteration solver = {t, vectors, values, arrays, arrays + padded_count, arrays + 2 * padded_count};
    select_shifts(&solver);
    const pca_pass pass = make_iteration_pass(t->order, vectors->cols, &solver);
    void *workspace = pca_run_pass(context, &pass, nullptr) ? pca_allocate(context, pass.scratch_bytes, 1) : nullptr;
    if (!workspace) return false;
    *is_solved = true;
    for (int64_t first = 0; first < vectors->cols && *is_solved; first += PCA_STURM_BLOCK_COLS)
        if (!refine_block(context, &solver, first, workspace, is_solved)) return false;
    return true;
}

pca_cost pca_estimate_sturm_cost(pca_context *context, int64_t order, int64_t vector_count)
{
    const int64_t value_count = pca_min(pca_pad_size(vector_count + PCA_PAD), order);
    const pca_pass value_pass = make_bisection_pass(order, value_count, nullptr);
    const pca_pass vector_pass = make_iteration_pass(order, vector_count, nullptr);
    const int64_t width = pca_min(vector_count, PCA_STURM_BLOCK_COLS);
    const double k = (double)vector_count;
    pca_cost cost = {.cycles = (double)order * k * (PCA_STURM_REFINE_CYCLES + k / PCA_STURM_PAIRS_PER_CYCLE),
                     .bytes = (double)vector_pass.scratch_bytes};
    cost = pca_add_live_elements(cost, pca_count_matrix_elements(vector_count + width, width));
    cost = pca_sequence_costs(pca_estimate_pass_cost(context, &vector_pass), cost);
    cost = pca_sequence_costs(pca_estimate_pass_cost(context, &value_pass), cost);
    return pca_add_live_elements(cost, 3 * (double)pca_pad_size(vector_count));
}
