/* categories.c: counts labels in sorted arrays of bounded size. */
#include "cli/output/categories.h"

#include "cli/support/cli_util.h"

constexpr size_t MAX_SELECTED_COLUMN_VALUES = 10'000;

/* With strverscmp, "batch 2" comes before "batch 10". */
static int compare_texts(const void *first, const void *second)
{
    return strverscmp(((const struct category *)first)->text, ((const struct category *)second)->text);
}

static int compare_by_decreasing_count(const void *first, const void *second)
{
    const int64_t a = ((const struct category *)first)->row_count, b = ((const struct category *)second)->row_count;
    return a == b ? compare_texts(first, second) : a > b ? -1 : 1;
}

struct category_counter *create_category_counters(const struct dataset *dataset)
{
    return allocate_zeroed(dataset->label_count, sizeof(struct category_counter));
}

static void count_label(struct category_counter *counter, const char *text, size_t max_count)
{
    size_t low = 0;
    for (size_t high = counter->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const int order = strverscmp(counter->categories[middle].text, text);
        if (order == 0) {
            counter->categories[middle].row_count++;
            return;
        }
        *(order < 0 ? &low : &high) = middle + (order < 0);
    }
    counter->has_overflowed |= counter->count == max_count;
    if (counter->has_overflowed) return;
    struct category *categories = counter->categories =
        reserve_array(counter->categories, &counter->capacity, counter->count + 1, sizeof *categories);
    memmove(categories + low + 1, categories + low, (counter->count++ - low) * sizeof *categories);
    categories[low] = (struct category){copy_string(text), 1};
}

void count_categories(const struct dataset *dataset, const struct row_block *block, struct category_counter *counters)
{
    for (size_t i = 0; i < dataset->label_count; i++) {
        const struct label_column *column = &dataset->label_columns[i];
        if (!column->is_selected && (column->is_excluded || counters[i].has_overflowed)) continue;
        for (int64_t row = 0; row < block->matrix.rows; row++)
            count_label(&counters[i], block->labels[row * dataset->label_count + i],
                        column->is_selected ? MAX_SELECTED_COLUMN_VALUES : MAX_CATEGORIES);
    }
}

void free_category_counters(const struct dataset *dataset, struct category_counter *counters)
{
    for (size_t i = 0; i < dataset->label_count; i++) {
        for (size_t j = 0; j < counters[i].count; j++) free(counters[i].categories[j].text);
        free(counters[i].categories);
    }
    free(counters);
}

/* Returns `label_count` if no column is suitable. */
static size_t select_column(const struct dataset *dataset, const struct category_counter *counters)
{
    size_t best = dataset->label_count;
    for (size_t i = 0; i < dataset->label_count; i++) {
        if (dataset->label_columns[i].is_selected) return i;
        const size_t count = counters[i].count;
        const bool is_suitable = count >= 2 && count < (size_t)dataset->row_count && !counters[i].has_overflowed;
        if (is_suitable && (best == dataset->label_count || count < counters[best].count)) best = i;
    }
    return best;
}

struct categories select_categories(const struct dataset *dataset, struct category_counter *counters)
{
    const size_t index = select_column(dataset, counters);
    if (index == dataset->label_count) return (struct categories){};
    const struct category_counter *counter = &counters[index];
    struct categories selected = {.column = &dataset->label_columns[index],
                                  .column_index = index,
                                  .count = counter->count < MAX_CATEGORIES ? counter->count : MAX_CATEGORIES,
                                  .is_other_count_partial = counter->has_overflowed};
    selected.other_count = counter->count - selected.count;
    qsort(counter->categories, counter->count, sizeof *counter->categories, compare_by_decreasing_count);
    qsort(counter->categories, selected.count, sizeof *counter->categories, compare_texts);
    for (size_t i = 0; i < selected.count; i++) selected.labels[i] = counter->categories[i].text;
    return selected;
}

size_t find_category(const struct categories *categories, const char *const *row_labels)
{
    size_t index = 0;
    while (index < categories->count && strcmp(categories->labels[index], row_labels[categories->column_index]) != 0)
        index++;
    return index;
}
