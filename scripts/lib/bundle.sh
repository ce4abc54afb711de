# Perdure's programs in a self-contained folder, for scripts/build-wheel and scripts/gpu-check --bundle.
# shellcheck shell=bash
#
#   bin/        the dynamic loader, and a script for each program that starts it through that loader
#   libexec/    the programs
#   lib/        their libraries, the C library included
#   licences/   those libraries' terms
#
# gpu-check adds itself, and python/ with the SDK and the checks.
#
# The loader is told of lib/ on its command line, which trials do not inherit. It lies in bin/ because Perdure
# looks for its helper programs beside the running executable, and that is then the loader.

: "${root:?source common.sh instead}"

bundle_limit=50000000

# Prints the folder of the built programs.
built_programs() {
  local programs
  if [[ -z ${PERDURE_BUILD_DIR:-} ]]; then "$root/scripts/build" >&2 || exit; fi
  programs=$(realpath -- "${PERDURE_BUILD_DIR:-$(build_dir release)}")/bin
  [[ -x $programs/perdure ]] || die "$programs/perdure is not built; run scripts/build"
  echo "$programs"
}

# bundle_licences FOLDER
bundle_licences() {
  local library package patterns=()
  has_apt || return 0
  for library in "$1"/lib/*; do patterns+=("*/${library##*/}"); done
  # A library that came with no package has no file here.
  while read -r package; do
    [[ ! -e /usr/share/doc/$package/copyright ]] || cp "/usr/share/doc/$package/copyright" "$1/licences/$package"
  done < <(dpkg-query --search "${patterns[@]}" 2>/dev/null | sed 's/[:,].*//' | sort -u)
}

# bundle_program PROGRAM FOLDER
bundle_program() {
  local name=${1##*/} folder=$2 needed library
  strip -o "$folder/libexec/$name" "$1"
  needed=$(LD_LIBRARY_PATH='' ldd "$1")
  [[ $needed != *"not found"* ]] || die "$1 lacks a library: $needed"
  while read -r library; do
    cp --dereference "$library" "$folder/lib/"
  done < <(sed -n 's/.* => \(.*\) (0x.*/\1/p' <<<"$needed")
  cp --dereference "$(sed -n 's/^\s*\(\/.*\) (0x.*/\1/p' <<<"$needed")" "$folder/bin/ld.so"

  # The driver's libraries need these parts of the C library, and the host's would not match ours.
  library=$(sed -n 's/.*libc\.so\.6 => \(.*\) (0x.*/\1/p' <<<"$needed")
  cp --dereference "${library%/*}"/{libdl.so.2,libm.so.6,libpthread.so.0,librt.so.1,libutil.so.1} "$folder/lib/"

  cat >"$folder/bin/$name" <<'SCRIPT'
#!/bin/sh
exec "${0%/*}/ld.so" --library-path "${0%/*}/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" \
  "${0%/*}/../libexec/${0##*/}" "$@"
SCRIPT
  chmod +x "$folder/bin/$name"
}

# bundle_programs PROGRAMS FOLDER
bundle_programs() {
  local program
  mkdir -p "$2"/{bin,lib,libexec,licences}
  for program in "$1"/perdure "$1"/perdure-*; do bundle_program "$program" "$2"; done
  bundle_licences "$2"
}

# write_bundle PROGRAMS FOLDER
write_bundle() {
  local folder=$2 size
  if [[ -e $folder/.perdure-bundle ]]; then rm -r -- "$folder"; fi
  [[ -z $(ls -A -- "$folder" 2>/dev/null) ]] || die "$folder holds something other than a bundle; name a new folder"
  mkdir -p "$folder"/python/{perdure,gpu_check}
  touch "$folder/.perdure-bundle"

  bundle_programs "$1" "$folder"
  cp "$root"/sdk/python/perdure/*.py "$folder/python/perdure/"
  cp "$root"/scripts/lib/gpu_check/*.py "$folder/python/gpu_check/"
  cat >"$folder/gpu-check" <<'SCRIPT'
#!/bin/sh
here=$(dirname -- "$(readlink -f -- "$0")")
PYTHONPATH=$here/python${PYTHONPATH:+:$PYTHONPATH} \
  exec "${PYTHON:-python3}" -m gpu_check --perdure "$here/bin/perdure" "$@"
SCRIPT
  chmod +x "$folder/gpu-check"

  size=$(du --summarize --bytes "$folder" | cut -f1)
  ((size < bundle_limit)) || die "the bundle takes $size bytes, over its limit of $bundle_limit; use a release build"
  tar --create --gzip --file "$folder.tar.gz" --directory "${folder%/*}/" -- "${folder##*/}"
  say "Wrote $folder ($((size / 1000000)) MB) and $folder.tar.gz. On the other host, run gpu-check from that folder"
}
