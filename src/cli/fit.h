/* fit.h: fits a model to a dataset, as the command line specifies. */
#pragma once

#include "cli/arguments.h"
#include "cli/output/analysis.h"

#include <stdio.h>

/* Prints the errors of a cross-validation to `report`. */
struct analysis fit_dataset(struct dataset *dataset, const struct arguments *arguments, FILE *report);
