project(
  'libpca',
  'c',
  version: '0.2.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.0.0',
  # C23, by the name that Meson accepts before 1.4 too.
  default_options: ['c_std=c2x', 'buildtype=release', 'warning_level=3'],
)

cc = meson.get_compiler('c')
min_compiler_versions = {'gcc': '>=16', 'clang': '>=22'}
if cc.get_id() not in min_compiler_versions or not cc.version().version_compare(min_compiler_versions[cc.get_id()])
  error('libpca needs GCC 16 or Clang 22, or newer, but the compiler is @0@ @1@. Set CC, and use a new build directory.'
        .format(cc.get_id(), cc.version()))
endif

public_headers = include_directories('include')
math = cc.find_library('m', required: false)
threads = dependency('threads')
zlib = dependency('zlib')

lapack = []
if get_option('python')
  subdir('src/python/lapack')
elif get_option('lapack') != 'reference'
  openblas = dependency('openblas', required: get_option('lapack') == 'openblas')
  lapack = openblas.found() ? [openblas] : []
endif
if lapack.length() == 0
  foreach name : ['lapack', 'blas']
    lapack += dependency(name + '-netlib', name)
  endforeach
endif

install_headers('include/pca/pca.h', subdir: 'pca')

subdir('src')
if get_option('python')
  subdir('src/python')
  subdir_done()
endif
subdir('pkgconfig')
subdir('src/cli')
subdir('src/mpi')

# A subproject builds only the library, and the features that its parent enables.
build_tests = dependency('cmocka', required: get_option('tests').disable_auto_if(meson.is_subproject())).found()
if get_option('examples') and (build_tests or not meson.is_subproject())
  subdir('examples')
endif
if build_tests
  subdir('tests')
endif
