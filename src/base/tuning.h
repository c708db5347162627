/* tuning.h: every constant that describes the machine or was set by measurement. None affects the accuracy bounds. */
#pragma once

#include "base/types.h"

/* ---- Plan selection ---- */

/* Cost estimates count only the large allocations. These cover the rest, and iterations that run longer. */
constexpr double PCA_BYTE_MARGIN = 1.12;
constexpr double PCA_OVERHEAD_BYTES = 1800;

/* Below this, estimating another solver's cost takes longer than that solver could save. */
constexpr double PCA_NEGLIGIBLE_CYCLES = 100e3;

/* The eigenpairs to compute first when a variance fraction selects the rank. */
constexpr int64_t PCA_INITIAL_PAIR_COUNT = 24;

/* The minimum work for which f32 saves more than a second attempt in f64 risks. */
constexpr double PCA_MIN_F32_SYRK_CYCLES = 20e3;
constexpr double PCA_MIN_F32_KRYLOV_ELEMENTS = 20e3;
constexpr int64_t PCA_MIN_F32_KRYLOV_ENTRIES = 4000;

/* The quantized solver needs this order, and this estimated speedup over the unquantized one. */
constexpr int64_t PCA_MIN_QUANTIZED_ORDER = 128;
constexpr double PCA_MIN_QUANTIZED_SPEEDUP = 1.08;

/* Lanczos passes on typical data, and on a flat spectrum, relative to those on a steadily decaying spectrum. */
constexpr double PCA_DENSE_KRYLOV_SLOWDOWN = 1.45;
constexpr double PCA_SPARSE_KRYLOV_SLOWDOWN = 1.7;
constexpr double PCA_FLAT_KRYLOV_SLOWDOWN = 5;

/* The part of a direct solver's cycles that a larger sample may take, and the ratio of its eigenvalues k and k + 8,
 * relative to that of noise, from which Lanczos is likely to be faster. */
constexpr double PCA_GAP_SEARCH_FRACTION = 0.025;
constexpr double PCA_MIN_SAMPLE_GAP = 1.05;

/* With a lower order per eigenpair, Lanczos on a matrix spends longer on its basis than a direct solve takes. */
constexpr int64_t PCA_MIN_LANCZOS_ORDER_RATIO = 8;

/* The orders of a scatter matrix that is cheap to solve whole, is well inside the last-level cache, and fills it. */
constexpr int64_t PCA_CHEAP_ORDER = 160;
constexpr int64_t PCA_SMALL_CACHED_ORDER = 1250;
constexpr int64_t PCA_MAX_CACHED_ORDER = 2048;

/* ---- Streams ---- */

/* The most rows in a dense and in a sparse batch that are cheaper to buffer than to summarize alone. */
constexpr int64_t PCA_MAX_BUFFERED_DENSE_ROWS = 256;
constexpr int64_t PCA_MAX_BUFFERED_SPARSE_ROWS = 32;

/* Up to this width, d x d matrices are so cheap that an exact stream has them from the start. */
constexpr int64_t PCA_MAX_NARROW_STREAM_COLS = 256;

/* A truncated stream adds as many rows at a time as its rank, but at least this many. */
constexpr int64_t PCA_MIN_TRUNCATION_ROWS = 32;

/* The columns of a low-rank factor that are rotated together. */
constexpr int64_t PCA_ROTATION_BLOCK_COLS = 96;

/* ---- Sources ---- */

/* The cost of reading one byte from a callback: about 1.5 GB/s. */
constexpr double PCA_SOURCE_BYTE_CYCLES = 2;
/* Up to this order, AUTO forms the matrix in one pass over a source, even if Lanczos would take less arithmetic. */
constexpr int64_t PCA_MAX_SINGLE_PASS_ORDER = 4096;
/* The range of Lanczos block widths on a source, where it is half the number of eigenpairs. */
constexpr int64_t PCA_MIN_SOURCE_KRYLOV_WIDTH = 16;
constexpr int64_t PCA_MAX_SOURCE_KRYLOV_WIDTH = 64;
/* Cycles to merge one element of a block's result. */
constexpr double PCA_BLOCK_MERGE_CYCLES = 2;

/* The buffer that concatenates small blocks: its size relative to a block's result, and its two limits. */
constexpr double PCA_BUFFER_ELEMENTS_PER_RESULT = 4;
constexpr double PCA_MIN_BUFFER_ELEMENTS = 128 * PCA_KIB;
constexpr double PCA_MAX_BUFFER_BYTES = 64 * PCA_MIB;
/* The buffer that turns column blocks into row blocks, or the reverse: the passes that it aims at, and its limits. */
constexpr double PCA_TRANSPOSITION_PASSES = 8;
constexpr double PCA_MIN_TRANSPOSITION_BYTES = 16 * PCA_MIB;
constexpr double PCA_MAX_TRANSPOSITION_BYTES = 256 * PCA_MIB;
/* The fraction of the memory limit that either buffer may take. */
constexpr double PCA_MAX_BUFFER_FRACTION = 0.25;

/* ---- Missing values ---- */

/* A fit samples this fraction of the elements, up to a limit, before it assumes that none is missing. */
constexpr int64_t PCA_ELEMENTS_PER_MISSING_SAMPLE = 64;
constexpr int64_t PCA_MAX_MISSING_SAMPLES = 2048;

constexpr double PCA_FILLED_BLOCK_BYTES = 8 * PCA_MIB; /* a filled block, which stays in the last-level cache */
constexpr int64_t PCA_MIN_COMPLETED_BLOCK_ROWS = 64;   /* enough tiles of very long rows for several threads */
constexpr int64_t PCA_FILL_TILE_ELEMENTS = 4096;       /* packed, and then filled or summed, while they are in L1 */
constexpr double PCA_FILL_ELEMENT_CYCLES = 0.8;        /* to do that to one element */

constexpr int64_t PCA_TILE_BYTES = 192 * PCA_KIB; /* rows that are conditioned together, in L2 */
constexpr int64_t PCA_MIN_TILE_ROWS = 24;         /* fewer would not amortize the passes over the loadings */
constexpr int64_t PCA_GATHERED_ROWS = 64;         /* rows of the loadings that are gathered at once, in L1 */
constexpr int64_t PCA_MAX_UNCOUNTED_ORDER = 128;  /* the workspace of such systems is small even if it is not needed */
constexpr int64_t PCA_MIN_PRECISION_ROWS = 16;    /* the rows that amortize forming a precision matrix */

constexpr double PCA_TILE_ELEMENT_CYCLES = 1.5;    /* to pack and mask one element */
constexpr double PCA_GATHER_ELEMENT_CYCLES = 0.25; /* to gather or scatter one element of the loadings */
constexpr double PCA_SYSTEM_ELEMENT_CYCLES = 1;    /* to move one element of a row's system to a lane, or back */
constexpr double PCA_SYSTEM_FMA_SLOWDOWN = 2;      /* of dot products, relative to the GEMM microkernel */

constexpr double PCA_EM_EXACT_STEP_GAIN = 1.5; /* the iterations without a formed S, relative to those with one */
constexpr double PCA_EM_SCATTER_COPIES = 12;   /* d x d matrices that an iteration with a formed S may hold */
constexpr double PCA_EM_HISTORY_BYTES = 64 * PCA_MIB; /* for acceleration, or half of the input's if that is more */
constexpr int64_t PCA_MIN_EM_HISTORY = 3;             /* the iterations that it remembers, whatever their size */

/* ---- The CBLAS engine ---- */

/* A packed block has at most this many rows, which also bounds the terms of a sum inside the BLAS, and these bytes. */
constexpr int64_t PCA_CBLAS_BLOCK_ROWS = 256;
constexpr int64_t PCA_CBLAS_BLOCK_BYTES = 8 * PCA_MIB;
constexpr int64_t PCA_CBLAS_KRYLOV_WIDTH = 8;
constexpr double PCA_CBLAS_FLOPS_PER_CYCLE = 12;

/* ---- Memory, threads and parallel reduction ---- */

/* The size of a transparent huge page. */
constexpr int64_t PCA_HUGE_PAGE_BYTES = 2 * PCA_MIB;
/* A call uses the heap up to this size: its pages may be resident, and zeroing a huge page would dominate the call. */
constexpr int64_t PCA_MAX_HEAP_BYTES = 4 * PCA_MIB;
/* Blocks up to this size may raise glibc's mmap threshold; mapping them makes a 0.25 ms fit 1.8 times slower. */
constexpr int64_t PCA_MAX_SMALL_BLOCK_BYTES = PCA_MIB;
/* Extra address space in an arena chunk, so that most calls need one chunk; it is not resident until touched. */
constexpr int64_t PCA_ARENA_HEADROOM_BYTES = 32 * PCA_MIB;
/* A call that allocates at most this much does not read the system's memory limit. */
constexpr int64_t PCA_MAX_UNCHECKED_BYTES = 4 * PCA_MIB;

/* The cost of starting one thread. */
constexpr double PCA_THREAD_START_CYCLES = 130e3;
/* The cost of dispatching work to a running thread, including its cache misses. */
constexpr double PCA_THREAD_DISPATCH_CYCLES = 15e3;
/* The fraction of a short call with several passes that threads speed up. */
constexpr double PCA_PARALLEL_FRACTION = 0.65;
/* A waiting thread spins or yields for about 0.2 ms before it sleeps, since waking it takes as long as a Lanczos step.
 */
constexpr int PCA_THREAD_SPIN_COUNT = 4000;
constexpr int PCA_THREAD_YIELD_COUNT = 1000;
/* Polls (about 50 us) for the workers to exit, before they are presumed to be waiting for a processor. */
constexpr int PCA_THREAD_JOIN_POLL_COUNT = 2000;
/* Spins (about 5 us) before a thread with no work steals the tasks that are reserved for others. */
constexpr int PCA_THREAD_STEAL_POLL_COUNT = 128;
/* The longest interval between progress callbacks: it balances their overhead against the latency of cancellation. */
constexpr double PCA_MAX_PROGRESS_INTERVAL_CYCLES = 2e6;

/* The accumulator elements that one task clears or adds. */
constexpr int64_t PCA_ACCUMULATOR_SLICE_LENGTH = 4096;
/* Accumulators are cleared and merged on several threads if one merge costs more than this. */
constexpr double PCA_MIN_PARALLEL_MERGE_CYCLES = 10e3;
/* Extra tasks balance the load, up to this many for each worker. */
constexpr double PCA_MAX_TASKS_PER_WORKER = 16;
/* An extra task must have this many times the work of merging its accumulator, plus PCA_MIN_TASK_CYCLES. */
constexpr double PCA_MIN_TASK_TO_MERGE_RATIO = 200;
/* The minimum work of an extra task that has no accumulator. */
constexpr double PCA_MIN_TASK_CYCLES = 20e3;
/* The total cost of a partition's accumulator, as a multiple of the cycles of one merge. */
constexpr double PCA_PARTITION_COST_IN_MERGES = 4;
/* A neighboring partition count is selected only if its estimated time is below this fraction of the current one's. */
constexpr double PCA_REPARTITION_TIME_RATIO = 0.9;

/* ---- Passes over the input ---- */

/* Indices in one block of the range and order check of a sparse input. */
constexpr int64_t PCA_VALIDATE_BLOCK_INDICES = 4096;
/* Cycles to check one index. */
constexpr double PCA_VALIDATE_INDEX_CYCLES = 0.4;
/* Sparse lines in one block of the check of line boundaries. */
constexpr int64_t PCA_VALIDATE_BLOCK_LINES = 1024;
/* Cycles to check one line boundary. */
constexpr double PCA_VALIDATE_LINE_CYCLES = 20;

/* Bins in the histogram of minor indices from which the row blocks of a sparse transpose are sized. */
constexpr int64_t PCA_SPARSE_TRANSPOSE_BINS = 512;
/* Indices in one block of that histogram, and the cycles to count one. */
constexpr int64_t PCA_SPARSE_HISTOGRAM_BLOCK_INDICES = 32 * PCA_KIB;
constexpr double PCA_SPARSE_HISTOGRAM_INDEX_CYCLES = 3;
/* Lower bound on the target size of one such row block. */
constexpr int64_t PCA_SPARSE_TRANSPOSE_MIN_BLOCK_BYTES = 4 * PCA_MIB;
/* Target number of row blocks for unsorted input, where each block scans all stored elements. */
constexpr int64_t PCA_SPARSE_TRANSPOSE_MAX_UNSORTED_BLOCKS = 16;
/* Cycles to convert one stored element between CSR and CSC. */
constexpr double PCA_SPARSE_TRANSPOSE_ELEMENT_CYCLES = 15;

/* Elements in each line of the f64 staging buffer of a packer, which fits in the L1 cache. */
constexpr int64_t PCA_PACK_STAGE_LENGTH = 128;
/* Maximum number of column-major rows that are faster to read with a stride than to transpose in registers. */
constexpr int64_t PCA_PACK_MAX_STRIDED_ROWS = 4;
/* A dense view of at most this footprint is not prefetched. */
constexpr int64_t PCA_PACK_MAX_UNPREFETCHED_BYTES = PCA_MIB;
/* A dense view of at most this footprint is assumed to be in cache. */
constexpr int64_t PCA_PACK_MAX_CACHED_BYTES = 4 * PCA_MIB;
/* Read bandwidth of one core from cache. */
constexpr double PCA_PACK_CACHE_BYTES_PER_CYCLE = 32;
/* Read bandwidth of one core from main memory. */
constexpr double PCA_PACK_MEMORY_BYTES_PER_CYCLE = 8;
/* Cycles to pack one element of a contiguous line, excluding the read. */
constexpr double PCA_PACK_CONTIGUOUS_CYCLES = 0.15;
/* Cycles to pack one element of a strided line, excluding the read. */
constexpr double PCA_PACK_STRIDED_CYCLES = 0.4;
/* Cycles to pack one element, stored or zero, of a sparse view. */
constexpr double PCA_PACK_SPARSE_CYCLES = 0.6;
/* Cycles to read and pack one element of a sampled row. */
constexpr double PCA_PACK_SAMPLE_CYCLES = 4;

/* Maximum columns in a column block of SYRK: one f64 block, or two f32 blocks, pack into less than 2 MiB. */
constexpr int64_t PCA_SYRK_MAX_BLOCK_COLS = 864;
/* A column block of at most this many panels is not split further to create tasks. */
constexpr int64_t PCA_SYRK_MIN_BLOCK_PANELS = 4;
/* Minimum ratio of rows to columns at which diagonal blocks are fused with off-diagonal ones. */
constexpr int64_t PCA_SYRK_MIN_FUSED_ASPECT_RATIO = 8;
/* Minimum rows for reading several short rows as one vector. */
constexpr int64_t PCA_SYRK_MIN_RESHAPED_ROWS = 1024;
/* Maximum columns of column-major input for SYRK by dot products, with f64 vectors of at most 4 lanes. */
constexpr int64_t PCA_SYRK_MAX_DOT_COLS_4_LANES = 10;
/* The same limit with f64 vectors of 8 lanes. */
constexpr int64_t PCA_SYRK_MAX_DOT_COLS_8_LANES = 5;
/* Elements of the full matrix X'X that dot products update per cycle, for one row of X. */
constexpr double PCA_SYRK_DOT_ELEMENTS_PER_CYCLE = 16;
/* Speedup of the i16 microkernel from Winograd's inner product, with at most 8 lanes. */
constexpr double PCA_SYRK_WINOGRAD_SPEEDUP_8_LANES = 1.08;
/* The same speedup with 16 lanes. */
constexpr double PCA_SYRK_WINOGRAD_SPEEDUP_16_LANES = 1.2;
/* Cycles that SYRK adds to the packing of one element without quantization. */
constexpr double PCA_SYRK_PACK_CYCLES = 0.1;
/* Cycles that SYRK adds to the packing of one element with quantization. */
constexpr double PCA_SYRK_QUANTIZE_CYCLES = 0.3;
/* Cycles per element of the result for page faults and postprocessing. */
constexpr double PCA_SYRK_RESULT_CYCLES = 6;

/* Rows in a block of TSQR: one panel and the reflectors that are applied to it fit in the L1 cache. */
constexpr int64_t PCA_TSQR_BLOCK_ROWS = 128;
/* Cycles per input element for packing and for generating reflectors. */
constexpr double PCA_TSQR_ELEMENT_CYCLES = 3;
/* Minimum mean columns in a stage of a pipelined QR. The first stage has half as many, which must fill a panel. */
constexpr int64_t PCA_MIN_QR_STAGE_COLS = 96;
/* Time of such a pipeline over that of perfectly balanced stages. */
constexpr double PCA_QR_PIPELINE_SLOWDOWN = 1.08;

/* Maximum dense columns whose moments are computed together, so that the workspace stays in cache. */
constexpr int64_t PCA_MOMENTS_MAX_BLOCK_COLS = 16384;
/* Maximum dense rows for which the first row is used as the shift, without sampling. */
constexpr int64_t PCA_MOMENTS_MAX_UNSAMPLED_ROWS = 72;
/* Minimum rows in the sample from which the shift is estimated. */
constexpr int64_t PCA_MOMENTS_MIN_SAMPLE_ROWS = 24;

/* Maximum columns in a packed block of the column sums of row-major input. */
constexpr int64_t PCA_COLUMN_SUMS_ROW_MAJOR_BLOCK_COLS = 256;
/* The same limit for column-major input. */
constexpr int64_t PCA_COLUMN_SUMS_COLUMN_MAJOR_BLOCK_COLS = 32;
/* Elements in a packed block of row-major input, which fits in the L1 cache. */
constexpr int64_t PCA_COLUMN_SUMS_BLOCK_ELEMENTS = 4096;
/* Cycles to add one packed element to the column sums. */
constexpr double PCA_COLUMN_SUMS_DENSE_CYCLES = 0.3;
/* Cycles to add one sparse entry to the column sums. */
constexpr double PCA_COLUMN_SUMS_SPARSE_CYCLES = 5;

/* Cycles to read one sparse line, excluding its entries. */
constexpr double PCA_SPARSE_LINE_CYCLES = 60;
/* Entries that a linear scan covers in the time of one binary search. */
constexpr int64_t PCA_SPARSE_ENTRIES_PER_SEARCH = 24;
/* Minimum cycles in a block of sparse lines, excluding the merge of its accumulator. */
constexpr double PCA_SPARSE_MIN_BLOCK_CYCLES = 1000;
/* Sizes of a dense operand from which random access to its rows reaches the next slower level of memory. */
constexpr int64_t PCA_SPARSE_OPERAND_LEVEL_BYTES[] = {PCA_MIB, 16 * PCA_MIB};
/* Cycles per cache line of such an access, for each of the three levels. */
constexpr double PCA_SPARSE_OPERAND_ACCESS_CYCLES[] = {1.3, 2.5, 8};
/* Sizes of the result of a sparse SYRK from which an update reaches the next slower level of memory. */
constexpr int64_t PCA_SPARSE_SYRK_LEVEL_BYTES[] = {2 * PCA_MIB, 32 * PCA_MIB};
/* Cycles per such update, for each of the three levels. */
constexpr double PCA_SPARSE_SYRK_UPDATE_CYCLES[] = {1.5, 3, 6};
/* Target cycles in a block of an f32 sparse product, per element of the accumulator that the block flushes. */
constexpr double PCA_SPARSE_CYCLES_PER_FLUSHED_ELEMENT = 40;
/* Cycles to initialize one workspace element of a transposed sparse product. */
constexpr double PCA_SPARSE_WORKSPACE_CYCLES = 1.5;

/* Minimum size of a row block of XV that is computed from sparse columns. */
constexpr int64_t PCA_SPMM_MIN_BLOCK_BYTES = 32 * PCA_KIB;
/* An XV of at most this many elements is never computed by row blocks. */
constexpr int64_t PCA_SPMM_MAX_UNBLOCKED_ELEMENTS = 128 * PCA_KIB;
/* Cycles to locate, and start reading, the entries of a sparse column that are in one row block. */
constexpr double PCA_SPMM_SEARCH_CYCLES = 150;

/* ---- The products XV, and transforms ---- */

/* The GEMM driver. A block is some rows of X with the same rows of XV. */
constexpr int64_t PCA_GEMM_SMALL_BLOCK_BYTES = 128 * PCA_KIB; /* block size if X is row-major and V stays in cache */
constexpr int64_t PCA_GEMM_LARGE_BLOCK_BYTES = 576 * PCA_KIB; /* block size otherwise */
constexpr int64_t PCA_GEMM_MIN_PACKED_ROWS = 32;              /* rows per block of a row-major X that is packed */
constexpr int64_t PCA_GEMM_MIN_IN_PLACE_ROWS = 64;            /* rows per block of an X that is read in place */
constexpr int64_t PCA_GEMM_MIN_COLUMN_MAJOR_ROWS = 96;        /* rows per block of a column-major X */
constexpr int64_t PCA_GEMM_COLUMN_MAJOR_INNER_SIZE = 192;     /* columns per block of a wide column-major X */
constexpr int64_t PCA_GEMM_MAX_BLOCK_COLS = 480;              /* columns of V per subtask */
constexpr int64_t PCA_GEMM_IN_PLACE_SIZE_FACTOR = 4;    /* read-only blocks spill to the next cache at little cost */
constexpr int64_t PCA_GEMM_REUSED_SIZE_FACTOR = 3;      /* spilling costs less than packing a block twice */
constexpr int64_t PCA_GEMM_DEFERRAL_ROWS_PER_COL = 2;   /* rows of X per column of V that repay the bias row */
constexpr double PCA_GEMM_ROW_CYCLES = 4;               /* overhead per row */
constexpr double PCA_GEMM_EXPOSED_READ_FRACTION = 0.25; /* of in-place read time; arithmetic hides the rest */

/* Epilogues, in cycles per element of XV unless stated. */
constexpr double PCA_DIRECT_STORE_CYCLES = 1.0 / 16; /* storing from the microkernel */
constexpr double PCA_UNPACK_CYCLES = 1.5;            /* storing from a block of f64 */
constexpr double PCA_UNPACK_ROW_CYCLES = 4;          /* its overhead per row */
constexpr double PCA_GRAM_PACK_CYCLES = 2;           /* packing XV for X'(XV) */
constexpr double PCA_GRAM_FMA_FACTOR = 1.2;          /* time of X'(XV) over its time at the peak FMA rate */
constexpr double PCA_TRACE_CYCLES = 0.25;            /* summing squares */
constexpr double PCA_RESIDUAL_SQUARE_CYCLES = 0.5;   /* squaring the residual, per element of X */
constexpr double PCA_DIAGNOSTICS_ROW_CYCLES = 10;    /* storing T^2, Q and the log density, per row */

/* The skinny kernel. */
constexpr int64_t PCA_SKINNY_BLOCK_BYTES = 16 * PCA_KIB;           /* a block of X that stays in the L1 cache */
constexpr int64_t PCA_SKINNY_COLUMN_RUN_BYTES = 512;               /* contiguous bytes of each column in a block */
constexpr int64_t PCA_SKINNY_MAX_LONG_RUN_COLS = 2048;             /* a wider X is converted in shorter runs */
constexpr int64_t PCA_SKINNY_MAX_PREFETCH_ROW_BYTES = 4 * PCA_KIB; /* hardware prefetching covers longer rows */
constexpr double PCA_SKINNY_READ_BYTES_PER_CYCLE = 48;             /* reading X in place */
constexpr double PCA_SKINNY_LOAD_CYCLES = 0.7;                     /* per vector of X */
constexpr double PCA_SKINNY_FMA_CYCLES = 0.6;                      /* per vector of X and column of V */
constexpr double PCA_SKINNY_FAST_STORE_CYCLES = 2;                 /* per score, if V has 1, 2 or 4 columns */
constexpr double PCA_SKINNY_STORE_CYCLES = 3;                      /* per score, otherwise */
constexpr double PCA_NARROW_GEMM_ELEMENT_CYCLES = 0.55;            /* the microkernel on such a V, per element of X */
constexpr double PCA_NARROW_GEMM_ROW_CYCLES = 5;                   /* its overhead per row */

/* The microkernel, in cycles per row of X. */
constexpr double PCA_MICROKERNEL_BROADCAST_CYCLES = 0.1; /* per broadcast from X */
constexpr double PCA_MICROKERNEL_FMA_CYCLES = 0.5;       /* per vector of V in plain panels */
constexpr double PCA_MICROKERNEL_TILE_CYCLES = 3.5;      /* per output tile, with plain panels */
constexpr double PCA_INTERLEAVED_FMA_CYCLES = 0.53;      /* per vector of a k-interleaved V */
constexpr double PCA_INTERLEAVED_TILE_CYCLES = 7;        /* per output tile, with a k-interleaved V */

/* Transforms and diagnostics. */
constexpr int64_t PCA_MAX_SINGLE_ROW_COUNT = 4;              /* packing V does not pay for so few rows */
constexpr int64_t PCA_MIN_RESHAPED_TRANSFORM_ROWS = 512;     /* rows that repay reshaping */
constexpr int64_t PCA_RESHAPED_TRANSFORM_WIDTH_RATIO = 4;    /* the d / k from which the skinny kernel is faster */
constexpr int64_t PCA_Q_SUBTRACTION_ROWS_PER_COMPONENT = 8;  /* rows that repay measuring the orthogonality error */
constexpr int64_t PCA_MAX_PACKED_CACHE_BYTES = 16 * PCA_MIB; /* reserved in a model for its packed components */

/* ---- Dense linear algebra ---- */

constexpr int64_t PCA_SYMMETRIZE_ROWS = 32;               /* rows that are transposed together */
constexpr int64_t PCA_MULTIPLY_BLOCK_ROWS = 6 * PCA_PAD;  /* rows of c in a block of pca_multiply() */
constexpr int64_t PCA_MULTIPLY_NARROW_COLS = 2 * PCA_PAD; /* a product this narrow streams the rows of a */
constexpr int64_t PCA_MULTIPLY_NARROW_ROWS = 2 * PCA_PAD; /* rows of c in a block of such a product */
constexpr double PCA_MULTIPLY_LOAD_CYCLES = 0.4;          /* per element of a */
constexpr int64_t PCA_CHOLESKY_BLOCK_ROWS = 3 * PCA_PAD;  /* rows of R that share one matrix product */
constexpr int64_t PCA_TRSM_BLOCK_ROWS = 64;               /* rows in a block of Cholesky QR's triangular solve */

constexpr double PCA_DSYEVD_CUBIC_CYCLES = 0.11;    /* per order^3 */
constexpr double PCA_DSYEVD_QUADRATIC_CYCLES = 130; /* per order^2 */
constexpr double PCA_DGESDD_RELATIVE_COST = 2.5;    /* as a multiple of dsyevd's */
constexpr int64_t PCA_DSTEDC_CLUSTER_SIZE = 256;    /* reorthogonalizing a larger cluster costs more than dstedc */

constexpr double PCA_SYR2_SYMV_CALL_CYCLES = 100;          /* per Householder reflector */
constexpr double PCA_SYR2_SYMV_ROW_CYCLES = 20;            /* per row */
constexpr double PCA_SYR2_SYMV_CACHED_FMAS = 2.6;          /* FMA times per order^2, while the matrix is in cache */
constexpr double PCA_SYR2_SYMV_UNCACHED_FMAS = 3.2;        /* the same once it is not */
constexpr int64_t PCA_SYR2_SYMV_UNCACHED_ORDER = 512;      /* the smallest order that is not */
constexpr int64_t PCA_SYR2_SYMV_PARALLEL_ORDER = 256;      /* the smallest order that uses threads */
constexpr int64_t PCA_SYR2_SYMV_TASK_ELEMENTS = 24 * 1024; /* enough to amortize a task's dispatch */
constexpr double PCA_SYR2_SYMV_SPEEDUP_EXPONENT = 0.75;    /* speedup = task count ^ this */
constexpr int64_t PCA_SYR2_SYMV_MEMORY_ORDER = 3072;       /* the smallest order that is read from main memory */
constexpr double PCA_SYR2_SYMV_MEMORY_CYCLES = 0.85;       /* per order^2 from there on */
constexpr int64_t PCA_MIN_BAND_ORDER = 768;                /* a smaller matrix is never reduced through a band */
constexpr double PCA_BAND_PRODUCT_SLOWDOWN = 1.2;          /* of that reduction, relative to the peak FMA rate */
constexpr double PCA_BAND_PANEL_CYCLES = 1;                /* its serial work, per element of a panel and row of it */
constexpr double PCA_CHASE_CYCLES = 3;                     /* per element of a block that a bulge passes */
constexpr double PCA_CHASE_APPLY_SLOWDOWN = 1.7;           /* of applying its reflectors, relative to the peak */
constexpr int64_t PCA_WY_MAX_BLOCK_SIZE = 32;              /* reflectors in a compact-WY block */
constexpr int64_t PCA_WY_MEDIUM_ORDER = 96;                /* smaller orders use a quarter of that block size */
constexpr int64_t PCA_WY_LARGE_ORDER = 384;                /* smaller orders use half of it */
constexpr int64_t PCA_WY_PANEL_COLS = 3 * PCA_PAD;         /* vectors that are back-transformed together */
constexpr double PCA_WY_FACTOR_CYCLES = 15;                /* overhead per element of a WY factor */
constexpr double PCA_WY_APPLY_SLOWDOWN = 1.2;              /* of back-transformation, relative to the peak FMA rate */

constexpr int64_t PCA_BISECTION_BLOCK_SIZE = 4 * PCA_PAD; /* eigenvalues in a task */
constexpr double PCA_BISECTION_CYCLES = 110;              /* per row and SIMD vector of eigenvalues */
constexpr double PCA_INVERSE_ITERATION_CYCLES = 100;      /* per row and SIMD vector of eigenvectors */
constexpr double PCA_RANDOM_ELEMENT_CYCLES = 4;           /* per element of a starting vector */
constexpr int64_t PCA_STURM_BLOCK_COLS = 3 * PCA_PAD;     /* eigenvectors that are reorthogonalized together */
constexpr double PCA_STURM_REFINE_CYCLES = 4;             /* per element of an eigenvector */
constexpr double PCA_STURM_PAIRS_PER_CYCLE = 100;         /* of eigenvectors, per row, in reorthogonalization */

constexpr int64_t PCA_LANCZOS_FULL_BASIS_ORDER = 128; /* up to this order the basis can span the space: no restart */
constexpr int64_t PCA_LANCZOS_VECTORS_PER_PAIR = 3;   /* basis vectors per requested eigenpair */
constexpr int64_t PCA_LANCZOS_MIN_EXTRA_BLOCKS = 4;   /* the minimum of blocks in the basis beyond those vectors */
constexpr int64_t PCA_LANCZOS_MAX_EXTRA_BLOCKS = 14;  /* the maximum */
constexpr double PCA_LANCZOS_CHECK_FRACTION = 0.7;    /* of the predicted steps, at most, before the next check */
constexpr double PCA_LANCZOS_CHECKS_PER_RUN = 1.3;    /* the mean number of convergence checks */
constexpr double PCA_LANCZOS_BUDGET_FACTOR = 1.5;     /* the cycles permitted, as a multiple of the budget */

/* ---- Kernels ---- */

constexpr int PCA_MICROKERNEL_L2_BYTES = 192 * PCA_KIB;  /* rows of A that stay in L2 across the panels of B */
constexpr int PCA_MICROKERNEL_MIN_PREFETCH_STEP = 8;     /* bytes by which each inner iteration advances a prefetch */
constexpr int PCA_PACK_PREFETCH_BYTES = 2 * PCA_KIB;     /* prefetch distance of the packing kernel */
constexpr int PCA_LONG_DOT_PREFETCH_BYTES = PCA_KIB;     /* prefetch distance along a long row of the skinny GEMM */
constexpr int PCA_ENTRY_PREFETCH_BYTES = 4 * PCA_KIB;    /* prefetch distance in sparse index and value arrays */
constexpr int PCA_CONVERT_PREFETCH_BYTES = 4 * PCA_KIB;  /* prefetch distance of the conversion kernel */
constexpr int PCA_CONVERT_MIN_PREFETCH_LINES = 8;        /* lower limit on that distance, in matrix lines */
constexpr int PCA_CONVERT_MAX_PREFETCH_LINES = 48;       /* upper limit on that distance, in matrix lines */
constexpr int PCA_CONVERT_LONG_LINE_BYTES = 2 * PCA_KIB; /* longer lines are left to the hardware prefetcher */

constexpr double PCA_BASELINE_FMA_RATE = 1.2;   /* multiply-adds per lane and cycle: f32 or f64 in 16-byte vectors */
constexpr double PCA_AVX_FMA_RATE = 1.8;        /* the same under AVX2 and AVX-512 */
constexpr double PCA_AVX2_I16_FMA_RATE = 2.6;   /* the same for i16 under AVX2, with two integers in a lane */
constexpr double PCA_AVX512_I16_FMA_RATE = 3.2; /* the same for i16 under AVX-512 VNNI */
