/* select_rank.c: the number of components that the options keep. */
#include "fit/select_rank.h"

#include "fit/minka_mle.h"

/* The count that would explain `remaining` more variance, if the values continue by the power law that the second half
 * of the computed ones follows, but stay above the mean of the discarded ones. */
static int64_t extrapolate_count(const pca_spectrum *spectrum, double remaining)
{
    const int64_t known = spectrum->pairs.count, half = known / 2, order = spectrum->problem->order;
    const double last = spectrum->pairs.values[known - 1];
    const double power =
        half > 0 ? log(spectrum->pairs.values[half - 1] / last) / log((double)known / (double)half) : 0;
    const double mean = pca_sum_discarded_values(spectrum, known) / (double)(order - known);
    int64_t count = known;
    while (remaining > 0 && count < order) {
        count++;
        remaining -= fmax(last * pow((double)known / (double)count, power), mean);
    }
    return pca_min(pca_max(count + count / 8, known + half) + 1, pca_get_max_components(spectrum->problem));
}

static int64_t select_rank_by_fraction(const pca_spectrum *spectrum)
{
    const int64_t max_count = pca_get_max_components(spectrum->problem),
                  known = pca_min(spectrum->pairs.count, max_count);
    const double sum_error = spectrum->compute_type == PCA_COMPUTE_F64 ? PCA_NULL_LEVEL : 4 * (double)FLT_EPSILON;
    double remaining = (spectrum->problem->options->variance_fraction - sum_error) * spectrum->form->total_variance;
    for (int64_t i = 0; i < known; i++) {
        const double value = pca_get_eigenvalue(spectrum, i);
        if (value == 0) return pca_max(i, 1);
        remaining -= value;
        if (remaining <= 0) return i + 1;
    }
    return known == max_count ? known : extrapolate_count(spectrum, remaining);
}

int64_t pca_select_rank(const pca_spectrum *spectrum)
{
    switch (spectrum->problem->options->selection) {
    case PCA_SELECT_COUNT: return spectrum->problem->options->component_count;
    case PCA_SELECT_FRACTION: return select_rank_by_fraction(spectrum);
    case PCA_SELECT_MLE: return pca_select_rank_by_mle(spectrum);
    default: return pca_get_max_components(spectrum->problem);
    }
}
