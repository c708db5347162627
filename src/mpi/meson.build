# libpca-mpi: a client of libpca's public API, built when MPI is found.

mpi = dependency('mpi', language: 'c', required: get_option('mpi').disable_auto_if(meson.is_subproject()))
if not mpi.found()
  subdir_done()
endif

pca_mpi_sources = files('fit.c', 'communicator.c')
pca_mpi_internal_headers = include_directories('..')
pca_mpi_exports = '-Wl,--version-script=' + (meson.current_source_dir() / 'pca-mpi.map')
libpca_mpi = library(
  'pca-mpi',
  pca_mpi_sources,
  include_directories: pca_mpi_internal_headers,
  dependencies: [pca_dep, mpi],
  link_args: cc.get_supported_link_arguments(pca_mpi_exports),
  link_depends: 'pca-mpi.map',
  version: meson.project_version(),
  install: true,
  install_rpath: '$ORIGIN',
)
pca_mpi_dep = declare_dependency(link_with: libpca_mpi, dependencies: [pca_dep, mpi])
meson.override_dependency('pca-mpi', pca_mpi_dep)

install_headers('../../include/pca/mpi.h', subdir: 'pca')
import('pkgconfig').generate(
  name: 'pca-mpi',
  description: 'Principal component analysis across MPI ranks',
  libraries: ['-L${libdir}', '-lpca-mpi', mpi],
  requires: 'pca',
  uninstalled_variables: {
    'uninstalled_includedir': meson.project_source_root() / 'include',
    'uninstalled_libdir': meson.current_build_dir(),
  },
)
meson.add_postconf_script(set_uninstalled_paths, uninstalled_pc_directory / 'pca-mpi-uninstalled.pc')
