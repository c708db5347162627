# The pca program, run as a user would run it. The tests need only Python's standard library.

cli_python = find_program('python3')
cli_test_kwargs = {'env': {'PYTHONPATH': meson.current_source_dir() / '../examples'}, 'timeout': 600}

if build_cli
  foreach name : ['bed', 'commands', 'csv_reading', 'csv_results', 'csv_summary_rows', 'large_files', 'matrix_formats',
                  'output_files']
    test(name, cli_python, args: ['-B', files('check_' + name + '.py'), pca_program],
         suite: name == 'bed' ? ['cli', 'statistical'] : 'cli', kwargs: cli_test_kwargs)
  endforeach
endif

# The out-of-core example shares the program's writer.
if get_option('examples')
  test('out_of_core_output_files', cli_python, args: ['-B', files('check_output_files.py'), pca_out_of_core],
       suite: 'examples', kwargs: cli_test_kwargs)
endif
