if not is_variable('pca_mpi_dep')
  subdir_done()
endif

# Open MPI stays on this machine: shared memory for messages and loopback for control. Other MPIs ignore these.
mpi_environment = {
  'OMPI_MCA_plm': 'isolated',
  'OMPI_MCA_pml': 'ob1',
  'OMPI_MCA_btl': 'self,vader',
  'OMPI_MCA_btl_vader_single_copy_mechanism': 'none',
  'OMPI_MCA_oob_tcp_if_include': 'lo',
  'OMPI_MCA_oob_tcp_disable_ipv6_family': '1',
  'OMPI_MCA_rmaps_base_oversubscribe': '1',
  'OMPI_MCA_hwloc_base_binding_policy': 'none',
  'OMPI_MCA_mpi_yield_when_idle': '1',
  'OMPI_ALLOW_RUN_AS_ROOT': '1',
  'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM': '1',
  'OPENBLAS_NUM_THREADS': '1',
  # A rank that fails an assertion aborts all ranks, which would otherwise deadlock.
  'CMOCKA_TEST_ABORT': '1',
}

mpi_tests = {
  'fit': executable('test-mpi-fit', 'fit.c', 'fixture.c', dependencies: [test_support, pca_mpi_dep]),
  # The library's sources are compiled in, so that their calls can be made to fail and their transfers split.
  'faults': executable(
    'test-mpi-faults',
    'faults.c',
    'fixture.c',
    pca_mpi_sources,
    c_args: '-DPCA_MPI_MAX_MESSAGE_BYTES=100',
    include_directories: pca_mpi_internal_headers,
    link_args: ['-Wl,--wrap=malloc', '-Wl,--wrap=pca_stream_merge'],
    dependencies: [test_support, mpi],
  ),
}
executable('pca-merge-times', 'merge_times.c', dependencies: [test_support, pca_mpi_dep])

mpirun = find_program('mpirun', required: get_option('mpi'), disabler: true)
foreach name, program : mpi_tests
  foreach rank_count : ['1', '2', '3', '5']
    test(name + '-on-' + rank_count, mpirun, args: ['-n', rank_count, program], env: mpi_environment, suite: 'mpi',
         is_parallel: false, priority: -1, timeout: 300)
  endforeach
endforeach
