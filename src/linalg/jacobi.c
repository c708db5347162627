/* jacobi.c: the cyclic Jacobi method, which at this order takes less time than the setup of any other. */
#include "linalg/jacobi.h"

constexpr int MAX_SWEEPS = 30;

typedef double square_matrix[PCA_JACOBI_MAX_ORDER][PCA_JACOBI_MAX_ORDER];

static inline void apply_rotation(double *x, double *y, double cosine, double sine)
{
    const double old_x = *x;
    *x = cosine * old_x - sine * *y;
    *y = sine * old_x + cosine * *y;
}

/* Zeroes m[p][q] and returns true, unless its square is at most `threshold`. The eigenvectors are rows of `vectors`. */
static inline bool annihilate_element(square_matrix m, square_matrix vectors, int p, int q, double threshold)
{
    const double element = m[p][q], half_gap = (m[q][q] - m[p][p]) / 2;
    if (element * element <= threshold) return false;
    const double radius = sqrt(half_gap * half_gap + element * element), denominator = radius + fabs(half_gap);
    const double cosine = sqrt(denominator / (2 * radius)), tangent = element / copysign(denominator, half_gap);
    m[p][p] -= tangent * element;
    m[q][q] += tangent * element;
    m[p][q] = m[q][p] = 0;
    for (int i = 0; i < PCA_JACOBI_MAX_ORDER; i++) {
        apply_rotation(&vectors[p][i], &vectors[q][i], cosine, tangent * cosine);
        if (i == p || i == q) continue;
        apply_rotation(&m[p][i], &m[q][i], cosine, tangent * cosine);
        m[i][p] = m[p][i];
        m[i][q] = m[q][i];
    }
    return true;
}

/* Returns the number of rotations. The two in each pair have disjoint rows, so the CPU overlaps them. */
static int run_sweep(square_matrix m, square_matrix vectors, double threshold)
{
    int rotation_count = annihilate_element(m, vectors, 0, 1, threshold);
    rotation_count += annihilate_element(m, vectors, 2, 3, threshold);
    rotation_count += annihilate_element(m, vectors, 0, 2, threshold);
    rotation_count += annihilate_element(m, vectors, 1, 3, threshold);
    rotation_count += annihilate_element(m, vectors, 0, 3, threshold);
    return rotation_count + annihilate_element(m, vectors, 1, 2, threshold);
}

bool pca_solve_by_jacobi(const pca_matrix *a, const pca_eigenpairs *pairs)
{
    const int64_t order = a->rows;
    pca_record_path(PCA_PATH_JACOBI);
    square_matrix m = {}, vectors = {};
    double sum_of_squares = 0;
    for (int64_t i = 0; i < order; i++) {
        vectors[i][i] = 1;
        for (int64_t j = 0; j <= i; j++) {
            m[i][j] = m[j][i] = pca_get_row(a, i)[j];
            sum_of_squares += m[i][j] * m[i][j];
        }
    }
    if (!(sum_of_squares > 0x1p-800 && sum_of_squares < 0x1p800)) return false;
    for (int sweep = 0; run_sweep(m, vectors, sum_of_squares * DBL_EPSILON * DBL_EPSILON / 16) > 0; sweep++)
        if (sweep == MAX_SWEEPS) return false;

    for (int64_t i = 0; i < order; i++) {
        int64_t rank = 0;
        for (int64_t j = 0; j < order; j++) rank += j < i ? m[j][j] >= m[i][i] : m[j][j] > m[i][i];
        pairs->values[rank] = m[i][i];
        for (int64_t j = 0; j < order && rank < pairs->vectors.cols; j++)
            pca_get_row(&pairs->vectors, j)[rank] = vectors[i][j] + 0.0; /* -0 becomes +0 */
    }
    return true;
}
