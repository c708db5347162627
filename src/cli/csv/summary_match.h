/* summary_match.h: how likely an ordinary row is to equal the sum or the mean of other rows by chance. */
#pragma once

#include <stddef.h>

/* Further columns would add time, and almost no evidence. */
constexpr size_t MAX_PROFILED_COLUMNS = 64;

/* The distribution of a numeric column, from a sample of its rows. */
struct column_profile {
    double resolution; /* the unit of the last decimal place of a typical value */
    double median, interquartile_range;
    double residual_range;  /* the interquartile range that earlier columns leave unexplained; 0 if none */
    double tie_probability; /* that two rows have the same value */
};

struct table_profile {
    size_t column_count;
    struct column_profile columns[MAX_PROFILED_COLUMNS];
};

/* Statistics of a set of rows, for each profiled column. Missing values are omitted. */
struct row_set {
    size_t row_count;
    struct column_sums {
        double sum, max_magnitude, second_magnitude;
        size_t count, nonzero_count;
    } columns[MAX_PROFILED_COLUMNS];
};

enum statistic { STATISTIC_SUM, STATISTIC_MEAN };

/* `values` is row-major, with NaN for missing values. */
struct table_profile profile_table(const double *values, size_t row_count, size_t column_count);

/* In these, `values` holds one value for each profiled column, NaN if it is missing. */
void add_to_row_set(struct row_set *rows, const struct table_profile *profile, const double *values);

/* `other` may be nullptr. */
void merge_row_sets(struct row_set *rows, const struct table_profile *profile, const struct row_set *other);

/* Removes `subset` from the sums and counts of `rows`. The magnitudes remain as upper bounds. */
void subtract_row_set(struct row_set *rows, const struct table_profile *profile, const struct row_set *subset);

/* Sets `others` to `rows` without one of its rows. The result is only for comparisons: it cannot lose another row. */
void exclude_from_row_set(struct row_set *others, const struct row_set *rows, const struct table_profile *profile,
                          const double *values);

/* The probability that an ordinary row is as close as `values` to the statistic of `rows`; 1 if they do not match.
 * Without a label, most columns must match, and correlated columns count once. */
double estimate_match_probability(const struct table_profile *profile, const double *values, const struct row_set *rows,
                                  enum statistic statistic, bool is_labeled);

/* Whether `values` is the sum of `rows` in every column, and far larger than each of them. */
bool is_dominant_sum(const struct table_profile *profile, const double *values, const struct row_set *rows);
