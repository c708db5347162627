/* arguments.h: the parsed command line. */
#pragma once

#include "cli/input/read_options.h"
#include "cli/usage.h"

#include <pca/pca.h>

/* OUTPUT_TABLE is the one result of a command that applies a model. */
enum output : unsigned char {
    OUTPUT_MODEL,
    OUTPUT_SCORES,
    OUTPUT_LOADINGS,
    OUTPUT_SCREE,
    OUTPUT_BIPLOT,
    OUTPUT_TABLE,
    OUTPUT_COUNT
};

struct arguments {
    enum command command;
    const char *model_path; /* to read */
    struct read_options input;
    const char *output_paths[OUTPUT_COUNT]; /* nullptr for a result that is not requested */

    int64_t component_count;  /* 0 if not given */
    double variance_fraction; /* 0 if not given */
    bool scales, whitens, cross_validates;
    pca_backend backend;
    pca_missing_policy missing_policy; /* PCA_MISSING_ERROR if not given */
};

/* Exits on --help, --version or an invalid command line. */
struct arguments parse_arguments(int argc, char **argv);
void free_arguments(struct arguments *arguments);
