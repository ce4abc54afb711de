# Installing and running Ray Tune and Optuna, for comparisons.
# shellcheck shell=bash

# need_ray_and_optuna VENV [PACKAGE]... Moves to their current releases.
need_ray_and_optuna() {
  [[ -x $1/bin/pip ]] || system_python -m venv "$1"
  "$1/bin/pip" install --quiet --upgrade 'ray[tune]' optuna cloudpickle "${@:2}"
}

# Ray asks cloud metadata addresses about the machine, whatever it is told. Under this it finds only loopback.
on_loopback_only() {
  local isolate=(unshare --net)
  [[ $(id -u) == 0 ]] || isolate+=(--map-root-user)
  PATH=$PATH:/usr/sbin "${isolate[@]}" sh -c 'ip link set lo up && exec "$@"' sh "$@"
}
