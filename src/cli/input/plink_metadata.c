/* plink_metadata.c: reads .bim and .fam files, which have six whitespace-separated fields on each line. */
#include "cli/input/plink_metadata.h"

#include "cli/input/line_reader.h"
#include "cli/support/cli_util.h"

#include <strings.h>

constexpr size_t FIELD_COUNT = 6;
enum { BIM_CHROMOSOME = 0, BIM_ID = 1, BIM_POSITION = 3, BIM_FIRST_ALLELE = 4, BIM_SECOND_ALLELE = 5 };

/* PLINK 1 numbers the human X, Y, XY and MT from 23 to 26. */
constexpr long FIRST_HUMAN_SEX_CODE = 23;
constexpr long LAST_HUMAN_CODE = 26;

/* NUL-terminated strings, one after another. */
struct string_pool {
    char *text;
    size_t size, capacity, count;
};

/* Appends the concatenation of `parts`, which ends with nullptr. */
static void append_string(struct string_pool *pool, const char *const *parts)
{
    for (; *parts; parts++) {
        pool->text = reserve_array(pool->text, &pool->capacity, pool->size + strlen(*parts) + 1, 1);
        pool->size = stpcpy(pool->text + pool->size, *parts) - pool->text;
    }
    pool->size++;
    pool->count++;
}

static const char **index_strings(const struct string_pool *pool)
{
    const char **strings = resize_array(nullptr, pool->count, sizeof *strings), *next = pool->text;
    for (size_t i = 0; i < pool->count; i++, next += strlen(next) + 1) strings[i] = next;
    return strings;
}

[[nodiscard]] static bool read_record(struct line_reader *reader, const struct string_pool *pool)
{
    if (!read_line(reader)) {
        if (pool->count == 0) exit_at(locate_file(reader->location.path), "the file is empty");
        return false;
    }
    if (reader->token_count != FIELD_COUNT)
        exit_at(reader->location, "the line must have %zu fields, not %zu", FIELD_COUNT, reader->token_count);
    return true;
}

/* Returns the chromosome's number, 0 for another contig, or -1 for a sex or mitochondrial chromosome by name. */
static long parse_chromosome(const char *code)
{
    static const char *const NON_AUTOSOMES[] = {"X", "Y", "XY", "M", "MT", "PAR1", "PAR2"};
    if (strncasecmp(code, "chr", 3) == 0) code += 3;
    char *end = nullptr;
    const long number = strtol(code, &end, 10);
    if (!*end) return number > 0 ? number : 0;
    for (size_t i = 0; i < sizeof NON_AUTOSOMES / sizeof *NON_AUTOSOMES; i++)
        if (strcasecmp(code, NON_AUTOSOMES[i]) == 0) return -1;
    return 0;
}

struct variant_list read_variants(struct input_file file)
{
    struct line_reader reader = open_lines(&file);
    struct string_pool pool = {};
    long *chromosomes = nullptr;
    size_t count = 0, capacity = 0;
    bool has_human_codes = true;
    for (const char *const *fields = reader.tokens; read_record(&reader, &pool); count++) {
        for (int allele = BIM_FIRST_ALLELE; allele <= BIM_SECOND_ALLELE; allele++) {
            const char *by_id[] = {fields[BIM_ID], "_", fields[allele], nullptr};
            const char *by_position[] = {fields[BIM_CHROMOSOME], ":",    fields[BIM_POSITION], "_",
                                         fields[allele],         nullptr};
            append_string(&pool, strcmp(fields[BIM_ID], ".") == 0 ? by_position : by_id);
        }
        chromosomes = reserve_array(chromosomes, &capacity, count + 1, sizeof *chromosomes);
        chromosomes[count] = parse_chromosome(fields[BIM_CHROMOSOME]);
        has_human_codes &= chromosomes[count] <= LAST_HUMAN_CODE;
    }
    close_lines(&reader);
    close_input_file(&file);

    const struct variant_list variants = {count, index_strings(&pool), allocate_zeroed(count, sizeof(bool)), pool.text};
    for (size_t i = 0; i < count; i++)
        variants.is_autosomal[i] = chromosomes[i] >= 0 && (chromosomes[i] < FIRST_HUMAN_SEX_CODE || !has_human_codes);
    free(chromosomes);
    return variants;
}

struct sample_list read_samples(struct input_file file)
{
    struct line_reader reader = open_lines(&file);
    struct string_pool pool = {};
    while (read_record(&reader, &pool))
        for (size_t i = 0; i < 2; i++) append_string(&pool, (const char *[]){reader.tokens[i], nullptr});
    close_lines(&reader);
    close_input_file(&file);
    return (struct sample_list){pool.count / 2, index_strings(&pool), pool.text};
}
