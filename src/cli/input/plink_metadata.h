/* plink_metadata.h: the variants of a .bim file and the samples of a .fam file. */
#pragma once

#include "cli/input/read_options.h"
#include "cli/support/input_file.h"

struct variant_list {
    size_t count;
    /* Variant i has 2i and 2i + 1: "ID_ALLELE" for its first and second allele, as PLINK names a dosage column. A
     * missing ID is replaced by "CHROMOSOME:POSITION". */
    const char **names;
    bool *is_autosomal;
    char *text; /* the storage of `names` */
};

struct sample_list {
    size_t count;
    const char **ids; /* Sample i has 2i and 2i + 1: its family ID and its individual ID. */
    char *text;       /* the storage of `ids` */
};

/* Each closes `file`, and exits if it is invalid or empty. */
struct variant_list read_variants(struct input_file file);
struct sample_list read_samples(struct input_file file);
