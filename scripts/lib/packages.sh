# The Debian packages that each job needs, and how to get those that are missing.
# shellcheck shell=bash

# RocksDB's and Cap'n Proto's packages bring the compression and TLS libraries that their CMake files ask for.
declare -A package_groups=(
  [build]="g++ cmake ninja-build pkg-config ccache libcaf-dev librocksdb-dev capnproto libcapnp-dev
           libyaml-cpp-dev libcli11-dev libfmt-dev nlohmann-json3-dev libre2-dev libxxhash-dev libboost-dev libssl-dev
           libcpp-httplib-dev libjs-d3 libprotozero-dev libeigen3-dev"
  [unit_tests]="libboost-test-dev"
  [pytest]="python3 python3-pytest python3-pytest-xdist iproute2 python3-cloudpickle python3-pandas python3-jsonschema
            python3-yaml python3-pyte python3-fusepy"
  [browser]="chromium chromium-driver python3-selenium fonts-dejavu-core"
  # LibTorch is many times slower on the reference BLAS that it would otherwise get.
  [libtorch]="libtorch-dev libopenblas0-serial libgloo-dev"
  [pytorch]="python3-torch"
  [slurm]="slurmctld slurmd slurm-client munge iproute2"
  [fashion_program]="zlib1g-dev"
  [fashion_data]="dataset-fashion-mnist"
  [clang_format]="clang-format-19"
  [clang_tidy]="clang-tidy-22 python3"
  [fuzzer]="clang-22 libclang-rt-22-dev"
  [tsc]="node-typescript"
  [shellcheck]="shellcheck"
  [venv]="python3-venv"
)

has_apt() { command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; }

is_installed() { [[ $(dpkg-query --show --showformat '${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]; }

# The Python that sees Debian's packages. The one on PATH may belong to pyenv, conda or a virtual environment.
system_python() { if has_apt; then /usr/bin/python3 "$@"; else python3 "$@"; fi; }

apt_install() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get --quiet --option DPkg::Lock::Timeout=300)
  if [[ $(id -u) != 0 ]]; then
    command -v sudo >/dev/null || die "there is no sudo here; ask an administrator for: apt-get install $*"
    apt=(sudo "${apt[@]}")
  fi
  say "Installing $*"
  # One unreachable source need not stop us.
  "${apt[@]}" update || say "The package lists could not all be updated; trying with those at hand"
  "${apt[@]}" install --yes --no-install-recommends "$@" || die "could not install $*"
}

# need_packages GROUP...
need_packages() {
  local group package packages=() missing=()
  for group; do
    for package in ${package_groups[$group]}; do packages+=("$package"); done
  done
  if ! has_apt; then
    say "There is no apt here, so nothing is installed. You need what Debian calls: ${packages[*]}"
    return
  fi
  for package in "${packages[@]}"; do
    is_installed "$package" || missing+=("$package")
  done
  if ((${#missing[@]} > 0)); then apt_install "${missing[@]}"; fi
}

# need_venv FOLDER REQUIREMENTS [OPTION_OF_VENV]...
need_venv() {
  cmp --silent "$2" "$1/installed.txt" && return
  need_packages venv
  say "Installing the packages of $2 in $1"
  system_python -m venv --clear "${@:3}" "$1"
  "$1/bin/pip" install --quiet --requirement "$2"
  cp "$2" "$1/installed.txt"
}
