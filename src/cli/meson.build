# The pca program: a client of libpca's public API, with its own copy of the atomic file writer.

cli_args = ['-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64']

# The out-of-core example compiles these too.
cli_shared_sources = files('support/cli_util.c', 'support/output_file.c', 'support/progress.c') + atomic_file_source

cli_option = get_option('cli').disable_auto_if(meson.is_subproject())
build_cli = add_languages('cpp', native: false, required: cli_option)
if build_cli
  build_cli = meson.get_compiler('cpp').has_header('fast_float/fast_float.h', required: cli_option)
endif
if not build_cli
  subdir_done()
endif

cli_dependencies = [pca_dep, math, threads, zlib]

# The fuzz targets link this too.
cli_readers = static_library(
  'cli-readers',
  'csv/chunk.c',
  'csv/dialect.c',
  'csv/encoding.c',
  'csv/number_format.c',
  'csv/parse_field.c',
  'csv/records.c',
  'csv/row_digest.c',
  'csv/select_features.c',
  'csv/summary_label.c',
  'csv/summary_match.c',
  'csv/summary_rows.c',
  'csv/table.c',
  'csv/table_scan.c',
  'input/dataset.c',
  'input/line_reader.c',
  'input/match_features.c',
  'input/open_dataset.c',
  'input/plink_metadata.c',
  'input/read_bed.c',
  'input/read_csv.c',
  'input/read_matrix_market.c',
  'input/read_npy.c',
  'support/input_file.c',
  'support/message.c',
  'support/number_text.cpp',
  'support/pipeline.c',
  cli_shared_sources,
  include_directories: source_includes,
  c_args: cli_args,
  # Meson accepts this standard as `cpp_std` only from 1.1.
  cpp_args: '-std=c++23',
  dependencies: cli_dependencies,
)

pca_program = executable(
  'pca',
  'arguments.c',
  'fit.c',
  'main.c',
  'output/analysis.c',
  'output/biplot.c',
  'output/categories.c',
  'output/diagnostics.c',
  'output/loading_vectors.c',
  'output/report.c',
  'output/results.c',
  'output/score_reader.c',
  'output/scree.c',
  'output/svg.c',
  'output/table_writer.c',
  'output/write_csv.c',
  'usage.c',
  include_directories: source_includes,
  c_args: cli_args,
  link_with: cli_readers,
  dependencies: cli_dependencies,
  install: true,
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
)
install_man('pca.1')
