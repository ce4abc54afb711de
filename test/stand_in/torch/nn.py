"""A module is a bag of parameters."""

from types import SimpleNamespace

from ._tensor import Tensor


class Parameter(Tensor):
    def __init__(self, tensor, requires_grad=True):
        vars(self).update(vars(tensor), requires_grad=requires_grad, grad=None)


class Module:
    def state_dict(self, keep_vars=False):
        return dict(vars(self))

    def load_state_dict(self, state):
        for name, parameter in vars(self).items():
            parameter.copy_(state[name])


parallel = SimpleNamespace(DistributedDataParallel=type("DistributedDataParallel", (Module,), {}))
