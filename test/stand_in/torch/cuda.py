"""The part of torch.cuda that the SDK and the tests' trials call. CUDA starts on first use, as in PyTorch."""

import contextlib
from types import SimpleNamespace

from . import _C
from ._cards import visible_cards

OutOfMemoryError = _C.OutOfMemoryError

_state = SimpleNamespace(started=False, initialized=False, device=0, queued=[], random={})


def is_initialized():
    return _state.initialized


def _lazy_call(function):
    if is_initialized():
        function()
    else:
        _state.queued.append(function)


def _lazy_init():
    if _state.started:
        return
    if not is_available():
        raise RuntimeError("No CUDA GPUs are available")
    _C.allocators[:] = [_C.Allocator(index, card) for index, card in enumerate(visible_cards())]
    _state.started = True
    for function in _state.queued:
        function()
    _state.initialized = True


def init():
    _lazy_init()


def is_available():
    return device_count() > 0


def device_count():
    return len(_C.allocators or visible_cards())


def current_device():
    _lazy_init()
    return _state.device


def set_device(index):
    _allocator(index).card.use()  # As with CUDA 12.
    _state.device = index


@contextlib.contextmanager
def device(index):
    before, _state.device = current_device(), index
    try:
        yield
    finally:
        _state.device = before


def _allocator(index):
    _lazy_init()
    return _C.allocators[_state.device if index is None else index]


def get_device_properties(device):
    return SimpleNamespace(name="Stand-in", total_memory=_allocator(device).card.total)


def set_per_process_memory_fraction(fraction, device=None):
    if not isinstance(fraction, float) or not 0 <= fraction <= 1:
        raise ValueError(f"Invalid fraction value: {fraction}. Allowed range: 0~1")
    allocator = _allocator(device)
    allocator.card.use()
    allocator.cap = round(fraction * allocator.card.total)
    _state.device = allocator.index  # As in PyTorch 1.13.


def memory_stats_as_nested_dict(device=None):
    if not is_initialized():
        return {}
    allocator = _allocator(device)
    return {"reserved_bytes": {"all": {"current": allocator.reserved, "peak": allocator.peak}}}


def max_memory_reserved(device=None):
    return _allocator(device).peak


def max_memory_allocated(device=None):
    return _allocator(device).peak_allocated


def reset_peak_memory_stats(device=None):
    _C._cuda_resetPeakMemoryStats(_allocator(device).index)


def empty_cache():
    for allocator in _C.allocators:
        allocator.empty_cache()


def get_rng_state(device):
    return _state.random.get(device)


def set_rng_state(state, device):
    _state.random[device] = state
