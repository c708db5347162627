sources += files(
  'arena.c',
  'atomic_file.c',
  'context.c',
  'cpu_features.c',
  'file.c',
  'memory.c',
  'parallel_reduce.c',
  'progress.c',
  'resource_limits.c',
  'thread_pool.c',
  'trace.c',
)
