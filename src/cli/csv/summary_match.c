/* summary_match.c: how likely an ordinary row is to equal the sum or the mean of other rows by chance. */
#include "cli/csv/summary_match.h"

#include <math.h>
#include <stdlib.h>

constexpr size_t MAX_SAMPLE_SIZE = 128;
constexpr size_t MAX_BASIS_SIZE = 16;
constexpr int MAX_DECIMAL_PLACES = 12;

/* Published totals are often computed from unrounded values, or rounded to a few significant digits. */
constexpr double RELATIVE_TOLERANCE = 1e-3;
constexpr double MAX_RELATIVE_ROUNDING = 0.05;
/* The rounding error of a long sum, and of the 15 digits that spreadsheets write. */
constexpr double RELATIVE_PRECISION = 1e-14;

/* Orthonormal vectors that span the sampled columns so far. */
struct basis {
    size_t size, length;
    double vectors[MAX_BASIS_SIZE][MAX_SAMPLE_SIZE];
};

static int compare_doubles(const void *first, const void *second)
{
    const double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static void sort_doubles(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
}

static double get_interquartile_range(const double *sorted, size_t count)
{
    return sorted[count - 1 - count / 4] - sorted[count / 4];
}

static double find_resolution(double value)
{
    double multiplier = 1;
    for (int places = 0; places <= MAX_DECIMAL_PLACES; places++, multiplier *= 10)
        if (round(value * multiplier) / multiplier == value) return 1 / multiplier;
    return RELATIVE_PRECISION * fabs(value);
}

static double compute_dot(const double *first, const double *second, size_t length)
{
    double sum = 0;
    for (size_t i = 0; i < length; i++) sum += first[i] * second[i];
    return sum;
}

/* Replaces `sample` by its residual, and extends the basis by that unless it is only rounding error. */
static bool extend_basis(struct basis *basis, double *sample, double resolution)
{
    if (basis->size == MAX_BASIS_SIZE) return false;
    const double original_norm = sqrt(compute_dot(sample, sample, basis->length));
    for (size_t vector = 0; vector < basis->size; vector++) {
        const double coefficient = compute_dot(basis->vectors[vector], sample, basis->length);
        for (size_t i = 0; i < basis->length; i++) sample[i] -= coefficient * basis->vectors[vector][i];
    }
    const double norm = sqrt(compute_dot(sample, sample, basis->length));
    if (!(norm > fmax(resolution * sqrt((double)basis->length) / 2, 1e-9 * original_norm))) return false;
    for (size_t i = 0; i < basis->length; i++) basis->vectors[basis->size][i] = sample[i] / norm;
    basis->size++;
    return true;
}

static struct column_profile profile_column(const double *values, size_t row_count, size_t stride, struct basis *basis)
{
    double sample[MAX_SAMPLE_SIZE], sorted[MAX_SAMPLE_SIZE], resolutions[MAX_SAMPLE_SIZE];
    size_t count = 0, nonzero_count = 0;
    for (size_t i = 0; i < basis->length; i++) {
        sample[i] = values[i * row_count / basis->length * stride];
        if (isnan(sample[i])) continue;
        sorted[count++] = sample[i];
        if (sample[i] != 0) resolutions[nonzero_count++] = find_resolution(sample[i]);
    }
    struct column_profile column = {.resolution = 1, .tie_probability = 1};
    if (count < 2 || nonzero_count == 0) return column;

    sort_doubles(sorted, count);
    sort_doubles(resolutions, nonzero_count);
    column.resolution = resolutions[nonzero_count / 2];
    column.median = sorted[count / 2];
    column.interquartile_range = get_interquartile_range(sorted, count);
    size_t tie_count = 0;
    for (size_t i = 1, run_length = 0; i < count; i++) {
        run_length = sorted[i] == sorted[i - 1] ? run_length + 1 : 0;
        tie_count += run_length;
    }
    column.tie_probability = 2 * (double)tie_count / (double)(count * (count - 1));

    for (size_t i = 0; i < basis->length; i++) sample[i] = isnan(sample[i]) ? 0 : sample[i] - column.median;
    if (extend_basis(basis, sample, column.resolution)) {
        sort_doubles(sample, basis->length);
        column.residual_range = fmin(column.interquartile_range, get_interquartile_range(sample, basis->length));
    }
    return column;
}

struct table_profile profile_table(const double *values, size_t row_count, size_t column_count)
{
    struct basis basis = {.size = 1, .length = row_count < MAX_SAMPLE_SIZE ? row_count : MAX_SAMPLE_SIZE};
    for (size_t i = 0; i < basis.length; i++) basis.vectors[0][i] = 1 / sqrt((double)basis.length);

    struct table_profile profile = {.column_count = column_count};
    for (size_t i = 0; i < column_count; i++)
        profile.columns[i] = profile_column(values + i, row_count, column_count, &basis);
    return profile;
}

static void update_magnitudes(struct column_sums *column, double magnitude)
{
    if (magnitude <= column->second_magnitude) return;
    column->second_magnitude = fmin(magnitude, column->max_magnitude);
    column->max_magnitude = fmax(magnitude, column->max_magnitude);
}

void add_to_row_set(struct row_set *rows, const struct table_profile *profile, const double *values)
{
    rows->row_count++;
    for (size_t i = 0; i < profile->column_count; i++) {
        if (isnan(values[i])) continue;
        struct column_sums *column = &rows->columns[i];
        const double magnitude = fabs(values[i]);
        column->sum += values[i];
        column->count++;
        column->nonzero_count += magnitude > 0;
        update_magnitudes(column, magnitude);
    }
}

void merge_row_sets(struct row_set *rows, const struct table_profile *profile, const struct row_set *other)
{
    if (!other) return;
    rows->row_count += other->row_count;
    for (size_t i = 0; i < profile->column_count; i++) {
        struct column_sums *column = &rows->columns[i];
        column->sum += other->columns[i].sum;
        column->count += other->columns[i].count;
        column->nonzero_count += other->columns[i].nonzero_count;
        update_magnitudes(column, other->columns[i].max_magnitude);
        update_magnitudes(column, other->columns[i].second_magnitude);
    }
}

void subtract_row_set(struct row_set *rows, const struct table_profile *profile, const struct row_set *subset)
{
    rows->row_count -= subset->row_count;
    for (size_t i = 0; i < profile->column_count; i++) {
        rows->columns[i].sum -= subset->columns[i].sum;
        rows->columns[i].count -= subset->columns[i].count;
        rows->columns[i].nonzero_count -= subset->columns[i].nonzero_count;
    }
}

void exclude_from_row_set(struct row_set *others, const struct row_set *rows, const struct table_profile *profile,
                          const double *values)
{
    others->row_count = rows->row_count - 1;
    for (size_t i = 0; i < profile->column_count; i++) {
        struct column_sums *column = &others->columns[i];
        *column = rows->columns[i];
        if (isnan(values[i])) continue;
        column->sum -= values[i];
        column->count--;
        column->nonzero_count -= values[i] != 0;
        if (fabs(values[i]) == column->max_magnitude) column->max_magnitude = column->second_magnitude;
    }
}

static bool matches_sum(const struct column_profile *column, double value, const struct column_sums *sums)
{
    const double error = fabs(value - sums->sum);
    if (!(error <= MAX_RELATIVE_ROUNDING * fabs(value))) return false;
    return error <= RELATIVE_TOLERANCE * fabs(value) || error <= column->resolution * sqrt((double)sums->count + 1);
}

static bool matches_mean(const struct column_profile *column, double value, const struct column_sums *sums)
{
    const double error = fabs(value - sums->sum / (double)sums->count);
    return error <= RELATIVE_TOLERANCE * fabs(value) || (error <= 1 && error <= find_resolution(value)) ||
           error <= column->resolution;
}

/* The width of the interval of values that match at least as well, over the width of the values' distribution. */
static double estimate_column_probability(const struct column_profile *column, double value,
                                          const struct column_sums *sums, enum statistic statistic, double range)
{
    if (statistic == STATISTIC_MEAN) {
        const double resolution = fmin(column->resolution, find_resolution(value));
        const double interval = resolution + 2 * fabs(value - sums->sum / (double)sums->count);
        /* Among a few levels, as in a designed experiment, the middle one is the mean. */
        return fmax(interval / range, resolution < column->resolution ? 0 : 4 * column->tie_probability);
    }
    const double interval = column->resolution + RELATIVE_PRECISION * fabs(value) + 2 * fabs(value - sums->sum);
    const double outlier_factor = fmax(1, fabs(value - column->median) / fmax(column->interquartile_range, range));
    /* Small values match often, however wide the distribution is elsewhere in the table. */
    return fmax(interval / fabs(value), fmax(interval / range, column->tie_probability) / outlier_factor);
}

double estimate_match_probability(const struct table_profile *profile, const double *values, const struct row_set *rows,
                                  enum statistic statistic, bool is_labeled)
{
    bool is_match[MAX_PROFILED_COLUMNS], is_mismatch[MAX_PROFILED_COLUMNS];
    size_t match_count = 0, mismatch_count = 0;
    for (size_t i = 0; i < profile->column_count; i++) {
        const struct column_sums *sums = &rows->columns[i];
        const bool has_values = !isnan(values[i]) && sums->count > 0 && (values[i] != 0 || sums->sum != 0);
        const bool agrees = has_values && (statistic == STATISTIC_SUM ? matches_sum : matches_mean)(
                                              &profile->columns[i], values[i], sums);
        /* A copy of one of the values is no evidence: rows are often repeated. */
        is_match[i] = agrees && fabs(values[i]) != sums->max_magnitude;
        is_mismatch[i] = has_values && !agrees;
        match_count += is_match[i];
        mismatch_count += is_mismatch[i];
        if (!is_labeled && 2 * mismatch_count > profile->column_count) return 1;
    }
    if (match_count == 0 || (!is_labeled && mismatch_count > match_count)) return 1;

    double probability = 1;
    size_t compared_count = 0, rejected_count = 0;
    for (size_t i = 0; i < profile->column_count; i++) {
        const struct column_profile *column = &profile->columns[i];
        const double range =
            is_labeled ? fmax(column->interquartile_range, column->resolution) : column->residual_range;
        if (range == 0 || !(is_match[i] || is_mismatch[i])) continue;
        /* The counts accumulate a binomial coefficient: the number of ways to choose the matching columns. */
        probability *= (double)++compared_count;
        if (is_mismatch[i]) {
            probability /= (double)++rejected_count;
            continue;
        }
        const double estimate = estimate_column_probability(column, values[i], &rows->columns[i], statistic, range);
        /* On a regular grid, a row is often the exact sum of a few others. */
        const double min_probability = is_labeled ? 0 : pow(10, -fmin((double)rows->columns[i].nonzero_count, 4));
        probability *= fmin(1, fmax(min_probability, estimate)) / (double)(compared_count - rejected_count);
    }
    return is_labeled || compared_count - rejected_count >= 2 ? fmin(1, probability) : 1;
}

bool is_dominant_sum(const struct table_profile *profile, const double *values, const struct row_set *rows)
{
    double probability = 1;
    for (size_t i = 0; i < profile->column_count; i++) {
        const struct column_profile *column = &profile->columns[i];
        const struct column_sums *sums = &rows->columns[i];
        if (isnan(values[i]) || (values[i] == 0 && sums->sum == 0)) continue;
        if (!matches_sum(column, values[i], sums)) return false;
        if (fabs(values[i]) >= 3 * sums->max_magnitude)
            probability *= (column->resolution + 2 * fabs(values[i] - sums->sum)) / fabs(values[i]);
    }
    return probability <= 0.01;
}
