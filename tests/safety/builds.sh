# shellcheck shell=bash disable=SC2154
# The sanitizer, fuzzer and aarch64 builds that CI and the `soak` script share.

reader_targets=(csv npy matrix_market plink)
fuzz_targets=(loaders views calls sources streams missing "${reader_targets[@]}")

# The reference BLAS and LAPACK start no uninstrumented threads, and terminate the process on an invalid argument.
need_for_sanitizers() {
    need_for_tests clang-22 libclang-rt-22-dev
    use_reference_lapack
}

minimal_options=(-Dtests=enabled -Dmpi=disabled -Dexamples=false)
# Instrumented kernels take minutes to compile at -O3.
sanitizer_options=("${minimal_options[@]}" -Dlapack=reference -Db_lundef=false -Doptimize_kernels=false
    -Doptimization=1 -Ddebug=true)

# run_under_address_sanitizer [MESON_TEST_OPTION...]: with UndefinedBehaviorSanitizer, under GCC and on OpenBLAS.
# The kernels take three times as long to compile at -O2.
run_under_address_sanitizer() {
    need_for_tests
    configure build-sanitize -Db_sanitize=address,undefined -Doptimization=1 -Ddebug=true -Dtests=enabled -Dmpi=disabled \
        "$runnable_isa" -Doptimize_kernels=false -Dc_args=-fno-sanitize-recover=all
    build build-sanitize
    meson test -C build-sanitize --print-errorlogs --no-suite isa --no-suite cblas --no-suite mpi --no-suite large "$@"
}

# The kernels of every instruction set share one division of work among threads, so the baseline ones suffice.
run_under_thread_sanitizer() {
    need_for_sanitizers
    CC=clang-22 configure build-threads "${sanitizer_options[@]}" -Db_sanitize=thread -Dmax_isa=baseline
    build build-threads test_threads
    (cd build-threads && TSAN_OPTIONS=halt_on_error=1 tests/safety/test_threads)
}

# build_fuzzers ISA_OPTION
build_fuzzers() {
    need_for_sanitizers
    # Tracing comparisons in the kernels would dominate the run time without guiding the fuzzer.
    local flags="-fsanitize=fuzzer-no-link -fsanitize-coverage-ignorelist=$root/tests/fuzz/coverage_ignorelist.txt"
    CC=clang-22 configure build-fuzz "${sanitizer_options[@]}" "$1" -Db_sanitize=address,undefined \
        -Dc_args="$flags -fno-sanitize-recover=all"
    build build-fuzz "${fuzz_targets[@]/#/fuzz_}"
}

# run_fuzzer TARGET CORPUS [LIBFUZZER_OPTION...]: prints the number of inputs run. A failing one is saved in build-fuzz.
run_fuzzer() {
    local log=build-fuzz/$1.log
    mkdir -p "$2"
    "build-fuzz/tests/fuzz/fuzz_$1" "$2" -max_len=1024 -len_control=0 -timeout=300 -print_final_stats=1 \
        -artifact_prefix="build-fuzz/$1-" "${@:3}" 2>"$log" || fail "$(grep -v '^#[0-9]' "$log" | tail -n 60)"
    sed -n 's/^stat::number_of_executed_units: *//p' "$log"
}

# Unpacks Debian's arm64 libraries into a sysroot. It uses separate package lists, so dpkg gains no architecture.
fetch_aarch64_libraries() {
    local sysroot=$1 archive
    mkdir -p "$sysroot"/apt/{lists,archives}/partial
    : >"$sysroot/apt/status"
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
        -o Dir::State="$sysroot/apt" -o Dir::State::status="$sysroot/apt/status" -o Dir::Cache="$sysroot/apt")
    "${apt[@]}" update || echo "apt-get update failed; using the existing package lists" >&2
    (cd "$sysroot/apt/archives" && "${apt[@]}" download libblas{3,-dev} liblapack{3,-dev} libgfortran5 zlib1g{,-dev} \
        libcmocka{0,-dev})
    for archive in "$sysroot"/apt/archives/*.deb; do dpkg-deb --extract "$archive" "$sysroot"; done
    rm -r "$sysroot/apt"
}

# Sets `emulator` to the command that runs the build's programs. Debian's cross GCC supplies only the linker and libgcc.
configure_aarch64() {
    need_for_tests clang-22 gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
    local sysroot=$root/build-aarch64/sysroot
    local lib=$sysroot/usr/lib/aarch64-linux-gnu
    local path=$lib:$lib/blas:$lib/lapack:$sysroot/lib/aarch64-linux-gnu
    [ -e "$lib/libcmocka.so" ] || fetch_aarch64_libraries "$sysroot"
    # The packaged libz.so is an absolute symlink, and blas.pc is normally created by update-alternatives.
    ln -sf "$sysroot/lib/aarch64-linux-gnu/libz.so.1" "$lib/libz.so"
    ln -sf blas-netlib.pc "$lib/pkgconfig/blas.pc"
    # shellcheck disable=SC2034
    emulator=(qemu-aarch64 -L /usr/aarch64-linux-gnu)
    export QEMU_SET_ENV=LD_LIBRARY_PATH=$path
    cat >build-aarch64/cross.ini <<END
[binaries]
c = ['clang-22', '--target=aarch64-linux-gnu']
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'
exe_wrapper = ['qemu-aarch64', '-L', '/usr/aarch64-linux-gnu']

[properties]
sys_root = '$sysroot'
pkg_config_libdir = '$lib/pkgconfig'

[built-in options]
c_args = ['-idirafter', '$sysroot/usr/include']
c_link_args = ['-L$lib', '-L$lib/blas', '-L$lib/lapack', '-Wl,-rpath-link=$path']

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
    configure build-aarch64 --cross-file build-aarch64/cross.ini "${minimal_options[@]}" -Dlapack=reference \
        -Dwerror=true
}

# Each architecture saves a model and a stream, and the other loads them.
check_aarch64_portability() {
    build_strict test_portability
    build build-aarch64 test_portability
    local directory=build-aarch64/portability
    local native=("$strict_build/tests/safety/test_portability")
    local emulated=("${emulator[@]}" build-aarch64/tests/safety/test_portability)
    mkdir -p "$directory"
    "${native[@]}" "$directory" save
    "${emulated[@]}" "$directory" load
    "${emulated[@]}" "$directory" save
    "${native[@]}" "$directory" load
}
