sources += files(
  'block_buffer.c',
  'block_reader.c',
  'block_reduction.c',
  'callback.c',
  'check_finite.c',
  'moments.c',
  'source.c',
  'sparse_transpose.c',
  'validate.c',
  'view.c',
  'weights.c',
)
