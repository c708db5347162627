/* row_solver.h: solves the system of each incomplete row of a tile, several rows to a SIMD vector. */
#pragma once

#include "missing/conditional.h"
#include "missing/row_tile.h"

typedef struct pca_row_solver {
    const pca_conditional_model *model;
    const pca_kernels *kernels;
    pca_row_tile tile;
    pca_matrix scores;            /* tile U, with the capacity for one more column; not with an explicit precision */
    pca_matrix gathered, product; /* some rows of U, and workspace of the same size */
    pca_matrix transposed;
    double *systems, *workspace;
} pca_row_solver;

/* Divides `memory`, which has pca_count_solver_bytes(), for tiles of at most `tile_rows` rows. */
pca_row_solver pca_make_row_solver(void *memory, const pca_conditional_model *model, int64_t tile_rows);
int64_t pca_count_solver_bytes(const pca_conditional_model *model, int64_t tile_rows);

typedef struct pca_row_solution {
    int64_t row;            /* in the tile */
    bool is_latent;         /* the solution is U' times the completed row, rather than the missing elements */
    const double *solution; /* times the row's sqrt_weight */
    pca_matrix inverse;     /* if it was requested; padded, and followed by the solution as one more column */
    double log_determinant; /* of Q[m, m] */
} pca_row_solution;

typedef void pca_solution_fn(void *state, const pca_row_solver *solver, const pca_row_solution *solution);

/* Loads `rows` of `x` as by pca_load_tile(), computes their scores, and calls `process` for each incomplete one. */
void pca_solve_rows(pca_row_solver *solver, const pca_view *x, pca_row_range rows, bool inverts,
                    pca_solution_fn *process, void *state);

/* Selects the rows of U for up to solver->gathered.rows of the `count` columns in solver->tile.indices, from `first`
 * on, and copies them to solver->gathered. Returns that submatrix. */
pca_matrix pca_gather_loadings(const pca_row_solver *solver, int64_t first, int64_t count);

/* Multiplies `gathered` by the inverse of a latent system. Column k of the result is `gathered` times the solution. */
pca_matrix pca_apply_latent_inverse(const pca_row_solver *solver, const pca_row_solution *solution,
                                    const pca_matrix *gathered);
