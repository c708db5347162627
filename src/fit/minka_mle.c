/* minka_mle.c: Laplace's approximation in Minka, "Automatic choice of dimensionality for PCA" (2000).
 *
 * Its double sum over pairs of eigenvalues grows by O(d) terms from one candidate to the next. The Hessian is singular
 * along equal eigenvalues, so such pairs are left out, and a k that splits one is no candidate. */
#include "fit/minka_mle.h"

#include "fit/error_bounds.h"
#include "model/quantiles.h"

static bool are_tied(const pca_spectrum *spectrum, int64_t larger, int64_t smaller)
{
    const double *values = spectrum->pairs.values;
    return values[larger] - values[smaller] <= pca_bound_value_error(spectrum, larger);
}

/* The terms that keeping value `i` adds to the log determinant of the Hessian, except those that depend on the noise
 * variance. */
static double sum_hessian_terms(const pca_spectrum *spectrum, int64_t i, int64_t d, double log_n)
{
    const double *values = spectrum->pairs.values;
    double sum = 0;
    for (int64_t j = 0; j < i; j++)
        if (!are_tied(spectrum, j, i)) sum += log((values[j] - values[i]) / values[j] / values[i]);
    for (int64_t j = i + 1; j < d; j++)
        if (!are_tied(spectrum, i, j)) sum += log(values[i] - values[j]) + log_n;
    return sum;
}

int64_t pca_select_rank_by_mle(const pca_spectrum *spectrum)
{
    const int64_t d = spectrum->form->varying_count; /* A constant column is no evidence of low rank. */
    int64_t rank = d, best_rank = 1;
    while (rank > 0 && pca_get_eigenvalue(spectrum, rank - 1) == 0) rank--;
    if (rank < d) return pca_max(rank, 1);

    const double *values = spectrum->pairs.values, n = spectrum->problem->weight_sum, log_n = log(n);
    double log_prior = 0, log_values = 0, log_hessian = 0, max_evidence = -INFINITY;
    for (int64_t k = 1; k < d; k++) {
        const double half = (double)(d - k + 1) / 2, discarded_count = (double)(d - k);
        log_prior += pca_compute_log_gamma(half) - half * log(M_PI) - M_LN2;
        log_values += log(values[k - 1]);
        log_hessian += sum_hessian_terms(spectrum, k - 1, d, log_n);
        if (are_tied(spectrum, k - 1, k)) continue;

        double noise_variance = 0, log_gaps = 0;
        for (int64_t j = d - 1; j >= k; j--) noise_variance += values[j] / discarded_count;
        for (int64_t i = 0; i < k; i++)
            log_gaps += discarded_count * log((values[i] - noise_variance) / values[i] / noise_variance);
        const double parameter_count = (double)k * ((double)d - (double)(k - 1) / 2);
        const double evidence = log_prior - n / 2 * (log_values + discarded_count * log(noise_variance)) +
                                parameter_count / 2 * log(2 * M_PI) - (log_hessian + log_gaps + (double)k * log_n) / 2;
        if (evidence > max_evidence) best_rank = k;
        max_evidence = fmax(max_evidence, evidence);
    }
    return best_rank;
}
