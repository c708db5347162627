/* readers.h: opens a dataset in each supported format. Each function takes over `file`, and exits if it is invalid. */
#pragma once

#include "cli/input/dataset.h"

#define NPY_MAGIC "\x93NUMPY"
#define MATRIX_MARKET_MAGIC "%%MatrixMarket"
#define BED_MAGIC "\x6C\x1B"

struct dataset *open_csv(struct input_file file, const struct read_options *options);
struct dataset *open_npy(struct input_file file, const struct read_options *options);
struct dataset *open_matrix_market(struct input_file file, const struct read_options *options);

/* `variants` and `samples` are the .bim and .fam files. */
struct dataset *open_bed(struct input_file file, struct input_file variants, struct input_file samples,
                         const struct read_options *options);
