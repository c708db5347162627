/* band_reduction.c: reduces PCA_BANDWIDTH rows at a time, from the last up (Bischof, Lang and Sun, 2000).
 *
 * An RQ factorization of those rows gives P = I + V'MV. With Y = AV'M and Z = Y + V'(M'VY) / 2, the leading submatrix
 * becomes P'AP = A + ZV + V'Z'. It is kept as its lower triangle and whole diagonal blocks. */
#include "linalg/band_reduction.h"

#include "base/parallel_reduce.h"
#include "linalg/panels.h"
#include "linalg/reflectors.h"

constexpr int64_t WIDTH = PCA_BANDWIDTH;

typedef struct block_update {
    pca_matrix a;
    pca_matrix vm, z;       /* V'M; and Y, then Z */
    pca_matrix left, right; /* [Z V']; and [V; Z'], as a stack of blocks of WIDTH columns */
} block_update;

/* WIDTH x WIDTH elements, or as many as `a` has. */
static pca_matrix get_block(const pca_matrix *a, int64_t first_row, int64_t first_col)
{
    return pca_get_submatrix(a, first_row, first_col, pca_min(WIDTH, a->rows - first_row),
                             pca_min(WIDTH, a->cols - first_col));
}

/* c += ab or a'b, while the block `next` is prefetched: hardware does not follow so many short rows. */
static void add_product(const pca_matrix *a, const pca_matrix *b, int flags, const pca_matrix *c, pca_matrix next)
{
    const pca_panels a_panels = pca_make_matrix_panels(a), b_panels = pca_make_matrix_panels(b);
    const pca_prefetch_range prefetch = {(const char *)next.data, pca_max(next.rows, 0),
                                         next.cols * (int64_t)sizeof(double), next.stride * (int64_t)sizeof(double)};
    pca_get_kernels(PCA_COMPUTE_F64)->multiply(&a_panels, &b_panels, flags | PCA_ADD, c->data, c->stride, &prefetch);
}

static void multiply_symmetric_rows(const void *state, const pca_pass_block *block)
{
    const block_update *u = state;
    const int64_t row = block->first_row;
    const pca_matrix y = get_block(&u->z, row, 0);
    for (int64_t col = 0; col < u->a.rows; col += WIDTH) {
        const int64_t next = pca_min(col + WIDTH, (u->a.rows - 1) / WIDTH * WIDTH);
        const pca_matrix a = get_block(&u->a, pca_max(row, col), pca_min(row, col)), b = get_block(&u->vm, col, 0);
        add_product(&a, &b, col > row ? PCA_TRANSPOSE : 0, &y,
                    get_block(&u->a, pca_max(row, next), pca_min(row, next)));
    }
}

/* The longest rows come first, which balances the load. */
static void update_rows(const void *state, const pca_pass_block *block)
{
    const block_update *u = state;
    const int64_t row = (u->a.rows - 1) / WIDTH * WIDTH - block->subtask * WIDTH;
    const pca_matrix left = pca_get_submatrix(&u->left, row, 0, pca_min(WIDTH, u->a.rows - row), 2 * WIDTH);
    for (int64_t col = 0; col <= row; col += WIDTH) {
        const pca_matrix c = get_block(&u->a, row, col);
        const pca_matrix right = pca_get_submatrix(&u->right, 2 * col, 0, 2 * WIDTH, c.cols);
        add_product(&left, &right, 0, &c, pca_get_submatrix(&right, 2 * WIDTH, 0, col < row, 2 * WIDTH * WIDTH));
    }
}

static double count_product_cycles(int64_t order)
{
    return pca_count_fma_cycles(PCA_BAND_PRODUCT_SLOWDOWN * (double)order * (double)order * WIDTH);
}

static pca_pass make_product_pass(int64_t order, const block_update *u)
{
    return (pca_pass){.rows = order,
                      .block_rows = WIDTH,
                      .cycles_per_row = count_product_cycles(order) / (double)order,
                      .flops_per_row = 2 * (double)order * WIDTH,
                      .process_block = multiply_symmetric_rows,
                      .state = u};
}

static pca_pass make_update_pass(int64_t order, const block_update *u)
{
    return (pca_pass){.rows = 1,
                      .block_rows = 1,
                      .subtask_count = pca_ceil_div(order, WIDTH),
                      .cycles_per_row = count_product_cycles(order),
                      .flops_per_row = 2 * (double)order * (double)order * WIDTH,
                      .process_block = update_rows,
                      .state = u};
}

/* Reduces the rows from `order` on, and copies their reflectors to the zero matrix `v`. */
static void factor_panel(const pca_matrix *a, int64_t order, double *edge, const pca_matrix *v)
{
    for (int64_t i = order + WIDTH - 1; i >= pca_max(order, WIDTH); i--) {
        const int64_t length = i - WIDTH + 1;
        edge[i] = pca_make_reflector(pca_get_row(a, i), length);
        const double *reflector = memcpy(pca_get_row(v, i - order), pca_get_row(a, i), (size_t)length * sizeof(double));
        for (int64_t row = order; row < i; row++) pca_reflect_row(reflector, pca_get_row(a, row), length);
    }
}

/* Reduces the panel below the leading submatrix of this `order`, and transforms that submatrix. */
[[nodiscard]] static bool reduce_panel(pca_context *context, const pca_matrix *a, int64_t order, double *edge)
{
    PCA_ARENA_SCOPE(context);
    block_update u = {.a = pca_get_submatrix(a, 0, 0, order, order)};
    pca_matrix v, factor, projected;
    if (!pca_allocate_uninitialized_matrix(context, order, WIDTH, &u.vm) ||
        !pca_allocate_matrix(context, order, WIDTH, &u.z) ||
        !pca_allocate_uninitialized_matrix(context, order, 2 * WIDTH, &u.left) ||
        !pca_allocate_matrix(context, 2 * (order + WIDTH), WIDTH, &u.right) ||
        !pca_allocate_matrix(context, WIDTH, order, &v) || !pca_allocate_matrix(context, WIDTH, WIDTH, &factor) ||
        !pca_allocate_matrix(context, WIDTH, WIDTH, &projected))
        return false;
    factor_panel(a, order, edge, &v);
    pca_compute_wy_factor(&v, &factor);
    const pca_pass product_pass = make_product_pass(order, &u), update_pass = make_update_pass(order, &u);
    if (!pca_multiply(context, &v, &factor, PCA_TRANSPOSE, &u.vm) || !pca_run_pass(context, &product_pass, nullptr) ||
        !pca_multiply(context, &u.vm, &u.z, PCA_TRANSPOSE, &projected))
        return false;
    pca_copy_matrix(&projected, 0.5, &projected);
    if (!pca_multiply(context, &v, &projected, PCA_TRANSPOSE | PCA_ADD, &u.z)) return false;

    const pca_matrix left_z = pca_get_columns(&u.left, 0, WIDTH), left_v = pca_get_columns(&u.left, WIDTH, WIDTH);
    pca_copy_matrix(&u.z, 1, &left_z);
    pca_transpose_matrix(&v, 1, &left_v);
    for (int64_t col = 0; col < order; col += WIDTH) {
        const pca_matrix v_block = get_block(&v, 0, col), z_block = get_block(&u.z, col, 0);
        const pca_matrix right_v = pca_get_submatrix(&u.right, 2 * col, 0, WIDTH, v_block.cols);
        const pca_matrix right_z = pca_get_submatrix(&u.right, 2 * col + WIDTH, 0, WIDTH, v_block.cols);
        pca_copy_matrix(&v_block, 1, &right_v);
        pca_transpose_matrix(&z_block, 1, &right_z);
    }
    return pca_run_pass(context, &update_pass, nullptr);
}

bool pca_reduce_to_band(pca_context *context, const pca_matrix *a, double noise, double *edge, int64_t *null_count)
{
    for (int64_t first = 0; first < a->rows; first += WIDTH) {
        const int64_t count = pca_min(WIDTH, a->rows - first);
        const pca_matrix diagonal_block = pca_get_submatrix(a, first, first, count, count);
        pca_symmetrize(&diagonal_block, 1);
    }
    pca_remainder remainder = {};
    for (*null_count = a->rows - WIDTH; *null_count > 0; *null_count -= WIDTH) {
        const int64_t order = remainder.order = *null_count;
        double squares = 0;
        for (int64_t i = order; i < order + WIDTH; i++) {
            squares += pca_dot(pca_get_row(a, i), pca_get_row(a, i), order);
            remainder.max_diagonal = fmax(remainder.max_diagonal, fabs(pca_get_row(a, i)[i]));
        }
        remainder.border_norm = sqrt(squares);
        if (pca_is_remainder_negligible(a, remainder, noise)) return true;
        if (!reduce_panel(context, a, order, edge)) return false;
    }
    *null_count = 0;
    return true;
}

/* A panel at order n / sqrt(3) has the mean cost of the products. */
pca_cost pca_estimate_band_reduction_cost(pca_context *context, int64_t order)
{
    const int64_t typical_order = pca_max((int64_t)((double)order / sqrt(3)), 1);
    const pca_pass product_pass = make_product_pass(typical_order, nullptr);
    const pca_pass update_pass = make_update_pass(typical_order, nullptr);
    pca_cost cost = pca_sequence_costs(pca_estimate_pass_cost(context, &product_pass),
                                       pca_estimate_pass_cost(context, &update_pass));
    cost.cycles += PCA_BAND_PANEL_CYCLES * (double)typical_order * WIDTH * WIDTH;
    return pca_add_live_elements(pca_repeat_cost(cost, (double)order / WIDTH),
                                 7 * pca_count_matrix_elements(order + WIDTH, WIDTH));
}
