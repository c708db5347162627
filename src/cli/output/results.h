/* results.h: writes the results of an analysis. */
#pragma once

#include "cli/output/analysis.h"
#include "cli/support/output_file.h"

/* The sizes, the variance table and the leading loadings, for a terminal. */
void write_report(FILE *file, const struct analysis *analysis);

/* Tables; see table_writer.h. */
void write_scores(const struct output_file *output, const struct analysis *analysis);
void write_loadings(const struct output_file *output, const struct analysis *analysis);
void write_reconstruction(const struct output_file *output, const struct analysis *analysis);
void write_imputed(const struct output_file *output, const struct analysis *analysis);
void write_diagnostics(const struct output_file *output, const struct analysis *analysis);

/* SVG. A biplot needs two components. */
void write_scree(const struct output_file *output, const struct analysis *analysis);
void write_biplot(const struct output_file *output, const struct analysis *analysis);

/* The library's saved format. */
void write_model(const struct output_file *output, const struct analysis *analysis);
