/* row_digest.c: appends every row, and reduces the ordinary ones to sums whenever the buffer is full. */
#include "cli/csv/row_digest.h"

#include "cli/support/cli_util.h"

#include <math.h>

constexpr int64_t MAX_VALUE_COUNT = 1 << 20;
constexpr int64_t MAX_ROW_COUNT = 1 << 16;

/* The rows kept at each end of the table, the labeled rows, and the outliers. */
constexpr size_t MAX_KEPT_PER_KIND = 1000;

/* The neighbors of the first labeled rows are kept, so that the runs they summarize can start anywhere nearby. */
constexpr size_t MAX_LABELS_WITH_NEIGHBORS = 16;
constexpr size_t NEIGHBOR_DISTANCE = 200;

static_assert(4 * MAX_KEPT_PER_KIND + 2 * MAX_LABELS_WITH_NEIGHBORS * NEIGHBOR_DISTANCE <
              MAX_VALUE_COUNT / MAX_PROFILED_COLUMNS);

constexpr size_t RANK_COUNT = 1 << 15;

static void init_digest(struct row_digest *digest, const struct table *table)
{
    for (size_t i = 0; i < table->column_count && digest->column_count < MAX_PROFILED_COLUMNS; i++)
        if (is_feature(&table->columns[i])) digest->column_indices[digest->column_count++] = i;
    if (digest->column_count == 0) return;
    digest->capacity = get_min(MAX_VALUE_COUNT / (int64_t)digest->column_count, MAX_ROW_COUNT);
    digest->rows = resize_array(nullptr, digest->capacity, sizeof *digest->rows);
    digest->values = resize_array(nullptr, digest->capacity, digest->column_count * sizeof(double));
}

/* The rank is the upper 16 bits of a float: the row's L1 distance from the medians, in interquartile ranges. */
static void rank_rows(struct row_digest *digest, size_t end)
{
    double weights[MAX_PROFILED_COLUMNS];
    for (size_t i = 0; i < digest->column_count; i++)
        weights[i] = 1 / fmax(digest->profile.columns[i].interquartile_range, digest->profile.columns[i].resolution);
    for (size_t row = digest->ranked_count; row < end; row++) {
        const double *values = digest->values + row * digest->column_count;
        double distance = 0;
        for (size_t i = 0; i < digest->column_count; i++) {
            const double term = fabs(values[i] - digest->profile.columns[i].median) * weights[i];
            distance += term > 0 ? term : 0;
        }
        uint32_t bits = 0;
        memcpy(&bits, &(float){(float)distance}, sizeof bits);
        digest->rows[row].outlier_rank = bits >> 16;
    }
}

static void pin_rows(struct row_digest *digest, size_t end)
{
    for (size_t row = digest->ranked_count; row < end; row++) {
        if (row < MAX_KEPT_PER_KIND) digest->rows[row].is_pinned = true;
        if (digest->rows[row].label < LABEL_SUMMARY_WORD || digest->pinned_label_count == MAX_KEPT_PER_KIND) continue;
        const size_t distance = digest->pinned_label_count++ < MAX_LABELS_WITH_NEIGHBORS ? NEIGHBOR_DISTANCE : 0;
        for (size_t other = row > distance ? row - distance : 0; other <= row + distance; other++)
            digest->rows[other].is_pinned = true;
    }
}

/* Returns the lowest rank that at most MAX_KEPT_PER_KIND unpinned rows exceed. */
static size_t find_rank_threshold(const struct row_digest *digest, size_t end)
{
    uint32_t *histogram = allocate_zeroed(RANK_COUNT, sizeof *histogram);
    for (size_t row = 0; row < end; row++) histogram[digest->rows[row].outlier_rank] += !digest->rows[row].is_pinned;
    size_t threshold = RANK_COUNT - 1;
    for (size_t count = 0; threshold > 0 && (count += histogram[threshold]) <= MAX_KEPT_PER_KIND;) threshold--;
    free(histogram);
    return threshold;
}

struct table_profile get_digest_profile(const struct row_digest *digest)
{
    if (digest->ranked_count > 0) return digest->profile;
    return profile_table(digest->values, digest->row_count, digest->column_count);
}

static void reduce_rows(struct row_digest *digest)
{
    const struct table_profile *profile = &digest->profile;
    const size_t width = digest->column_count, tail_start = digest->row_count - MAX_KEPT_PER_KIND;
    digest->profile = get_digest_profile(digest);
    rank_rows(digest, tail_start);
    pin_rows(digest, tail_start);
    const size_t threshold = find_rank_threshold(digest, tail_start);

    size_t kept_count = 0;
    struct row_set *omitted = nullptr;
    for (size_t index = 0; index < digest->row_count; index++) {
        struct digest_row row = digest->rows[index];
        const double *values = digest->values + index * width;
        if (!omitted) {
            omitted = row.omitted_rows;
        } else if (row.omitted_rows) {
            merge_row_sets(omitted, profile, row.omitted_rows);
            free(row.omitted_rows);
        }
        if (index >= tail_start || row.is_pinned || row.outlier_rank > threshold) {
            row.omitted_rows = omitted;
            omitted = nullptr;
            memmove(digest->values + kept_count * width, values, width * sizeof *values);
            digest->rows[kept_count++] = row;
            continue;
        }
        if (!omitted) omitted = allocate_zeroed(1, sizeof *omitted);
        add_to_row_set(omitted, profile, values);
        if (row.label >= LABEL_SUMMARY_WORD) add_to_row_set(&digest->omitted_labeled_rows, profile, values);
    }
    digest->row_count = kept_count;
    digest->ranked_count = kept_count - MAX_KEPT_PER_KIND;
}

void add_digest_rows(struct row_digest *digest, const struct table *table, const struct table_block *block)
{
    if (digest->column_count == 0) init_digest(digest, table);
    if (digest->column_count == 0) return;
    const struct deferred_field *field = block->deferred_fields;
    for (size_t index = 0, remaining_count = block->deferred_count; index < block->row_count; index++) {
        if (digest->row_count == digest->capacity) reduce_rows(digest);
        const double *input = block->values + index * table->column_count;
        double *values = digest->values + digest->row_count * digest->column_count;
        for (size_t i = 0; i < digest->column_count; i++) values[i] = input[digest->column_indices[i]];

        struct digest_row *row = &digest->rows[digest->row_count++];
        *row = (struct digest_row){.line = block->lines[index]};
        for (; remaining_count > 0 && field->row == index; field++, remaining_count--) {
            if (table->columns[field->column].text_fields.count == 0) continue;
            const enum label_kind label = classify_label(field->text);
            if (label > row->label) row->label = label;
            if (label >= LABEL_SUMMARY_WORD) row->label_columns |= UINT64_C(1) << field->column % 64;
        }
    }
}

void free_row_digest(struct row_digest *digest)
{
    for (size_t row = 0; row < digest->row_count; row++) free(digest->rows[row].omitted_rows);
    free(digest->rows);
    free(digest->values);
}
