# It links the library's internals. `./run bench kernels` builds it.
executable('bench-kernels', 'kernels.c', c_args: '-D_GNU_SOURCE', dependencies: pca_internal_dep,
           build_by_default: false)
