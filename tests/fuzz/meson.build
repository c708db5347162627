# Every build runs each target as a test, through replay.c. A build instrumented for libFuzzer also links the fuzzers.
is_instrumented = '-fsanitize=fuzzer-no-link' in get_option('c_args')
fuzz_kwargs = {'c_args': '-D_GNU_SOURCE', 'dependencies': [test_support, zlib]}
fuzz_library = static_library('fuzz-support', 'data_provider.c', 'invariants.c', 'matrices.c', kwargs: fuzz_kwargs)

target_kwargs = {}
foreach name : ['loaders', 'views', 'calls', 'sources', 'streams', 'missing']
  target_kwargs += {name: fuzz_kwargs + {'link_with': fuzz_library, 'link_args': []}}
endforeach

# The pca program's readers exit at invalid input; reader_harness.c intercepts that, and releases their resources.
if build_cli
  wrapped = ['exit_at', 'warn_at', 'calloc', 'reallocarray', 'free', 'map_input_file', 'close_input_file']
  reader_kwargs = fuzz_kwargs + {'include_directories': source_includes}
  reader_harness = static_library('fuzz-readers', 'reader_harness.c', kwargs: reader_kwargs)
  foreach name : ['csv', 'npy', 'matrix_market', 'plink']
    target_kwargs += {
      name: reader_kwargs + {
        'link_whole': [reader_harness, cli_readers],
        'link_with': fuzz_library,
        'link_args': ['-Wl,--wrap=' + ',--wrap='.join(wrapped)],
      },
    }
  endforeach
endif

foreach name, kwargs : target_kwargs
  source = 'fuzz_' + name + '.c'
  replay = executable('replay_' + name, source, 'replay.c', kwargs: kwargs)
  test('fuzz-' + name, replay, args: files('regressions' / name + '.txt'), suite: 'safety', timeout: 3600)
  if is_instrumented
    executable('fuzz_' + name, source, kwargs: kwargs + {'link_args': kwargs['link_args'] + ['-fsanitize=fuzzer']})
  endif
endforeach
