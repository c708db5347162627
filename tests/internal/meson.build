internal_test_deps = [pca_internal_dep, test_support]
foreach name : ['compute_kernels', 'half_kernels', 'pack_kernels']
  program = executable('test_' + name, 'test_' + name + '.c', 'kernel_sets.c', dependencies: internal_test_deps)
  test(name, program, suite: 'kernels', timeout: 600)
endforeach

program = executable('test_symmetric', 'test_symmetric.c', dependencies: internal_test_deps)
test('symmetric', program, suite: 'kernels', timeout: 600)
foreach isa : lower_sets
  test('symmetric-' + isa, program, env: {'PCA_ISA': isa}, suite: 'isa', timeout: 600)
endforeach

program = executable('test_orthonormal', 'test_orthonormal.c', dependencies: internal_test_deps)
test('orthonormal', program, suite: 'kernels')

program = executable('test_plan_selection', 'test_plan_selection.c', dependencies: [pca_internal_dep, test_support])
test('plan_selection', program, suite: 'api')

program = executable('test_em_iteration', 'test_em_iteration.c', dependencies: test_support,
                     include_directories: source_includes, link_whole: pca_internal,
                     link_args: '-Wl,--wrap=pca_evaluate_em_iterate,--wrap=pca_update_lbfgs')
test('em_iteration', program, suite: 'api', timeout: 600)
