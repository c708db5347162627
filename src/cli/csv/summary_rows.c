/* summary_rows.c: finds the totals, subtotals and means among a table's rows. A total is a far outlier, and would
 * take over the first component. */
#include "cli/csv/summary_rows.h"

#include "cli/support/cli_util.h"

#include <inttypes.h>
#include <stdio.h>

/* The values that one pass may add up to try runs of every length. Longer runs must start at a group's boundary. */
constexpr size_t SEARCH_BUDGET = 4'000'000;

/* A match counts if its probability, times the number of comparisons like it, is below the limit. */
constexpr double UNLABELED_LIMIT = 1e-4;
constexpr double LABELED_LIMIT = 0.02;
/* A table with one summary row is likely to have more. */
constexpr double RELAXATION_FACTOR = 25;

enum row_kind : unsigned char { ROW_DATA, ROW_SUM, ROW_MEAN, ROW_LABELED };

/* A row index refers to the digest, which may omit rows of the table. */
struct search {
    const struct table *table;
    const struct digest_row *rows;
    size_t row_count;
    const double *values;
    const struct row_set *omitted_labeled_rows;
    struct table_profile profile;
    enum row_kind *kinds;
    size_t labeled_count, summary_count;
    double labeled_limit;
};

static bool is_labeled(const struct search *search, size_t row)
{
    return search->rows[row].label >= LABEL_SUMMARY_WORD;
}

static const double *get_values(const struct search *search, size_t row)
{
    return search->values + row * search->profile.column_count;
}

static void add_row(const struct search *search, size_t row, struct row_set *rows)
{
    add_to_row_set(rows, &search->profile, get_values(search, row));
}

static void mark_row(struct search *search, size_t row, enum row_kind kind)
{
    if (search->kinds[row] != ROW_DATA) return;
    search->kinds[row] = kind;
    search->summary_count++;
}

/* Marks the row if it is the statistic of `rows`. It is compared with about `comparison_count` sets as plausible. */
static bool test_row(struct search *search, size_t row, const struct row_set *rows, enum statistic statistic,
                     double comparison_count)
{
    if (rows->row_count < 2) return false;
    const bool has_label = is_labeled(search, row);
    const double limit =
        (has_label ? search->labeled_limit : UNLABELED_LIMIT) * (search->summary_count > 0 ? RELAXATION_FACTOR : 1);
    const double *values = get_values(search, row);
    if (comparison_count * estimate_match_probability(&search->profile, values, rows, statistic, has_label) > limit)
        return false;
    mark_row(search, row, statistic == STATISTIC_SUM ? ROW_SUM : ROW_MEAN);
    return true;
}

/* Without a label, any row could be the summary. Only its sum is tried: a slow signal is often near its recent mean. */
static bool test_run(struct search *search, size_t row, const struct row_set *run, double comparison_count)
{
    if (!is_labeled(search, row))
        return test_row(search, row, run, STATISTIC_SUM, comparison_count * (double)search->table->row_count);
    return test_row(search, row, run, STATISTIC_SUM, comparison_count) ||
           test_row(search, row, run, STATISTIC_MEAN, comparison_count);
}

static size_t get_row_at_step(const struct search *search, size_t step, bool is_upward)
{
    return is_upward ? search->row_count - 1 - step : step;
}

/* Returns the rows that the digest omits between steps `step` - 1 and `step`, or nullptr. */
static const struct row_set *get_omitted_rows(const struct search *search, size_t step, bool is_upward)
{
    return step == 0 ? nullptr : search->rows[is_upward ? search->row_count - step : step].omitted_rows;
}

/* Short runs are the more plausible, and the reciprocals of these comparison counts have a sum below 1. */
static bool test_run_of_any_start(struct search *search, size_t row, const struct row_set *run)
{
    return test_run(search, row, run, (double)run->row_count * (double)run->row_count);
}

static bool test_runs_of_each_length(struct search *search, size_t step, bool is_upward)
{
    const size_t row = get_row_at_step(search, step, is_upward);
    const size_t candidate_count = is_labeled(search, row) ? search->labeled_count : (size_t)search->table->row_count;
    const size_t max_length = SEARCH_BUDGET / search->profile.column_count / candidate_count;
    if (max_length < 2) return false;

    struct row_set run = {};
    for (size_t length = 1; length <= max_length && length <= step; length++) {
        const struct row_set *omitted = get_omitted_rows(search, step - length + 1, is_upward);
        merge_row_sets(&run, &search->profile, omitted);
        if (omitted && test_run_of_any_start(search, row, &run)) return true;
        const size_t member = get_row_at_step(search, step - length, is_upward);
        if (search->kinds[member] != ROW_DATA) continue;
        add_row(search, member, &run);
        if (test_run_of_any_start(search, row, &run)) return true;
    }
    return false;
}

/* Compares each row with the runs of data rows that end just before it. Omitting the summaries found so far from the
 * runs finds nested subtotals too. */
static void find_adjacent_summaries(struct search *search, bool is_upward)
{
    struct row_set preceding = {}, group = {}; /* since the start; since the last summary, once there is one */
    bool has_group = false;
    for (size_t step = 0; step < search->row_count; step++) {
        const size_t row = get_row_at_step(search, step, is_upward);
        merge_row_sets(&preceding, &search->profile, get_omitted_rows(search, step, is_upward));
        if (has_group) merge_row_sets(&group, &search->profile, get_omitted_rows(search, step, is_upward));
        if (search->kinds[row] != ROW_DATA || test_run(search, row, &preceding, 1) ||
            test_run(search, row, &group, 1) || test_runs_of_each_length(search, step, is_upward)) {
            group = (struct row_set){};
            has_group = true;
            continue;
        }
        add_row(search, row, &preceding);
        if (has_group) add_row(search, row, &group);
    }
}

/* Compares each row with all the other data rows. A sorted table can have its total in any row. */
static void find_table_summaries(struct search *search)
{
    struct row_set all = {}, others;
    size_t first = SIZE_MAX, last = 0;
    for (size_t row = 0; row < search->row_count; row++) {
        merge_row_sets(&all, &search->profile, search->rows[row].omitted_rows);
        if (search->kinds[row] != ROW_DATA) continue;
        add_row(search, row, &all);
        if (first == SIZE_MAX) first = row;
        last = row;
    }
    for (size_t row = first; row <= last; row++) {
        if (search->kinds[row] != ROW_DATA) continue;
        const double *values = get_values(search, row);
        exclude_from_row_set(&others, &all, &search->profile, values);
        if (row != first && row != last)
            test_run(search, row, &others, 1);
        else if (is_dominant_sum(&search->profile, values, &others))
            mark_row(search, row, ROW_SUM);
        else if (!test_row(search, row, &others, STATISTIC_SUM, 2))
            test_row(search, row, &others, STATISTIC_MEAN, 2);
    }
}

/* In a long-format table, "Total" is a category whose rows can be far from those that they sum. Together they equal
 * the rows of the other categories together. */
static void find_total_category(struct search *search, uint64_t column_bit)
{
    struct row_set totals = *search->omitted_labeled_rows, others = {};
    for (size_t row = 0; row < search->row_count; row++) {
        merge_row_sets(&others, &search->profile, search->rows[row].omitted_rows);
        if (search->kinds[row] == ROW_DATA)
            add_row(search, row, search->rows[row].label_columns & column_bit ? &totals : &others);
    }
    subtract_row_set(&others, &search->profile, search->omitted_labeled_rows);
    if (totals.row_count < 2 || others.row_count < 2 * totals.row_count) return;

    double sums[MAX_PROFILED_COLUMNS];
    for (size_t i = 0; i < search->profile.column_count; i++) sums[i] = totals.columns[i].sum;
    if (estimate_match_probability(&search->profile, sums, &others, STATISTIC_SUM, true) > UNLABELED_LIMIT) return;
    for (size_t row = 0; row < search->row_count; row++)
        if (search->rows[row].label_columns & column_bit) mark_row(search, row, ROW_SUM);
}

static void find_summaries_by_values(struct search *search, double labeled_limit)
{
    memset(search->kinds, ROW_DATA, search->row_count * sizeof *search->kinds);
    search->summary_count = 0;
    search->labeled_limit = labeled_limit;
    /* A second round finds the summaries that were hidden by those of the first. */
    for (int round = 0; round == 0 || (round == 1 && search->summary_count > 0); round++) {
        find_adjacent_summaries(search, false);
        find_adjacent_summaries(search, true);
        find_table_summaries(search);
    }
    uint64_t label_columns = 0;
    for (size_t row = 0; row < search->row_count; row++) label_columns |= search->rows[row].label_columns;
    for (uint64_t column_bit = 1; column_bit; column_bit <<= 1)
        if (label_columns & column_bit) find_total_category(search, column_bit);
}

/* The digest holds no text, so the few labels that are needed are read again. */
static struct record_reader open_records_at_line(const struct table *table, int64_t line)
{
    struct text_position position = table->first_row;
    struct chunk chunk = {.start = position};
    while (position.line <= line && read_chunk(&table->file.input, table->file.options, &position, &chunk)) continue;
    free(chunk.text);
    struct record_reader records = open_records(&table->file, chunk.start);
    while (read_record(&records) && records.start.line < line) continue;
    return records;
}

static bool is_unique_in_column(const struct table *table, size_t column_index, const char *text)
{
    struct record_reader records = open_records(&table->file, table->first_row);
    int count = 0;
    while (count < 2 && read_record(&records)) count += strcmp(get_field(&records, column_index), text) == 0;
    close_records(&records);
    return count == 1;
}

static bool has_unique_summary_label(const struct table *table, const struct digest_row *row)
{
    if (row->label != LABEL_SUMMARY) return false;
    struct record_reader records = open_records_at_line(table, row->line);
    bool is_unique = false;
    for (size_t i = 0; i < records.field_count && !is_unique; i++)
        is_unique = classify_label(get_field(&records, i)) == LABEL_SUMMARY &&
                    is_unique_in_column(table, i, get_field(&records, i));
    close_records(&records);
    return is_unique;
}

/* Weighted means, medians and the like cannot be recomputed from the table. */
static void find_summaries_by_labels(struct search *search)
{
    const size_t row_count = search->row_count;
    for (size_t row = 0; row < row_count; row++) {
        const bool is_outermost = row == 0 || row == row_count - 1;
        if (search->rows[row].label == LABEL_SUBTOTAL ||
            (is_outermost && has_unique_summary_label(search->table, &search->rows[row])))
            mark_row(search, row, ROW_LABELED);
    }
    /* A footer is the labeled rows at the end of the table, if one of them is a summary. */
    size_t footer_start = row_count;
    bool has_summary = false;
    while (footer_start > 0 && search->rows[footer_start - 1].label != LABEL_ORDINARY) {
        footer_start--;
        has_summary |= search->kinds[footer_start] != ROW_DATA;
    }
    if (!has_summary || footer_start == 0) return;
    for (size_t row = footer_start; row < row_count; row++)
        if (search->rows[row].label != LABEL_SUMMARY_WORD) mark_row(search, row, ROW_LABELED);
}

/* The argument of --skip for the summary rows. The caller frees it. */
static char *format_line_ranges(const struct search *search)
{
    const size_t capacity = search->summary_count * sizeof ",9223372036854775807";
    char *text = resize_array(nullptr, capacity, 1);
    size_t length = 0;
    for (size_t row = 0; row < search->row_count; row++) {
        if (search->kinds[row] == ROW_DATA) continue;
        const size_t first = row;
        while (row + 1 < search->row_count && search->kinds[row + 1] != ROW_DATA && !search->rows[row + 1].omitted_rows)
            row++;
        length += snprintf(text + length, capacity - length, "%s%" PRId64, length ? "," : "", search->rows[first].line);
        if (row > first) length += snprintf(text + length, capacity - length, "-%" PRId64, search->rows[row].line);
    }
    return text;
}

[[noreturn]] static void report_summary_rows(const struct search *search)
{
    static const char *const DESCRIPTIONS[] = {
        [ROW_SUM] = "the sum of", [ROW_MEAN] = "the mean of", [ROW_LABELED] = "labeled as a summary of"};
    const struct table *table = search->table;
    size_t row = 0;
    while (search->kinds[row] == ROW_DATA) row++;

    char subject[sizeof(struct display_text) + 16] = "this row";
    struct record_reader records = open_records_at_line(table, search->rows[row].line);
    for (size_t i = table->column_count; i-- > 0;) {
        const char *field = get_field(&records, i);
        if (!is_feature(&table->columns[i]) && *field && classify_label(field) == search->rows[row].label)
            snprintf(subject, sizeof subject, "the row \"%s\"", format_for_message(field).text);
    }
    close_records(&records);
    exit_at(locate_line(table->file.input.path, search->rows[row].line),
            "%s is %s other rows; leave out %zu summary row%s with --skip %s, or give --keep-summary-rows if they are "
            "data",
            subject, DESCRIPTIONS[search->kinds[row]], search->summary_count, search->summary_count == 1 ? "" : "s",
            format_line_ranges(search));
}

void reject_summary_rows(const struct table *table, const struct row_digest *digest)
{
    struct search search = {.table = table,
                            .rows = digest->rows,
                            .row_count = digest->row_count,
                            .values = digest->values,
                            .omitted_labeled_rows = &digest->omitted_labeled_rows,
                            .profile = get_digest_profile(digest),
                            .kinds = resize_array(nullptr, digest->row_count, sizeof *search.kinds)};
    for (size_t row = 0; row < search.row_count; row++) search.labeled_count += is_labeled(&search, row);
    find_summaries_by_values(&search, LABELED_LIMIT);

    /* Where most labeled rows match nothing, the label is a category, as in a rating of "average". */
    size_t confirmed_count = 0;
    for (size_t row = 0; row < search.row_count; row++)
        confirmed_count += is_labeled(&search, row) && search.kinds[row] != ROW_DATA;
    if (confirmed_count > 0 && 2 * confirmed_count <= search.labeled_count)
        find_summaries_by_values(&search, UNLABELED_LIMIT / (double)search.labeled_count);

    find_summaries_by_labels(&search);
    if (search.summary_count > 0) report_summary_rows(&search);
    free(search.kinds);
}
