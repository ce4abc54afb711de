"""What `init` says about the machine. Nothing is started until a search is."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._unsupported import refuse_if

# These set up Ray's own daemons.
_MEANINGLESS = {
    "_memory",
    "_node_ip_address",
    "_plasma_directory",
    "_system_config",
    "_temp_dir",
    "configure_logging",
    "dashboard_host",
    "dashboard_port",
    "include_dashboard",
    "log_to_driver",
    "logging_config",
    "logging_format",
    "logging_level",
    "namespace",
    "object_store_memory",
}


@dataclass(frozen=True)
class Machine:
    cpus: float | None = None
    gpus: int | None = None
    listen: str | None = None
    slurm: bool = False
    env: Mapping[str, str] = field(default_factory=dict)

    def flags(self, needs_gpus: bool) -> list[str]:
        flags = [] if self.cpus is None else [f"--cpus={self.cpus}"]
        if needs_gpus and self.gpus == 0:
            raise ValueError("the trials ask for a GPU, but init() was given num_gpus=0. Change one of them.")
        if needs_gpus and self.gpus is not None:
            flags.append("--gpus=" + ",".join(map(str, range(int(self.gpus)))))
        if self.listen is not None:
            flags.append(f"--listen={self.listen}")
        return [*flags, "--slurm"] if self.slurm else flags


_machine: Machine | None = None


def init(
    address: str | None = None,
    *,
    num_cpus: float | None = None,
    num_gpus: int | None = None,
    runtime_env: Mapping[str, Any] | None = None,
    ignore_reinit_error: bool = False,
    listen: str | None = None,
    slurm: bool = False,
    **others: Any,
) -> None:
    """Sets what later searches may use. `listen` and `slurm` are the flags of `perdure run`."""
    global _machine
    refuse_if(
        address not in (None, "local"),
        f"init(address={address!r})",
        'Use init(listen="HOST:PORT") with `perdure agent` on each node, or init(slurm=True) in a Slurm job.',
    )
    refuse_if(
        others.pop("local_mode", False), "init(local_mode=True)", "Call the function yourself to debug it."
    )
    for name in sorted(others.keys() - _MEANINGLESS):
        refuse_if(
            others[name], f"init({name}=...)", "Leave it out: the machine is set by num_cpus and num_gpus."
        )
    for key in sorted((runtime_env or {}).keys() - {"env_vars"}):
        refuse_if(key, f"runtime_env[{key!r}]", "Leave it out: trials get this interpreter and its sys.path.")
    if _machine is not None:
        if ignore_reinit_error:
            return
        raise RuntimeError(
            "init() was called twice. Call shutdown() first, or pass ignore_reinit_error=True."
        )
    _machine = Machine(num_cpus, num_gpus, listen, slurm, dict((runtime_env or {}).get("env_vars", {})))


def is_initialized() -> bool:
    return _machine is not None


def shutdown() -> None:
    """Forgets what `init` set."""
    global _machine
    _machine = None


def current() -> Machine:
    return _machine or Machine()
