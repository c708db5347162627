# The C examples, run as a user would run them. The tests need only Python's standard library.

if not get_option('examples')
  subdir_done()
endif

example_python = find_program('python3')
example_tests = {
  'monitor': pca_monitor,
  'out_of_core': pca_out_of_core,
  'wine': pca_wine,
}
foreach name, program : example_tests
  test(name, example_python, args: ['-B', files('check_' + name + '.py'), program], suite: 'examples', timeout: 600)
endforeach
