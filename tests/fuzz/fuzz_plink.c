/* fuzz_plink.c: the .bed, .bim and .fam readers, with one or all of the files edited. */
#include "reader_harness.h"

enum { BED, BIM, FAM, FILE_COUNT };

static const char *const FILES[FILE_COUNT] = {
    [BED] = BED_MAGIC "\x01\xE4\x02\x1B\x03\x55\x01\xFF\x03",
    [BIM] = "1\trs1\t0\t10\tA\tG\nchr2 . 0 20 C T\r\n3 rs3 0 30 A C\nX rs4 0.5 40 AT A",
    [FAM] = "f1 a 0 0 1 -9\nf1 b 0 0 2 -9\n\nf2 c a b 0 1\nf2 d 0 0 0 2\nf3 e 0 0 0 -9\n",
};
static const char *const TOKENS[] = {"",     " ", "\n", ".", "chr", "MT", "rs1", "23", "38", "-1", "1 rs5 0 5 A G\n",
                                     nullptr};

static struct dataset *open_files(const struct file_contents *files, const struct read_options *options)
{
    return open_bed(create_memory_file(&files[BED]), create_memory_file(&files[BIM]), create_memory_file(&files[FAM]),
                    options);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    data_provider *provider = &(data_provider){data, size};
    const char *names[] = {"rs4_A", "chr2:20_C", "rs1_G"};
    struct read_options options = {.keeps_all_chromosomes = consume_one_in(provider, 2)};
    if (consume_one_in(provider, 2)) options.expected_features = (struct string_list){names, 3};
    const int block_rows = 1 + consume_index(provider, 6), edited_file = consume_index(provider, FILE_COUNT + 1);
    struct file_contents files[FILE_COUNT];
    for (int i = 0; i < FILE_COUNT; i++)
        files[i] = consume_file(i == edited_file || edited_file == FILE_COUNT ? provider : &(data_provider){}, FILES[i],
                                strlen(FILES[i]), TOKENS);
    read_dataset(open_files, files, &options, block_rows);
    return 0;
}
