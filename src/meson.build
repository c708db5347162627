pca_dependencies = [lapack, math, threads, zlib]

# What every object of the library is compiled with. Nothing reads errno after a square root.
source_args = ['-D_GNU_SOURCE', '-fno-math-errno', '-fno-semantic-interposition']
isa_count = host_machine.cpu_family() == 'x86_64' ? {'baseline': 1, 'avx2': 2, 'avx512': 3}[get_option('max_isa')] : 1
source_args += '-DPCA_COMPILED_ISA_COUNT=@0@'.format(isa_count)
source_includes = [public_headers, include_directories('.')]
source_settings = {
  'include_directories': source_includes,
  'implicit_include_directories': false,
  'override_options': get_option('optimize_kernels') ? ['optimization=3'] : [],
  'pic': true,
}

subdir('kernels')

# The pca program compiles this file too.
atomic_file_source = files('base/atomic_file.c')

sources = files('kernels/dispatch.c')
foreach directory : ['base', 'linalg', 'source', 'cpu', 'engine', 'model', 'missing', 'summary', 'fit', 'format', 'api']
  subdir(directory)
endforeach

# Tests of the internals link this; it is not installed. Two-part means depend on the order of rounding, hence no FMA.
pca_internal = static_library(
  'pca-internal',
  sources,
  objects: kernel_objects,
  c_args: source_args + ['-ffp-contract=off', '-DPCA_VERSION="@0@"'.format(meson.project_version())],
  dependencies: [threads, zlib],
  kwargs: source_settings,
)

version_script = files('pca.map')
libpca = library(
  'pca',
  objects: pca_internal.extract_all_objects(recursive: true),
  dependencies: pca_dependencies,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'pca.map',
  link_depends: version_script,
  version: meson.project_version(),
  install: true,
)

pca_dep = declare_dependency(link_with: libpca, include_directories: public_headers)
pca_internal_dep = declare_dependency(
  link_with: pca_internal,
  include_directories: source_includes,
  dependencies: pca_dependencies,
)
