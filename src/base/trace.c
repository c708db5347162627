/* trace.c: the default trace functions, in a separate object file so that --wrap intercepts every call. */
#include "base/trace.h"

void pca_record_path(pca_path)
{
}

bool pca_is_path_enabled(pca_path)
{
    return true;
}
