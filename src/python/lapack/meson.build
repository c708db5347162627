# The LAPACK that a wheel bundles: the OpenBLAS of the build requirement scipy-openblas32.

python = import('python').find_installation(modules: 'scipy_openblas32', pure: true)
openblas_files = run_command(
  python,
  '-c',
  '''
import importlib.metadata
paths = {file.name: file.locate() for file in importlib.metadata.files("scipy-openblas32")}
print(paths["libscipy_openblas.so"], paths["LICENSE.txt"], sep="\n")
''',
  check: true,
).stdout().strip().split('\n')

# With its own soname, the loader never substitutes another package's copy. threadpoolctl recognizes the prefix.
bundled_openblas = custom_target(
  input: openblas_files[0],
  output: 'libscipy_openblas_libpca.so',
  command: [find_program('patchelf'), '--set-soname', 'libscipy_openblas_libpca.so', '--output', '@OUTPUT@', '@INPUT@'],
  install: true,
  install_dir: get_option('libdir'),
  install_tag: 'runtime',
)
install_data(
  openblas_files[1],
  rename: 'OPENBLAS_LICENSE.txt',
  install_dir: python.get_install_dir() / 'libpca',
  install_tag: 'python-runtime',
)
lapack = [declare_dependency(link_with: bundled_openblas)]

# This OpenBLAS exports each routine of lapack.h with the prefix scipy_.
foreach line : import('fs').read('../../linalg/lapack.h').split('\n')
  if line.startswith('void ')
    add_project_arguments('-D@0@=scipy_@0@'.format(line.substring(5).split('(')[0]), language: 'c')
  endif
endforeach
