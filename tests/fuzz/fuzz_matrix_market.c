/* fuzz_matrix_market.c: the Matrix Market reader, on edits of a file of each kind. */
#include "reader_harness.h"

static const char *const FILES[] = {
    MATRIX_MARKET_MAGIC " matrix coordinate real general\n% note\n3 2 4\n3 2 1.5\n1 1 -2\n\n2 1 +4e1\n1 1 7\n",
    MATRIX_MARKET_MAGIC " matrix coordinate pattern symmetric\r\n3 3 3\r\n1 1\r\n3 1\r\n3 2",
    MATRIX_MARKET_MAGIC " matrix coordinate integer skew-symmetric\n3 3 2\n2 1 5\n3 1 -1\n",
    MATRIX_MARKET_MAGIC " matrix array real general\n3 2\n1\n2\n3\n4\n5\n6\n",
    MATRIX_MARKET_MAGIC " matrix array real symmetric\n2 2\n1\n2\n3\n",
    MATRIX_MARKET_MAGIC " matrix array real skew-symmetric\n3 3\n1\n2\n3\n",
};
static const char *const TOKENS[] = {"",  " ", "\n",  "%",     "0",          "1",          "2",    "3",
                                     "-", "+", "nan", "1e999", "2147483647", "2147483648", nullptr};

static struct dataset *open_files(const struct file_contents *files, const struct read_options *options)
{
    return open_matrix_market(create_memory_file(files), options);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    data_provider *provider = &(data_provider){data, size};
    const char *valid = FILES[consume_index(provider, sizeof FILES / sizeof *FILES)];
    const int block_rows = 1 + consume_index(provider, 4);
    const struct file_contents file = consume_file(provider, valid, strlen(valid), TOKENS);
    check_transposed_reads(open_files, &file, block_rows);
    return 0;
}
