kernel_targets = {'baseline': ['-DPCA_VECTOR_BYTES=16']}
avx_args = ['-mfma', '-mf16c']
if isa_count > 1
  kernel_targets += {'avx2': ['-DPCA_VECTOR_BYTES=32', '-mavx2'] + avx_args}
endif
if isa_count > 2
  avx512_args = ['-mavx512f', '-mavx512dq', '-mavx512bw', '-mavx512vl']
  kernel_targets += {'avx512': ['-DPCA_VECTOR_BYTES=64'] + avx512_args + avx_args}
endif

# By PCA_BITS. The i16 kernels pack with those of f32.
common_sources = files('gemm_microkernel.c', 'kernel_table.c')
float_sources = files('column_sums.c', 'convert.c', 'pack.c', 'pack_operand.c', 'skinny_gemm.c', 'spmm.c')
f64_sources = files(
  'bisection.c', 'blas1.c', 'copy.c', 'inverse_iteration.c', 'load_entries.c', 'finalize_moments.c', 'spmm_direct.c',
  'reflect.c', 'syr2_symv.c', 'tpqrt.c', 'trsm.c', 'unpack.c', 'validate_indices.c', 'weights.c',
)
float_sources += files('replace_missing.c')
f64_sources += files('incomplete_rows.c', 'prediction_errors.c', 'spd_batch.c')
kernel_sources = {
  '64': common_sources + float_sources + f64_sources,
  '32': common_sources + float_sources + files('narrow.c'),
  '16': common_sources + files('quantize.c'),
}

# Unrolled, the kernels take minutes to compile under a sanitizer.
unrolling = get_option('optimize_kernels') and get_option('b_sanitize') == 'none' ? ['-DPCA_UNROLLED'] : []

# Line tables suffice for backtraces and profiles. Variable locations take a fifth of the compile time.
is_debuggable = not get_option('optimize_kernels') and get_option('b_sanitize') == 'none'
debug_args = get_option('debug') and not is_debuggable ? ['-g1'] : []

kernel_objects = []
foreach target, target_args : kernel_targets
  foreach bits, sources : kernel_sources
    if target == 'baseline' and bits == '16'
      continue
    endif
    args = target_args + ['-DPCA_TARGET=' + target, '-DPCA_BITS=' + bits, '-ffp-contract=fast']
    if target == 'avx512' and bits == '16'
      args += '-mavx512vnni'
    endif
    kernel_objects += static_library(
      'kernels-@0@-@1@'.format(target, bits),
      sources,
      c_args: source_args + unrolling + debug_args + args,
      kwargs: source_settings,
    ).extract_all_objects(recursive: false)
  endforeach
endforeach
