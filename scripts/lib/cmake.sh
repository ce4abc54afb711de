# Configuring and building the presets in CMakePresets.json.
# shellcheck shell=bash

: "${root:?source common.sh instead}"

build_dir() { if [[ $1 == release ]]; then echo "$root/build"; else echo "$root/build/$1"; fi; }

is_configured() {
  local directory option
  directory=$(build_dir "$1")
  [[ -f $directory/build.ninja && ! $root/CMakePresets.json -nt $directory/build.ninja ]] || return 1
  for option in "${@:2}"; do
    grep --quiet --line-regexp "$option:BOOL=ON" "$directory/CMakeCache.txt" || return 1
  done
}

run_cmake() { cmake -S "$root" --preset "$@"; }

# configure PRESET [OPTION]... turns these CMake options on. It turns none off, so that going from one script
# to another rebuilds nothing.
configure() {
  is_configured "$@" && return
  local option definitions=()
  for option in "${@:2}"; do definitions+=("-D$option=ON"); done
  run_cmake "$1" "${definitions[@]}"
}

# build PRESET [TARGET]...
build() {
  say "Building $*"
  [[ -z ${building_ahead:-} ]] || wait "$building_ahead" || true
  building_ahead=
  cmake --build "$(build_dir "$1")" --parallel "$(parallel_jobs)" ${2:+--target "${@:2}"}
}

# build_ahead PRESET [TARGET]... starts a build that gets a core only when nothing else wants it. The next `build`
# waits for it, and shows any error.
build_ahead() {
  # Linux may share the cores between sessions first, and only then by a process's own priority.
  setsid chrt --idle 0 sh -c 'echo 19 >/proc/self/autogroup; exec "$@"' sh \
    cmake --build "$(build_dir "$1")" --parallel "$(parallel_jobs)" ${2:+--target "${@:2}"} &>/dev/null &
  building_ahead=$!
}

stop_building_ahead() { [[ -z ${building_ahead:-} ]] || kill -- "-$building_ahead" 2>/dev/null || true; }

# Whether sdk/cpp/cmake/PerdureFindTorch.cmake has something to find before the distribution's LibTorch.
has_own_libtorch() {
  local prefix prefixes
  IFS=: read -ra prefixes <<<"${CMAKE_PREFIX_PATH:-}"
  prefixes+=("$(python3 -c 'import importlib.util as u; print(*u.find_spec("torch").submodule_search_locations)' \
    2>/dev/null || true)")
  for prefix in "${prefixes[@]}"; do
    [[ -f $prefix/share/cmake/Torch/TorchConfig.cmake || -f $prefix/Torch/TorchConfig.cmake ]] && return
  done
  return 1
}

# A failed search leaves half of its findings in the cache, where they would break every later build.
forget_libtorch() {
  run_cmake release -U Torch_DIR -U Caffe2_DIR -U '*_LIBRARY' -DPERDURE_WITH_TORCH=OFF >/dev/null
}

# Turns LibTorch on in the release preset, taking the user's LibTorch if it works.
configure_with_libtorch() {
  need_packages fashion_program
  if has_own_libtorch; then
    configure release PERDURE_WITH_TORCH && return
    forget_libtorch
    say "Your LibTorch cannot be used, for the reason above, so the distribution's takes its place"
    run_cmake release -DCMAKE_PREFIX_PATH=/usr >/dev/null
  fi
  need_packages libtorch
  if ! configure release PERDURE_WITH_TORCH; then
    forget_libtorch
    die "could not configure the build with LibTorch"
  fi
}
