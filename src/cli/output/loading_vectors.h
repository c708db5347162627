/* loading_vectors.h: draws the features of a biplot as labeled arrows. */
#pragma once

#include "cli/output/analysis.h"
#include "cli/output/svg.h"

/* Draws the top features whose arrows are long enough to see, and returns their number. An arrow is the feature's
 * loadings times the components' standard deviations, and one factor scales them all to fit the axes. */
size_t draw_loading_vectors(FILE *file, const struct analysis *analysis, const struct axis *x, const struct axis *y);
