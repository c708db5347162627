/* lbfgs.c: the two-loop recursion. Each difference is previous - next, so position' gradient is negative. */
#include "linalg/lbfgs.h"

/* The smallest change of the slope along a move, relative to the slope, that measures a curvature. */
constexpr double MIN_SLOPE_CHANGE = 1e-3;

/* The range of the factor on the initial inverse Hessian. The iteration's own steps are too short, if anything. */
constexpr double MAX_STEP_FACTOR = 10;

bool pca_allocate_lbfgs_point(pca_context *context, int64_t length, pca_lbfgs_point *point)
{
    double *vectors = pca_allocate_zeros(context, 3 * length);
    if (vectors) *point = (pca_lbfgs_point){vectors, vectors + length, vectors + 2 * length};
    return vectors != nullptr;
}

bool pca_allocate_lbfgs(pca_context *context, int64_t length, int64_t capacity, pca_lbfgs *lbfgs)
{
    *lbfgs = (pca_lbfgs){length, .capacity = capacity};
    for (int64_t i = 0; i < capacity; i++)
        if (!pca_allocate_lbfgs_point(context, length, &lbfgs->differences[i])) return false;
    return true;
}

void pca_update_lbfgs(pca_lbfgs *lbfgs, pca_lbfgs_point *previous, const pca_lbfgs_point *next)
{
    const int64_t length = lbfgs->length;
    pca_axpy(-1, next->position, previous->position, length);
    const double slope = pca_dot(previous->position, previous->gradient, length);
    pca_axpy(-1, next->gradient, previous->gradient, length);
    pca_axpy(-1, next->step, previous->step, length);
    if (!(-pca_dot(previous->position, previous->gradient, length) > MIN_SLOPE_CHANGE * fabs(slope))) return;
    pca_lbfgs_point *differences = lbfgs->differences;
    const bool is_full = lbfgs->count == lbfgs->capacity;
    const pca_lbfgs_point unused = differences[is_full ? 0 : lbfgs->count++];
    if (is_full) memmove(differences, differences + 1, (size_t)(lbfgs->count - 1) * sizeof *differences);
    differences[lbfgs->count - 1] = *previous;
    *previous = unused;
}

void pca_compute_lbfgs_direction(const pca_lbfgs *lbfgs, const pca_lbfgs_point *point, double *direction,
                                 double *workspace)
{
    const int64_t length = lbfgs->length;
    memcpy(direction, point->step, (size_t)length * sizeof *direction);
    if (lbfgs->count == 0) return;
    double *gradient = memcpy(workspace, point->gradient, (size_t)length * sizeof *workspace);
    double curvatures[PCA_MAX_LBFGS_PAIRS], coefficients[PCA_MAX_LBFGS_PAIRS];
    for (int64_t i = lbfgs->count - 1; i >= 0; i--) {
        const pca_lbfgs_point *difference = &lbfgs->differences[i];
        curvatures[i] = -pca_dot(difference->position, difference->gradient, length);
        coefficients[i] = pca_dot(difference->position, gradient, length) / curvatures[i];
        pca_axpy(coefficients[i], difference->gradient, gradient, length);
        pca_axpy(coefficients[i], difference->step, direction, length);
    }
    const pca_lbfgs_point *latest = &lbfgs->differences[lbfgs->count - 1];
    const double factor = curvatures[lbfgs->count - 1] / pca_dot(latest->gradient, latest->step, length);
    const pca_matrix row = {direction, 1, length, length};
    pca_copy_matrix(&row, fmin(fmax(factor, 1), MAX_STEP_FACTOR), &row);
    for (int64_t i = 0; i < lbfgs->count; i++) {
        const pca_lbfgs_point *difference = &lbfgs->differences[i];
        pca_axpy(coefficients[i] + pca_dot(difference->gradient, direction, length) / curvatures[i],
                 difference->position, direction, length);
    }
}
