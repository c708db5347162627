sources += files(
  'covariance_input.c',
  'low_rank.c',
  'row_buffer.c',
  'running_summary.c',
  'stream.c',
  'summarize_blocks.c',
  'summary.c',
)
