sources += files(
  'apply_model.c',
  'conditional.c',
  'detect.c',
  'expectation.c',
  'filled_view.c',
  'impute.c',
  'model_ppca.c',
  'observed.c',
  'prediction_error.c',
  'row_blocks.c',
  'row_solver.c',
  'row_tile.c',
)
