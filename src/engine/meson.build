sources += files(
  'blockwise.c',
  'cblas.c',
  'engine.c',
  'native.c',
)
