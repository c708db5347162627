sources += files(
  'container.c',
  'serialize_model.c',
  'serialize_stream.c',
)
