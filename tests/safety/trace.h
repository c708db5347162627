/* trace.h: records the code paths that the library takes, and disables fast paths. A set is a mask of PATH() bits. */
#pragma once

#include "fixture.h"

/* Clears the record, and disables `disabled_paths` until the next call. */
void start_trace(path_set disabled_paths);
path_set get_traced_paths(void);

const char *get_path_name(pca_path path);

/* Fails with the names of the `expected` paths that `actual` lacks. */
void assert_paths_taken(path_set actual, path_set expected);

/* Whether the instruction set, the thread count and the list of call cases are those that the expected paths assume. */
bool are_paths_predictable(void);
