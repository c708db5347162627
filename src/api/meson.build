sources += files(
  'call.c',
  'fit.c',
  'info.c',
  'missing.c',
  'model.c',
  'options.c',
  'serialize.c',
  'source.c',
  'stream.c',
  'transform.c',
)
