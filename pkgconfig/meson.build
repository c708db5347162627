# What consumers get: a dependency for parent projects, pca.pc, and a CMake package.

fs = import('fs')
meson.override_dependency('pca', pca_dep)

# pca.pc lists linker flags, not modules: pkg-config rejects a package whose Requires.private is not installed, even
# when it links the shared library.
static_link_args = []
private_modules = []
foreach module : lapack + zlib
  static_link_args += ['-L' + module.get_variable('libdir', default_value: '${libdir}'),
                       '-l' + module.name().replace('-netlib', '').replace('zlib', 'z')]
  private_modules += module.name()
endforeach

# A static LAPACK needs the Fortran run-time libraries, which are in gfortran's directory rather than the C compiler's.
gfortran = find_program('gfortran', required: false)
foreach name : gfortran.found() ? ['gfortran', 'quadmath'] : []
  archive = run_command(gfortran, '-print-file-name=lib@0@.a'.format(name), check: true).stdout().strip()
  if fs.is_absolute(archive)
    static_link_args += ['-L' + fs.parent(archive), '-l' + name]
  endif
endforeach

# Meson derives the paths of NAME-uninstalled.pc from library targets only, and a target would add Requires.private.
# It also reserves `includedir` and `libdir`, so they are generated with a prefix, and this command substitutes them.
set_uninstalled_paths = [
  find_program('sed', native: true), '-i', '-E',
  '-e', '/^(includedir|libdir)=/d',
  '-e', 's/^uninstalled_//',
  '-e', '$a Cflags: -I${includedir}',
]
uninstalled_pc_directory = meson.global_build_root() / 'meson-uninstalled'

import('pkgconfig').generate(
  name: 'pca',
  description: 'Principal component analysis',
  libraries: ['-L${libdir}', '-lpca'],
  libraries_private: static_link_args + ['-lm', '-pthread'],
  uninstalled_variables: {
    'uninstalled_includedir': meson.project_source_root() / 'include',
    'uninstalled_libdir': fs.parent(libpca.full_path()),
  },
)
meson.add_postconf_script(set_uninstalled_paths, uninstalled_pc_directory / 'pca-uninstalled.pc')

# The CMake package finds the prefix from its own path, so that an installed tree can be moved.
cmake_dir = get_option('libdir') / 'cmake' / 'pca'
prefix = get_option('prefix')
if not fs.is_absolute(cmake_dir)
  prefix = '${CMAKE_CURRENT_LIST_DIR}'
  foreach component : cmake_dir.split('/')
    prefix += '/..'
  endforeach
endif

package = {
  'VERSION': meson.project_version(),
  'PREFIX': prefix,
  'INCLUDEDIR': get_option('includedir'),
  'LIBDIR': get_option('libdir'),
  'LIBRARY_KIND': get_option('default_library'),
  'LIBRARY_FILE': fs.name(libpca.full_path()),
  'SONAME': 'libpca.so.' + meson.project_version().split('.')[0],
  'PRIVATE_MODULES': ' '.join(private_modules),
}
foreach name : ['pcaConfig.cmake', 'pcaConfigVersion.cmake']
  configure_file(input: name + '.in', output: name, configuration: package, install_dir: cmake_dir)
endforeach
