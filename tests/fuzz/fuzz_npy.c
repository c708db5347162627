/* fuzz_npy.c: the .npy reader, on edited headers and any amount of data. */
#include "reader_harness.h"

#include <stdio.h>

static const char *const TYPES[] = {"f8", "f4", "f2", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"};
static const char *const TOKENS[] = {
    "",     " ", "'", ":", ",", "(", ")", "0", "1", "-", "L", "True", "shape", "4294967296", "9223372036854775807",
    nullptr};

static struct dataset *open_files(const struct file_contents *files, const struct read_options *options)
{
    return open_npy(create_memory_file(files), options);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    data_provider *provider = &(data_provider){data, size};
    const char *type = TYPES[consume_index(provider, sizeof TYPES / sizeof *TYPES)];
    const char byte_order = "<>|"[consume_index(provider, 3)];
    const int rows = 1 + consume_index(provider, 4), cols = 1 + consume_index(provider, 4);
    const int version = 1 + consume_index(provider, 3), block_rows = 1 + consume_index(provider, 4);
    const int prefix_size = version == 1 ? 10 : 12, data_offset = 80 + consume_index(provider, 3);

    char valid[256] = NPY_MAGIC;
    valid[6] = (char)version;
    valid[8] = (char)(data_offset - prefix_size);
    (void)snprintf(valid + prefix_size, data_offset - prefix_size,
                   "{'descr': '%c%s', 'fortran_order': %s, 'shape': (%d, %d), }", byte_order, type,
                   consume_one_in(provider, 2) ? "True" : "False", rows, cols);
    const int valid_size = data_offset + rows * cols * (type[1] - '0');
    for (int i = data_offset; i < valid_size; i++) valid[i] = (char)(37 * i);
    const struct file_contents file = consume_file(provider, valid, valid_size, TOKENS);
    check_transposed_reads(open_files, &file, block_rows);
    return 0;
}
