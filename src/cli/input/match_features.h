/* match_features.h: finds a model's features among a file's columns, by name. */
#pragma once

#include "cli/input/read_options.h"

/* Returns the index in `available` of each expected name, for free(). A name also matches with the apostrophe that the
 * CSV writer may have put before it. Null elements of `available` match nothing. Exits if a name is absent, or if it is
 * repeated and the columns are not in the expected order. `noun` is the format's term for a column. */
size_t *match_features(const char *path, const char *noun, const struct string_list *expected,
                       const struct string_list *available);
