safety_args = ['-D_GNU_SOURCE']
safety_dependencies = [test_support, declare_dependency(include_directories: source_includes),
                       cc.find_library('dl', required: false)]
safety_library = static_library(
  'safety-support',
  'call_cases.c',
  'child.c',
  'fixture.c',
  'process_state.c',
  c_args: safety_args,
  dependencies: safety_dependencies,
)
safety_kwargs = {'c_args': safety_args, 'dependencies': safety_dependencies, 'link_with': safety_library}
safety_test_kwargs = {'suite': 'safety', 'workdir': meson.current_build_dir(), 'timeout': 3600}

foreach name : ['edge_cases', 'heap', 'large_indices', 'process_state', 'threads']
  test(name, executable('test_' + name, 'test_' + name + '.c', kwargs: safety_kwargs), kwargs: safety_test_kwargs)
endforeach
if get_option('default_library') != 'static'
  test('unloading', executable('test_unloading', 'test_unloading.c', kwargs: safety_kwargs), args: libpca.full_path(),
       depends: libpca, kwargs: safety_test_kwargs)
endif

# Only the `quick` and `soak` scripts run these.
foreach name : ['portability', 'large_arrays', 'large_sources']
  executable('test_' + name, 'test_' + name + '.c', kwargs: safety_kwargs)
endforeach

# Every LAPACK routine that the library calls. lapack_faults.c has a mock of each fallible one.
fallible_routines = ['dsyevd', 'dsyev', 'dgesdd', 'dgesvd', 'dstedc']
infallible_routines = ['ilaver', 'dpotrf', 'dtplqt']
test('imports', find_program('imports'), args: [pca_internal, fallible_routines, infallible_routines],
     kwargs: safety_test_kwargs)

# These programs link the library's objects directly, so that --wrap can redirect their calls to mocks.
resource_symbols = ['malloc', 'calloc', 'realloc', 'free', 'mmap64', 'munmap', 'pca_arena_push', 'pca_allocate_handle',
                    'pthread_attr_init', 'pthread_create', 'pthread_join', 'pthread_mutex_lock', 'pthread_tryjoin_np',
                    'pthread_once']
lapack_symbols = []
foreach routine : fallible_routines
  lapack_symbols += routine + '_'
endforeach
trace_symbols = ['pca_record_path', 'pca_is_path_enabled']
mocked_tests = {
  'faults': {
    'sources': ['fault_injection.c', 'lapack_faults.c', 'trace.c'],
    'symbols': resource_symbols + lapack_symbols + trace_symbols,
  },
  'paths': {'sources': ['trace.c'], 'symbols': trace_symbols},
  'predictions': {'sources': ['trace.c'], 'symbols': trace_symbols},
  'resource_limits': {'sources': ['fault_injection.c'], 'symbols': resource_symbols + ['fopen64']},
  'arena': {'sources': ['fault_injection.c'], 'symbols': resource_symbols},
  'lapack_abi': {'sources': [], 'symbols': ['dsyevd_', 'dgesdd_', 'dstedc_', 'ilaver_']},
  'file_metadata': {
    'sources': ['fault_injection.c'],
    'symbols': resource_symbols + ['write', 'fchown', 'fchmod', 'fremovexattr', 'fsetxattr'],
  },
  'io_faults': {
    'sources': ['fault_injection.c'],
    'symbols': resource_symbols + ['open64', 'write', 'pread64', 'fstat64', 'fsync', 'close', 'rename'],
  },
}
foreach name, mocks : mocked_tests
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    mocks['sources'],
    c_args: safety_args + '-DLAPACK_ROUTINE_COUNT=@0@'.format(fallible_routines.length()),
    dependencies: safety_dependencies + pca_internal_dep,
    link_with: safety_library,
    link_whole: pca_internal,
    link_args: '-Wl,--wrap=' + ',--wrap='.join(mocks['symbols']),
  )
  # Plans depend on the instruction set and the thread count, and the call cases list their paths for these values.
  environment = 'trace.c' in mocks['sources'] ? {'PCA_ISA': 'avx2', 'PCA_NUM_THREADS': '1'} : {}
  # A light run must still take every path once under the sanitizers.
  if name == 'paths' and get_option('b_sanitize') != 'none'
    environment += {'PCA_TEST_LIGHT': '0'}
  endif
  test(name, program, env: environment, priority: name in ['faults', 'paths'] ? 1 : 0, kwargs: safety_test_kwargs)
endforeach

# glibc allocates static thread-local storage from each thread's stack. These sizes are just below and far above 1 MiB.
foreach kib : ['900', '16384']
  program = executable(
    'test_tls_' + kib,
    'test_tls.c',
    c_args: safety_args + ('-DTLS_KIB=' + kib),
    dependencies: safety_dependencies + pca_internal_dep,
    link_whole: pca_internal,
    link_args: '-Wl,--wrap=pthread_create',
  )
  test('tls-' + kib, program, kwargs: safety_test_kwargs)
endforeach
