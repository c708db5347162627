/* fuzz_csv.c: the CSV reader, with any options. Its result must not depend on where the file is split into chunks. */
#include "invariants.h"
#include "reader_harness.h"

#include <math.h>

static const char *const TABLES[] = {
    "x,name,y\n6,a,8\n-6,\"b, \"\"c\"\"\n\",-8\n\n4,c,NA\n-4,d,3e0\n0,e,0\n",
    "\xEF\xBB\xBFTitle\r\n;x;y;;\r\n1;1,5;1.200,5;;\r\n2;2,25;7;;\r\n3;-3;0,5;;\r\n4;9;;;\r\n5;1;2;;\r\n",
    "\"x\" \"y\"\n\"r1\" 5.3 19\n\"r2\" 0.1 2.4\n\"r3\" 2.6 15.3\n",
    "   x     y\r 1.5    20\r12.5 1'300\r",
    "store\tx\ty\nnorth\t12\t80\nsouth\t77\t21\neast\t40\t55\nTotal\t129\t157\nwest\t65\t33\n",
    "1,6,8\n2,-6,-8\n3,4,-3\n4,-4,3\n5,0,0",
};
static const char *const TOKENS[] = {"",   ",",     ";",      "\t",       " ",    "|",    "\"",     "\"\"",   "\n",
                                     "\r", "\r\n",  ".",      "-",        "+",    "0",    "1",      "1,000",  "1e999",
                                     "NA", "1e308", "1e-320", "Subtotal", "Mean", "id",   "\u00A0", "\u2212", "\u20AC",
                                     "%",  "#",     "-200",   "inf",      "x",    nullptr};

static struct dataset *open_files(const struct file_contents *files, const struct read_options *options)
{
    return open_csv(create_memory_file(files), options);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    data_provider *provider = &(data_provider){data, size};
    const char *names[] = {"y", "x"};
    struct line_range skipped = {1 + consume_index(provider, 8), 0};
    skipped.last = skipped.first + consume_index(provider, 2);
    /* The harness cannot stop other threads when a reader exits. */
    struct read_options options = {.thread_count = 1, .skipped_lines = &skipped, .chunk_size = 2 * MAX_FILE_SIZE};
    options.skipped_range_count = consume_one_in(provider, 8);
    options.encoding = consume_one_in(provider, 32) ? "WINDOWS-1252" : "UTF-8";
    options.missing_code = consume_one_in(provider, 4) ? -200 : NAN;
    options.drops_incomplete = consume_one_in(provider, 3);
    options.allows_missing = !options.drops_incomplete && !consume_one_in(provider, 4);
    options.keeps_summary_rows = !consume_one_in(provider, 8);
    if (consume_one_in(provider, 4)) options.header = consume_one_in(provider, 2) ? HEADER_PRESENT : HEADER_ABSENT;
    if (consume_one_in(provider, 8)) options.delimiter = ",;\t "[consume_index(provider, 4)];
    if (consume_one_in(provider, 8)) options.decimal_separator = ".,"[consume_index(provider, 2)];
    if (consume_one_in(provider, 8)) options.label_column = "2";
    if (consume_one_in(provider, 4)) options.expected_features = (struct string_list){names, 2};
    const int small_chunk_size = 2 + consume_index(provider, 40), block_rows = 1 + consume_index(provider, 4);

    const char *table = TABLES[consume_index(provider, sizeof TABLES / sizeof *TABLES)];
    const struct file_contents file = consume_file(provider, table, strlen(table), TOKENS);
    const struct dataset_digest whole = read_dataset(open_files, &file, &options, MAX_FILE_SIZE);
    options.chunk_size = small_chunk_size;
    options.keeps_summary_rows = true;
    const struct dataset_digest split = read_dataset(open_files, &file, &options, block_rows);
    if (!whole.is_accepted) return 0;
    REQUIRE(split.row_count == whole.row_count && split.feature_count == whole.feature_count);
    REQUIRE(split.value_hash == whole.value_hash && split.label_hash == whole.label_hash);
    return 0;
}
