/* extended_spectrum.c: the spectrum that a sample would have with one more row, in groups of close eigenvalues. */
#include "model/extended_spectrum.h"

#include "model/quantiles.h"

/* Eigenvalues are merged if their values of |log(s_j^2 / s_{k+1}^2)| agree within GROUP_RATIO, so that the number of
 * groups grows as the logarithm of the rank. Logarithms are clamped to MAX_LOG_RATIO. */
constexpr double GROUP_RATIO = 1.25;
constexpr double MAX_LOG_RATIO = 30;

constexpr int GAP_RADIUS = 4;
constexpr int BISECTION_STEPS = 24;

/* Limits the shift of an eigenvalue that lies below a large gap, as a multiple of its mean downdate. */
constexpr double MAX_SHIFT_RATIO = 3;

/* log(s_index^2 / s_reference^2) */
static double compute_log_ratio(const pca_full_spectrum *sample, int64_t index, int64_t reference)
{
    return fmin(2 * log(sample->std_devs[index] / sample->std_devs[reference]), MAX_LOG_RATIO);
}

/* How much less the log gap above `boundary` is than the median of those within GAP_RADIUS of it. */
static double compute_gap_deficit(const pca_full_spectrum *sample, int64_t boundary)
{
    double gaps[2 * GAP_RADIUS + 1];
    size_t count = 0;
    for (int64_t i = pca_max(boundary - GAP_RADIUS, 1); i <= pca_min(boundary + GAP_RADIUS, sample->rank - 1); i++)
        gaps[count++] = compute_log_ratio(sample, i - 1, i);
    pca_sort_doubles(gaps, count);
    return fmax(gaps[(count - 1) / 2] - compute_log_ratio(sample, boundary - 1, boundary), 0);
}

/* Groups the eigenvalues with this `role`, from `boundary` outward. `log_shift` is added to their logarithms. */
static void add_groups(pca_extended_spectrum *spectrum, const pca_full_spectrum *sample, int64_t boundary,
                       pca_group_role role, double log_shift)
{
    const bool are_kept = role == PCA_GROUP_KEPT;
    pca_eigenvalue_group *group = nullptr;
    double max_distance = 0;
    for (int64_t i = 0; i < (are_kept ? boundary : sample->rank - boundary); i++) {
        const double log_ratio =
            compute_log_ratio(sample, are_kept ? boundary - 1 - i : boundary + i, boundary) + log_shift;
        if (!group || fabs(log_ratio) > max_distance) {
            group = &spectrum->groups[spectrum->group_count++];
            *group = (pca_eigenvalue_group){.role = role};
            max_distance = GROUP_RATIO * fabs(log_ratio);
        }
        group->multiplicity++;
        group->sample_value += (exp(log_ratio) - group->sample_value) / group->multiplicity;
        if (!are_kept) spectrum->sample_discarded_trace += exp(log_ratio);
    }
}

static void reverse_groups(pca_extended_spectrum *spectrum)
{
    for (int64_t low = 0, high = spectrum->group_count - 1; low < high; low++, high--) {
        const pca_eigenvalue_group swapped = spectrum->groups[low];
        spectrum->groups[low] = spectrum->groups[high];
        spectrum->groups[high] = swapped;
    }
}

/* The dimensions from the rank to N + 1 are null, except that one more row raises the rank of wide data. Its eigenvalue
 * continues the ratio of the two smallest. */
static void append_group(pca_extended_spectrum *spectrum, const pca_full_spectrum *sample, int64_t boundary)
{
    const int64_t last = sample->rank - 1;
    pca_eigenvalue_group group = {.multiplicity = sample->degrees_of_freedom + 1 - (double)sample->rank,
                                  .role = PCA_GROUP_APPENDED};
    if (group.multiplicity < 2 && sample->rank < sample->feature_count)
        group.sample_value =
            exp(compute_log_ratio(sample, last, boundary) + compute_log_ratio(sample, last, pca_max(last - 1, 0)));
    spectrum->groups[spectrum->group_count++] = group;
}

/* How far the removal of an average row lowers one eigenvalue of group `index`: to the root w of the sum of
 * multiplicity / (w - sample_value) that lies between that group and the next. */
static double compute_mean_downdate(const pca_extended_spectrum *spectrum, int64_t index)
{
    const pca_eigenvalue_group *groups = spectrum->groups;
    double low = groups[index + 1].sample_value, high = groups[index].sample_value;
    for (int step = 0; step < BISECTION_STEPS; step++) {
        const double middle = (low + high) / 2;
        double sum = 0;
        for (int64_t i = 0; i < spectrum->group_count; i++)
            sum += groups[i].multiplicity / (middle - groups[i].sample_value);
        *(sum > 0 ? &low : &high) = middle;
    }
    return groups[index].sample_value - (low + high) / 2;
}

/* Removing a row lowers each eigenvalue by a fraction of the gap below it, so adding one raises it by about that
 * fraction of the gap above; the first group uses the gap below. `nullity` is d - rank: as it falls to 0, the appended
 * eigenvalue can be ever closer to 0, so it is raised less. */
static void raise_eigenvalues(pca_extended_spectrum *spectrum, double nullity)
{
    double fraction = 0;
    for (int64_t i = 0; i < spectrum->group_count; i++) {
        pca_eigenvalue_group *group = &spectrum->groups[i];
        const double gap_above = fabs(group[i > 0 ? -1 : 1].sample_value - group->sample_value);
        group->value = group->sample_value;
        if (group->role == PCA_GROUP_APPENDED) {
            if (group->value > 0) group->value += fraction * gap_above * nullity * nullity / (nullity * nullity + 1);
        } else if (group->sample_value > group[1].sample_value) {
            const double downdate = compute_mean_downdate(spectrum, i);
            fraction = downdate / (group->sample_value - group[1].sample_value);
            group->value += fmin(fraction * gap_above, MAX_SHIFT_RATIO * downdate) / group->multiplicity;
        }
    }
}

bool pca_extend_spectrum(pca_context *context, const pca_full_spectrum *sample, int64_t boundary, bool widens_gap,
                         pca_extended_spectrum *spectrum)
{
    *spectrum = (pca_extended_spectrum){.groups = pca_allocate(context, sample->rank + 1, sizeof *spectrum->groups)};
    if (!spectrum->groups) return false;
    add_groups(spectrum, sample, boundary, PCA_GROUP_KEPT, widens_gap ? compute_gap_deficit(sample, boundary) : 0);
    reverse_groups(spectrum);
    const int64_t first_discarded = spectrum->group_count;
    add_groups(spectrum, sample, boundary, PCA_GROUP_DISCARDED, 0);
    append_group(spectrum, sample, boundary);
    raise_eigenvalues(spectrum, (double)(sample->feature_count - sample->rank));

    const double reference_value = spectrum->groups[first_discarded].value;
    for (int64_t i = 0; i < spectrum->group_count; i++) {
        pca_eigenvalue_group *group = &spectrum->groups[i];
        group->value /= reference_value;
        if (i >= first_discarded) spectrum->discarded_trace += group->multiplicity * group->value;
    }
    return true;
}
