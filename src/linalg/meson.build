sources += files(
  'cholesky.c',
  'eigenpairs.c',
  'jacobi.c',
  'lanczos.c',
  'lapack_abi.c',
  'lapack_drivers.c',
  'matrix.c',
  'orthonormal.c',
  'sturm.c',
  'symmetric_eigen.c',
  'tridiagonal.c',
  'tridiagonal_eigen.c',
)
