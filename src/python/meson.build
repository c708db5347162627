# The Python package, which loads libpca with ctypes. meson-python adds the libraries of `libdir` to the wheel.

install_subdir(
  'libpca',
  exclude_directories: '__pycache__',
  install_dir: python.get_install_dir(),
  install_tag: 'python-runtime',
)
