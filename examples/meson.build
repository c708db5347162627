# The C examples. They use only the public header of the library.

pca_wine = executable('pca-wine', 'c/wine.c', dependencies: [pca_dep, math])
pca_monitor = executable('pca-monitor', 'c/monitor.c', c_args: cli_args, dependencies: [pca_dep, math])
pca_out_of_core = executable(
  'pca-out-of-core',
  files('c/out-of-core/checkpoint.c', 'c/out-of-core/main.c', 'c/out-of-core/partial_file.c'),
  cli_shared_sources,
  include_directories: source_includes,
  c_args: cli_args,
  dependencies: [pca_dep, math],
)
