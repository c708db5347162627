# shellcheck shell=bash disable=SC2034
# What ./run and the CI scripts share: installing packages and configuring builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

fail() {
    echo "$*" >&2
    exit 1
}

# need PACKAGE...: installs those of these Debian packages that are missing. Other systems are told their names.
need() {
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        echo "This needs your system's equivalents of these Debian packages: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0

    if [ "$(id -u)" -ne 0 ]; then
        command -v sudo >/dev/null || fail "Packages are missing. As root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    echo "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}" >&2
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    # One unreachable source fails the update, though the others may well hold the packages.
    "${apt[@]}" update >&2 || echo "apt-get update failed; trying the package lists at hand" >&2
    "${apt[@]}" install --no-install-recommends "${missing[@]}" </dev/null >/dev/null
}

# is_supported_compiler COMMAND: whether it is GCC 16 or Clang 22, or newer.
is_supported_compiler() {
    printf '#if __GNUC__ < 16 && __clang_major__ < 22\n#error\n#endif\n' | "$1" -E - >/dev/null 2>&1
}

# Sets CC, unless the user has. Debian's clang-22 is installed if no supported compiler is on the PATH.
select_compiler() {
    [ -z "${CC:-}" ] || return 0
    local compiler
    for compiler in cc gcc-16 clang-22; do
        if is_supported_compiler "$compiler"; then break; fi
    done
    is_supported_compiler "$compiler" || need clang-22
    export CC=$compiler
}

need_for_library() {
    need libc6-dev meson ninja-build pkg-config libopenblas-dev zlib1g-dev "$@"
    select_compiler
}

need_for_cli() {
    need_for_library g++ libfast-float-dev "$@"
}

# shellcheck disable=SC2120 # Other scripts pass packages.
need_for_tests() {
    need_for_cli libcmocka-dev libopenmpi-dev openmpi-bin "$@"
}

# Debian's alternatives point libblas.so.3 and liblapack.so.3 at OpenBLAS whenever that is installed.
use_reference_lapack() {
    need libblas-dev liblapack-dev
    local libdir
    libdir=/usr/lib/$(gcc -print-multiarch)
    export LD_LIBRARY_PATH=$libdir/blas:$libdir/lapack
}

# silently COMMAND...: shows the command's output only if it fails.
silently() {
    local output
    output=$("$@" 2>&1) || fail "$output"
}

# Prints the C++ compiler that belongs to CC. The sanitizer runtimes of GCC and Clang cannot be mixed.
find_cxx_compiler() {
    local compiler=${CC:-cc}
    compiler=${compiler/%clang/clang++} compiler=${compiler/clang-/clang++-} compiler=${compiler/%gcc/g++}
    compiler=${compiler/gcc-/g++-}
    if [[ $compiler == *++* ]] && command -v "$compiler" >/dev/null; then echo "$compiler"; else echo c++; fi
}

# configure DIRECTORY [OPTION...]: an existing build is configured again, so that it finds newly installed packages.
configure() {
    local directory=$1
    shift
    if [ -e "$directory/meson-private/coredata.dat" ]; then set -- --reconfigure "$@"; fi
    CXX=${CXX:-$(find_cxx_compiler)} silently meson setup "$@" "$directory" "$root"
}

# build DIRECTORY [TARGET...]: progress goes to a terminal only, and never among a program's results.
build() {
    if [ -t 2 ]; then meson compile -C "$@" >&2; else silently meson compile -C "$@"; fi
}

# The tests, linters and packaging checks share one build: the release, with warnings as errors, both libraries, and
# debug information for the ABI check.
strict_build=$root/build-strict
strict_options=(-Dwerror=true -Doptimization=3 -Ddebug=true -Ddefault_library=both -Dtests=enabled -Dmpi=enabled)

# build_strict [TARGET...]
build_strict() {
    need_for_tests
    configure "$strict_build" "${strict_options[@]}"
    build "$strict_build" "$@"
}

# For builds that only run here: the AVX-512 kernels take half of the compile time, so leave them out if they cannot run.
runnable_isa=-Dmax_isa=$(grep -qsw avx512f /proc/cpuinfo && echo avx512 || echo avx2)
