# shellcheck shell=bash
# The set-up that the scripts share. Each step installs only what is missing, and says what that is.
# Whatever does not come from the system's package manager goes under the build folder.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
TILEC_BUILD=$(realpath -m "${TILEC_BUILD:-$root/build}")
tools=$TILEC_BUILD/tools
export TILEC_BUILD PATH=$tools/bin:$tools/python/bin:$tools/compiler/bin:$PATH:$tools/linters/bin

NUMPY=(numpy==2.4.6)
PYTEST=(pytest==9.2.0)
ML_DTYPES=(ml-dtypes==0.7.0)
TEST_TOOLS=("${NUMPY[@]}" "${PYTEST[@]}" "${ML_DTYPES[@]}" pytest-xdist==3.9.0 triton==3.6.0)
REPORT_TOOLS=(matplotlib==3.11.2 tabulate==0.10.0)
TORCH=(torch==2.11.0)
CUTILE='cuda-tile[tileiras]==1.9.0'
CUTLASS=nvidia-cutlass==4.2.0.0
LINT_TOOLS=(ruff==0.17.8 mypy==2.5.0 types-tabulate==0.10.0.20261006)
NVDISASM=(nvidia-cuda-nvdisasm==13.5.76)
CUDA_WHEELS=(nvidia-cuda-runtime==13.0.96 nvidia-cuda-nvcc==13.0.88 nvidia-nvvm==13.0.88
    nvidia-cuda-crt==13.0.88 nvidia-cuda-cccl==13.0.85)
OLDEST_TOOLKIT=12080

say() { printf '== %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2 && exit 1; }
has() { command -v "$1" >/dev/null; }
has_header() { cc -E -I"$tools/compiler/include" -include "$1" -xc /dev/null &>/dev/null; }
has_python() {
    python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

# Prints the path of NAME-MAJOR, or of NAME if it is of that major version.
find_version() {
    command -v "$1-$2" || { [[ $("$1" --version 2>&1) =~ (^|version )$2\. ]] && command -v "$1"; }
}

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# Installs those of the packages that the distribution has.
install_with_apt() {
    has apt-get && { ((EUID == 0)) || has sudo; } && as_root apt-get update -qq || return 0
    local package available=()
    for package; do
        if [[ $(apt-cache madison "$package") ]]; then available+=("$package"); fi
    done
    ((${#available[@]})) || return 0
    say "installing with apt: ${available[*]}"
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${available[@]}" >/dev/null
}

install_with_conda() {
    local prefix=$1 verb=create manager
    shift
    manager=$(command -v micromamba || command -v mamba || command -v conda) ||
        die "the system's packages lack $*; install micromamba, and they will come from conda-forge"
    if [[ -d $prefix/conda-meta ]]; then verb=install; fi
    say "installing from conda-forge, in $prefix: $*"
    "$manager" "$verb" --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$@"
    hash -r
}

# Prints column $1 of each later row, "test | apt packages | conda packages", whose test fails.
missing() {
    local column=$1 row cells
    shift
    for row; do
        IFS='|' read -ra cells <<<"$row"
        eval "${cells[0]}" >/dev/null || printf '%s ' "${cells[column]}"
    done
}

# Provides the rows after $1: by apt if it can, else from conda-forge in the folder $1.
provide() {
    local prefix=$1 packages
    shift
    read -ra packages <<<"$(missing 1 "$@")"
    ((${#packages[@]})) || return 0
    install_with_apt "${packages[@]}"
    hash -r
    read -ra packages <<<"$(missing 2 "$@")"
    ((${#packages[@]} == 0)) || install_with_conda "$prefix" "${packages[@]}"
}

set_up_python() {
    local pin wanted=()
    if [[ ! -x $tools/python/bin/pip ]]; then
        provide "$tools/compiler" 'has_python | python3 python3-venv | python=3.12'
        python3 -m venv "$tools/python"
        hash -r
    fi
    for pin; do
        [[ -e $tools/python/installed/$pin ]] || wanted+=("$pin")
    done
    ((${#wanted[@]})) || return 0
    say "installing with pip, in $tools/python: ${wanted[*]}"
    python3 -m pip install --quiet --disable-pip-version-check "${wanted[@]}"
    mkdir -p "$tools/python/installed"
    (cd "$tools/python/installed" && touch "${wanted[@]}")
}

# Where NVIDIA's wheels put their files, which is laid out as a toolkit is.
wheel_toolkit() {
    python3 -c 'import sysconfig; print(sysconfig.get_path("purelib") + "/nvidia/cu13")'
}

link_tool() { mkdir -p "$tools/bin" && ln -sfr "$1" "$tools/bin/"; }

is_toolkit() {
    [[ -x $1/bin/ptxas && -x $1/bin/nvcc && -f $1/include/cuda.h ]] &&
        (($(awk '$2 == "CUDA_VERSION" { print $3; exit }' "$1/include/cuda.h") >= OLDEST_TOOLKIT))
}

set_up_cuda() {
    local nvcc
    nvcc=$(realpath -m "$(command -v nvcc || echo /usr/local/cuda/bin/nvcc)")
    CUDA_HOME=${CUDA_HOME:-${nvcc%/bin/nvcc}}
    if ! is_toolkit "$CUDA_HOME"; then
        set_up_python "${CUDA_WHEELS[@]}"
        CUDA_HOME=$(wheel_toolkit)
    fi
    link_tool "$CUDA_HOME/bin/ptxas" # the tilec command looks here last
    export CUDA_HOME PATH=$PATH:$CUDA_HOME/bin
    [[ $(command -v nvcc) == "$CUDA_HOME/bin/nvcc" ]] || PATH=$CUDA_HOME/bin:$PATH
}

set_up_compiler() {
    provide "$tools/compiler" \
        'has cc && has c++         | build-essential | c-compiler cxx-compiler' \
        'has cmake                 | cmake           | cmake' \
        'has ninja                 | ninja-build     | ninja' \
        'has flex                  | flex            | flex' \
        'has bison                 | bison           | bison' \
        'has_header cmocka.h       | libcmocka-dev   | cmocka' \
        'has_header jansson.h      | libjansson-dev  | jansson' \
        'has_header zlib.h         | zlib1g-dev      | zlib' \
        'has_header zstd.h         | libzstd-dev     | zstd' \
        'has_llvm                  | llvm-22-dev     | llvmdev=22 zlib'
    set_up_cuda
}

has_llvm() {
    local config
    config=$(find_version llvm-config 22) &&
        [[ -f $("$config" --libdir)/libLLVMNVPTXCodeGen.a ]]
}

set_up_tests() {
    set_up_python "${TEST_TOOLS[@]}" "${REPORT_TOOLS[@]}" "${NVDISASM[@]}"
    link_tool "$(wheel_toolkit)/bin/nvdisasm"
    set_up_cutlass
}

# Installs the package $2 in the folder $1. Further arguments go to pip.
install_apart() {
    [[ ! -d $1 ]] || return 0
    say "installing with pip, in $1: $2"
    python3 -m pip install --quiet --disable-pip-version-check --target "$@"
}

# In a folder of its own, since it needs a newer toolkit's wheels than the build and PyTorch do.
set_up_cutile() {
    local folder=$tools/cutile-${CUTILE##*=}
    install_apart "$folder" "$CUTILE"
    export PYTHONPATH=$folder${PYTHONPATH:+:$PYTHONPATH}
}

# Only its headers are used.
set_up_cutlass() {
    local folder=$tools/cutlass-${CUTLASS##*=}
    [[ -n ${CUTLASS_PATH:-} ]] || install_apart "$folder" "$CUTLASS" --no-deps
    export CUTLASS_PATH=${CUTLASS_PATH:-$folder/cutlass_library/source}
}

set_up_linters() {
    set_up_python "${LINT_TOOLS[@]}"
    provide "$tools/linters" \
        'find_version clang-format 14 | clang-format-14 | clang-format=14' \
        'find_version clang-tidy 14   | clang-tidy-14   | clang-tools=14'
}

has_fuzzer() {
    local clang
    clang=$(find_version clang 14) &&
        [[ -f $("$clang" -print-resource-dir)/lib/linux/libclang_rt.fuzzer-x86_64.a ]]
}

set_up_fuzzer() {
    provide "$tools/linters" 'has_fuzzer | clang-14 libclang-rt-14-dev | clangxx=14 compiler-rt=14'
}

# Configures the build folder $1. Further arguments go to `cmake`.
configure() {
    say "building in $1"
    CMAKE_GENERATOR=Ninja CMAKE_PREFIX_PATH=$tools/compiler cmake -S "$root" -B "$@" \
        -DTILEC_CUDA_INCLUDE="$CUDA_HOME/include" \
        -DTILEC_LLVM_CONFIG="$(find_version llvm-config 22)" >/dev/null
}

# Sets up and builds. Its arguments go to `cmake --build`.
build() {
    set_up_compiler
    configure "$TILEC_BUILD"
    cmake --build "$TILEC_BUILD" --parallel "$(nproc)" "$@" >&2
}

run_unit_tests() {
    ctest --test-dir "$1" --parallel "$(nproc)" --output-on-failure --timeout 300
}
