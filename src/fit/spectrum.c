/* spectrum.c: null eigenvalues, and sums of eigenvalues. */
#include "fit/spectrum.h"

void pca_init_spectrum(pca_spectrum *spectrum, const pca_standard_form *form, pca_compute_type compute_type)
{
    spectrum->problem = form->problem;
    spectrum->form = form;
    spectrum->tolerance = form->problem->tolerance;
    spectrum->tolerance.columns = form->histogram;
    spectrum->x = form->x;
    spectrum->rank = form->max_rank;
    spectrum->compute_type = compute_type;
}

double pca_get_null_threshold(const pca_spectrum *spectrum, bool is_refined)
{
    const double largest = spectrum->pairs.values[0], threshold = PCA_NULL_LEVEL * largest;
    return is_refined ? fmin(threshold, pow(pca_get_max_std_dev_error(spectrum->tolerance, 0, largest) / 2, 2))
                      : threshold;
}

double pca_get_eigenvalue(const pca_spectrum *spectrum, int64_t index)
{
    const double value = spectrum->pairs.values[index];
    return index < spectrum->rank && value > pca_get_null_threshold(spectrum, index < spectrum->refined_count) ? value
                                                                                                               : 0;
}

double pca_sum_discarded_values(const pca_spectrum *spectrum, int64_t count)
{
    const double *values = spectrum->pairs.values;
    const bool is_f64 = spectrum->compute_type == PCA_COMPUTE_F64, is_refined = pca_is_fully_refined(spectrum);
    double sum = 0;
    if (is_refined || (is_f64 && spectrum->pairs.count == spectrum->problem->order)) {
        for (int64_t i = spectrum->rank - 1; i >= count; i--)
            sum += is_refined ? pca_get_eigenvalue(spectrum, i) : values[i];
        return fmax(sum, 0);
    }
    for (int64_t i = count - 1; i >= 0; i--) sum += values[i];
    return count < spectrum->rank ? fmax((is_f64 ? spectrum->form->total_variance : spectrum->trace) - sum, 0) : 0;
}
