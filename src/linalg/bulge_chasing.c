/* bulge_chasing.c: Lang's reduction of a band matrix (1993).
 *
 * With b = PCA_BANDWIDTH, the sweep for row i starts with a reflector on columns [i - b, i) that leaves one element
 * there. That fills the b x b block to the left of those columns' diagonal block. Each further step removes the last
 * row of such a bulge, which makes another b rows higher. Zeros before index 0 give every reflector the length b.
 *
 * Reflectors are stored by step, then by sweep. Those of one step can be applied together, each one row below the last.
 */
#include "linalg/bulge_chasing.h"

#include "base/parallel_reduce.h"
#include "linalg/panels.h"
#include "linalg/reflectors.h"

constexpr int64_t WIDTH = PCA_BANDWIDTH;

/* With this stride, element (i, j) has its own address for j from i - 2b + 1 to i + PCA_PAD. */
constexpr int64_t BAND_STRIDE = 2 * WIDTH + PCA_PAD;

/* A step may run once the previous sweep has run the step that is STEP_LAG later. A tile is TILE_STEPS steps of each
 * sweep in a group, skewed by that lag. */
constexpr int64_t STEP_LAG = 2;
constexpr int64_t TILE_SWEEPS = 4;
constexpr int64_t TILE_STEPS = STEP_LAG * TILE_SWEEPS;

/* The sweeps that have a step `step`: those for rows step * b + 2 and after. */
static int64_t count_sweeps(int64_t order, int64_t step)
{
    return order - step * WIDTH - 2;
}

/* The reflectors of the steps before `step`. */
static int64_t count_reflectors(int64_t order, int64_t step)
{
    return step * (count_sweeps(order, 0) + count_sweeps(order, step - 1)) / 2;
}

int64_t pca_count_chase_elements(int64_t order)
{
    return WIDTH * count_reflectors(order, pca_ceil_div(pca_max(order - 2, 0), WIDTH));
}

static int64_t count_band_elements(int64_t order)
{
    return (order + 2 * WIDTH) * (BAND_STRIDE + 1);
}

/* block = (I - vv') block (I - vv'), on its lower triangle. */
static void reflect_diagonal_block(const pca_kernels *kernels, const double *v, double *block)
{
    static const double zeros[WIDTH] = {};
    double w[WIDTH] = {}, unused_product[WIDTH] = {};
    kernels->syr2_symv(&(pca_syr2_symv_operands){zeros, zeros, v, .product = w}, block, BAND_STRIDE, 0, WIDTH);
    kernels->axpy(-kernels->dot(v, w, WIDTH) / 2, v, w, WIDTH);
    kernels->syr2_symv(&(pca_syr2_symv_operands){v, w, zeros, .product = unused_product}, block, BAND_STRIDE, 0, WIDTH);
}

static void run_step(const pca_matrix *band, int64_t sweep_row, int64_t step, double *reflectors)
{
    const pca_kernels *kernels = pca_get_kernels(PCA_COMPUTE_F64);
    const int64_t end = sweep_row - step * WIDTH, first = end - WIDTH, row = step == 0 ? end : end + WIDTH - 1;
    double *x = pca_get_row(band, row) + first,
           *v = reflectors + (count_reflectors(band->rows, step) + end - 2) * WIDTH;
    memcpy(v, x, WIDTH * sizeof *x);
    memset(x, 0, WIDTH * sizeof *x);
    x[WIDTH - 1] = pca_make_reflector(v, WIDTH);
    kernels->reflect_rows(v, row - end, pca_get_row(band, end) + first, BAND_STRIDE);
    reflect_diagonal_block(kernels, v, pca_get_row(band, first) + first);
    kernels->reflect(v, 1, pca_get_row(band, first) + first - WIDTH, BAND_STRIDE);
}

typedef struct wavefront {
    pca_matrix band;
    double *reflectors;
    int64_t round;
} wavefront;

/* The tasks of a round are two tiles apart, so they share no row. A task's sweeps share theirs in cache. */
static void run_tile(void *state, int64_t task, int64_t)
{
    const wavefront *wave = state;
    const int64_t group = wave->round / 2 - task, first_step = (wave->round - 2 * group) * TILE_STEPS;
    for (int64_t leading_step = first_step; leading_step < first_step + TILE_STEPS; leading_step++)
        for (int64_t i = 0; i < TILE_SWEEPS; i++) {
            const int64_t row = wave->band.rows - 1 - group * TILE_SWEEPS - i, step = leading_step - STEP_LAG * i;
            if (step >= 0 && row - step * WIDTH >= 2) run_step(&wave->band, row, step, wave->reflectors);
        }
}

static double estimate_serial_cycles(int64_t order)
{
    return PCA_CHASE_CYCLES * (double)order * (double)order * WIDTH / 2;
}

[[nodiscard]] static bool run_sweeps(pca_context *context, wavefront wave)
{
    const int64_t order = wave.band.rows, worker_count = pca_count_workers(context, estimate_serial_cycles(order));
    for (int64_t first_group = 0; first_group * TILE_SWEEPS < order; wave.round++) {
        const int64_t task_count = wave.round / 2 - first_group + 1, row = order - first_group * TILE_SWEEPS;
        const int64_t round_workers = pca_min(worker_count, task_count);
        pca_run_tasks(&context->pool, round_workers, task_count, run_tile, &wave);
        const double cycles = PCA_CHASE_CYCLES * (double)(row * WIDTH * TILE_SWEEPS) / 2;
        if (!pca_add_progress(context, 0, cycles / (double)round_workers)) return false;
        /* A group is finished one tile after its leading sweep. */
        while (first_group <= wave.round / 2 &&
               (wave.round - 2 * first_group) * TILE_STEPS * WIDTH >= order - first_group * TILE_SWEEPS)
            first_group++;
    }
    return true;
}

bool pca_chase_bulges(pca_context *context, const pca_matrix *a, const double *edge, double *diagonal,
                      double *off_diagonal, double *reflectors)
{
    PCA_ARENA_SCOPE(context);
    const int64_t order = a->rows;
    double *memory = pca_allocate_zeros(context, count_band_elements(order));
    if (!memory) return false;
    const pca_matrix band = {memory + count_band_elements(0), order, order, BAND_STRIDE};
    for (int64_t i = 0; i < order; i++)
        for (int64_t j = pca_max(i - WIDTH, 0); j <= i; j++)
            pca_get_row(&band, i)[j] = j == i - WIDTH ? edge[i] : pca_get_row(a, i)[j];
    if (!run_sweeps(context, (wavefront){band, .reflectors = reflectors})) return false;
    for (int64_t i = 0; i < order; i++) {
        diagonal[i] = pca_get_row(&band, i)[i];
        if (i > 0) off_diagonal[i - 1] = pca_get_row(&band, i)[i - 1];
    }
    return true;
}

pca_cost pca_estimate_chase_cost(pca_context *context, int64_t order)
{
    const double cycles = estimate_serial_cycles(order);
    const double mean_task_count = 1 + (double)order / (4 * WIDTH * TILE_STEPS);
    const pca_cost cost = {.cycles = cycles / fmin((double)pca_count_workers(context, cycles), mean_task_count),
                           .flops = 6 * (double)order * (double)order * WIDTH};
    return pca_add_live_elements(cost, (double)count_band_elements(order));
}

typedef struct chase_product {
    const double *reflectors;
    const pca_matrix *vectors;
} chase_product;

static void reflect_panel(const void *state, const pca_pass_block *block)
{
    const chase_product *product = state;
    const pca_matrix columns = pca_get_columns(product->vectors, block->first_row, block->rows);
    const pca_matrix padded = {block->scratch, WIDTH + columns.rows, WIDTH, WIDTH};
    const pca_matrix panel = pca_get_submatrix(&padded, WIDTH, 0, columns.rows, columns.cols);
    memset(padded.data, 0, (size_t)(padded.rows * WIDTH) * sizeof(double));
    pca_copy_matrix(&columns, 1, &panel);
    const double *v = product->reflectors;
    for (int64_t step = 0, count; (count = count_sweeps(columns.rows, step)) > 0; step++, v += count * WIDTH)
        pca_get_kernels(PCA_COMPUTE_F64)->reflect(v, count, pca_get_row(&padded, 2), WIDTH);
    pca_copy_matrix(&panel, 1, &columns);
}

static pca_pass make_panel_pass(int64_t order, int64_t vector_count, const chase_product *product)
{
    const double fma_count = (double)order * (double)order;
    return (pca_pass){.rows = vector_count,
                      .block_rows = WIDTH,
                      .scratch_bytes = (WIDTH + order) * WIDTH * (int64_t)sizeof(double),
                      .cycles_per_row = pca_count_fma_cycles(PCA_CHASE_APPLY_SLOWDOWN * fma_count),
                      .flops_per_row = 2 * fma_count,
                      .process_block = reflect_panel,
                      .state = product};
}

bool pca_apply_chase_reflectors(pca_context *context, const double *reflectors, const pca_matrix *vectors)
{
    const pca_pass pass = make_panel_pass(vectors->rows, vectors->cols, &(chase_product){reflectors, vectors});
    return pca_run_pass(context, &pass, nullptr);
}

pca_cost pca_estimate_chase_reflectors_cost(pca_context *context, int64_t order, int64_t vector_count)
{
    const pca_pass pass = make_panel_pass(order, pca_round_up(vector_count, WIDTH), nullptr);
    return pca_estimate_pass_cost(context, &pass);
}
