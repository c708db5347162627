/* validate.h: validates input and output descriptors before any element is accessed. */
#pragma once

#include "base/context.h"

/* Properties of a sparse input's lines: its rows in CSR, its columns in CSC. */
typedef struct pca_pattern {
    int64_t max_line_length;
    bool is_non_canonical; /* the indices of some line are not strictly increasing, so it may have duplicates */
} pca_pattern;

/* Checks the scalar fields of `x`, and dereferences none of its pointers. `name` identifies it in error messages. */
[[nodiscard]] bool pca_check_sizes(pca_context *context, const pca_input *x, const char *name);

/* Checks all of `x` except the contents of its values and weights. */
[[nodiscard]] bool pca_check_input(pca_context *context, const pca_input *x, const char *name, pca_pattern *pattern);

/* Checks that `output` is a valid input->rows x `cols` matrix that overlaps neither itself nor the valid `input`. */
[[nodiscard]] bool pca_check_output(pca_context *context, const pca_output *output, const char *name,
                                    const pca_input *input, int64_t cols);

/* The last of those checks alone, for a valid and nonempty `output`. */
[[nodiscard]] bool pca_check_disjoint(pca_context *context, const pca_output *output, const char *name,
                                      const pca_input *input);
