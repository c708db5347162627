/* match_features.c: a binary search in the sorted names. */
#include "cli/input/match_features.h"

#include "cli/support/cli_util.h"
#include "cli/support/message.h"

constexpr size_t NOT_FOUND = SIZE_MAX;

struct entry {
    const char *name;
    size_t index;
    size_t use_count; /* of its name, in the first entry with that name */
};

static int compare_entries(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    const int order = strcmp(a->name, b->name);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static size_t find_first_entry(const struct entry *entries, size_t count, const char *name)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (strcmp(entries[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && strcmp(entries[low].name, name) == 0 ? low : NOT_FOUND;
}

/* Returns the next unused column with this name. */
static size_t take_column(struct entry *entries, size_t count, const char *name)
{
    size_t first = find_first_entry(entries, count, name);
    if (first == NOT_FOUND) {
        char *prefixed_name = concatenate_strings("'", name);
        first = find_first_entry(entries, count, prefixed_name);
        free(prefixed_name);
    }
    if (first == NOT_FOUND) return NOT_FOUND;
    const size_t next = first + entries[first].use_count++;
    return next < count && strcmp(entries[next].name, entries[first].name) == 0 ? entries[next].index : NOT_FOUND;
}

static void reject_ambiguous_names(const char *path, const char *noun, const struct entry *entries, size_t count,
                                   bool is_in_order)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(entries[end].name, entries[first].name) == 0) end++;
        const size_t use_count = entries[first].use_count;
        if (use_count > 0 && end - first > 1 && (!is_in_order || use_count != end - first))
            exit_at(locate_file(path), "%zu %ss are named \"%s\", so they cannot be matched to the model by name",
                    end - first, noun, format_for_message(entries[first].name).text);
    }
}

size_t *match_features(const char *path, const char *noun, const struct string_list *expected,
                       const struct string_list *available)
{
    struct entry *entries = resize_array(nullptr, available->count, sizeof *entries);
    size_t count = 0;
    for (size_t i = 0; i < available->count; i++)
        if (available->strings[i]) entries[count++] = (struct entry){.name = available->strings[i], .index = i};
    qsort(entries, count, sizeof *entries, compare_entries);

    size_t *indices = resize_array(nullptr, expected->count, sizeof *indices), absent_count = 0;
    const char *absent_name = nullptr;
    bool is_in_order = true;
    for (size_t i = 0; i < expected->count; i++) {
        indices[i] = take_column(entries, count, expected->strings[i]);
        if (indices[i] == NOT_FOUND && absent_count++ == 0) absent_name = expected->strings[i];
        is_in_order &= i == 0 || indices[i] > indices[i - 1];
    }
    if (absent_count > 0)
        exit_at(locate_file(path), "the model needs the %s \"%s\", which is absent (%zu of %zu absent)", noun,
                format_for_message(absent_name).text, absent_count, expected->count);
    reject_ambiguous_names(path, noun, entries, count, is_in_order);
    free(entries);
    return indices;
}
