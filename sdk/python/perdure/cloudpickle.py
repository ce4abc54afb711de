"""The cloudpickle package, under the name that Ray gives it."""

from pickle import HIGHEST_PROTOCOL, PickleError, PicklingError, UnpicklingError, load, loads

try:
    from cloudpickle import CloudPickler, dump, dumps, register_pickle_by_value, unregister_pickle_by_value
except ModuleNotFoundError:
    raise ModuleNotFoundError(
        "perdure.tune sends your function to its trials with cloudpickle. Run: pip install cloudpickle",
        name="cloudpickle",
    ) from None

Pickler = CloudPickler

__all__ = [
    "HIGHEST_PROTOCOL",
    "CloudPickler",
    "PickleError",
    "Pickler",
    "PicklingError",
    "UnpicklingError",
    "dump",
    "dumps",
    "load",
    "loads",
    "register_pickle_by_value",
    "unregister_pickle_by_value",
]
