# What every script starts with. It leaves the working directory alone, so users' relative paths hold.
# shellcheck shell=bash

set -euo pipefail

root=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../.." && pwd -P)

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 2
}

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"; }

refuse_argument() {
  case $1 in
    -h | --help) usage && exit 0 ;;
    *) die "unexpected argument '$1'; see $0 --help" ;;
  esac
}

# What failed in the last run of scripts/test. There is no such file if no test did.
test_failures=$root/build/test-failures.txt

# For the very end of the output, which is all that some CI services keep of a long one.
repeat_test_failures() {
  [[ -e $test_failures ]] || return 0
  say "Failed tests"
  cat "$test_failures" >&2
}

# shellcheck source=scripts/lib/machine.sh
source "$root/scripts/lib/machine.sh"
# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"
# shellcheck source=scripts/lib/cmake.sh
source "$root/scripts/lib/cmake.sh"
# shellcheck source=scripts/lib/peers.sh
source "$root/scripts/lib/peers.sh"
