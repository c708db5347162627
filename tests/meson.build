fs = import('fs')
cmocka = dependency('cmocka')

support_args = ['-D_XOPEN_SOURCE=700']
support_dependencies = [pca_dep, cmocka, lapack, math, threads]

# These take most of the tests' time. They access none of libpca's memory, so a sanitizer need not check them.
reference_library = static_library(
  'test-reference',
  'support/distributions.c',
  'support/generate_matrix.c',
  'support/random.c',
  'support/reference.c',
  c_args: support_args + '-fno-sanitize=all',
  dependencies: support_dependencies,
  override_options: ['optimization=2'],
)
support_library = static_library(
  'test-support',
  'support/api_wrappers.c',
  'support/assert_accuracy.c',
  'support/assert_transform.c',
  'support/case_spec.c',
  'support/element_types.c',
  'support/error_ratios.c',
  'support/gaussian_reference.c',
  'support/harness.c',
  'support/missing_case.c',
  'support/property_test.c',
  'support/random_stream.c',
  'support/test_matrix.c',
  'support/test_source.c',
  'support/typed_matrix.c',
  objects: reference_library.extract_all_objects(recursive: false),
  c_args: support_args,
  dependencies: support_dependencies,
  override_options: ['optimization=2'],
)
test_support = declare_dependency(
  link_with: support_library,
  include_directories: 'support',
  compile_args: support_args,
  dependencies: support_dependencies,
)

# Each test_NAME.c, and whether it reaches the kernels and so runs again under each instruction set.
programs = {
  'closed_form': true,
  'clusters': true,
  'control_limits': false,
  'cross_validation': true,
  'diagnostics': true,
  'engine': false,
  'equivalence': true,
  'f32_accuracy': true,
  'feature_names': false,
  'files': false,
  'fit': true,
  'format': false,
  'given_standardization': false,
  'half': true,
  'import': false,
  'invalid_input': true,
  'large': true,
  'missing': true,
  'missing_errors': false,
  'mle': false,
  'options': false,
  'planner': false,
  'progress': false,
  'published': false,
  'real_data': true,
  'reference': false,
  'score_accuracy': true,
  'serialization': false,
  'source': true,
  'source_errors': false,
  'sparse_transpose': false,
  'stream': true,
  'transform': true,
  'truncated_stream': true,
  'views': false,
}
program_args = [
  '-DPROJECT_VERSION="@0@"'.format(meson.project_version()),
  '-DSCRATCH_DIRECTORY="@0@"'.format(meson.current_build_dir()),
]

# For a program that disables a fast path: it links the library's objects, so that --wrap applies to them.
path_switch_kwargs = {
  'include_directories': source_includes,
  'link_whole': pca_internal,
  'link_args': '-Wl,--wrap=pca_is_path_enabled',
}

# PCA_ISA is a cap, so the first run covers the widest usable instruction set, and the repeats cover the narrower ones.
lower_sets = isa_count > 1 ? ['baseline'] : []
if isa_count > 2 and (meson.is_cross_build() or cc.get_define('__AVX512F__', args: '-march=native') != '')
  lower_sets += 'avx2'
endif

# BLAS threads would busy-wait between the many small fits. The `cblas` and `safety` suites keep them.
serial_blas = {'OPENBLAS_NUM_THREADS': '1'}

# Suites: `api` is the quick set; `large`, `isa` and `cblas` are slower, and a sanitizer or an emulator may skip them.
# `statistical` measures errors over many fits, on code paths that other tests take too.
# For a long run, set PCA_TEST_SEED (the first seed), PCA_TEST_CASES and perhaps PCA_TEST_FILTER (a test's name).
foreach name, uses_kernels : programs
  program = executable('test_' + name, 'test_' + name + '.c', c_args: program_args, dependencies: [test_support, zlib],
                       kwargs: name == 'source' ? path_switch_kwargs : {})
  extra_suites = name in ['clusters', 'control_limits', 'f32_accuracy', 'score_accuracy'] ? ['statistical'] : []
  common = {'workdir': meson.project_source_root(), 'timeout': 1200, 'priority': name == 'large' ? 1 : 0}
  test(name, program, env: name == 'engine' ? {} : serial_blas,
       suite: name == 'large' ? 'large' : ['api'] + extra_suites, kwargs: common)
  foreach isa : uses_kernels ? lower_sets : []
    test(name + '-' + isa, program, env: serial_blas + {'PCA_ISA': isa},
         suite: name == 'large' ? ['isa', 'large'] : 'isa', kwargs: common)
  endforeach
  if uses_kernels or name in ['mle', 'published']
    test(name + '-cblas', program, env: {'PCA_ENGINE': 'cblas'},
         suite: ['cblas'] + (name == 'large' ? ['large'] : extra_suites), kwargs: common)
  endif
endforeach

if get_option('b_sanitize') == 'none'
  test('one_hot', executable('test_one_hot', 'test_one_hot.c', dependencies: test_support), suite: 'large', timeout: 1200)
endif

foreach directory : ['internal', 'bench', 'mpi', 'examples', 'cli', 'packaging', 'safety', 'fuzz']
  if fs.exists(directory / 'meson.build')
    subdir(directory)
  endif
endforeach
