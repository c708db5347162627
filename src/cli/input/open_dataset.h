/* open_dataset.h: opens an input file of any supported format. */
#pragma once

#include "cli/input/dataset.h"

/* If `options` expects named features and the file has names too, the dataset has those features in that order.
 * Otherwise it must have the expected number. `options` must outlive the dataset. */
struct dataset *open_dataset(const struct read_options *options);

void close_dataset(struct dataset *dataset);
