/* lbfgs.h: accelerates a fixed-point iteration that maximizes a function, by limited-memory BFGS.
 *
 * Near the maximum the iteration's step is a positive definite matrix times the gradient. That matrix is the initial
 * inverse Hessian, and it is only ever applied to combinations of gradients whose steps are known. See Jamshidian and
 * Jennrich, "Acceleration of the EM algorithm by using quasi-Newton methods" (1997). */
#pragma once

#include "linalg/matrix.h"

constexpr int64_t PCA_MAX_LBFGS_PAIRS = 8;

typedef struct pca_lbfgs_point {
    double *position, *gradient, *step;
} pca_lbfgs_point;

typedef struct pca_lbfgs {
    int64_t length, capacity;
    int64_t count; /* of differences, oldest first; setting it to 0 restarts the method */
    pca_lbfgs_point differences[PCA_MAX_LBFGS_PAIRS];
} pca_lbfgs;

/* The three vectors are zero-filled. */
[[nodiscard]] bool pca_allocate_lbfgs_point(pca_context *context, int64_t length, pca_lbfgs_point *point);
[[nodiscard]] bool pca_allocate_lbfgs(pca_context *context, int64_t length, int64_t capacity, pca_lbfgs *lbfgs);

/* Records the move from `previous` to `next`, unless the function is not concave along it. It may exchange the vectors
 * of `previous` for others, whose contents are unspecified. */
void pca_update_lbfgs(pca_lbfgs *lbfgs, pca_lbfgs_point *previous, const pca_lbfgs_point *next);

/* Writes the step from `point` to `direction`; with no differences, that is point->step. */
void pca_compute_lbfgs_direction(const pca_lbfgs *lbfgs, const pca_lbfgs_point *point, double *direction,
                                 double *workspace);
