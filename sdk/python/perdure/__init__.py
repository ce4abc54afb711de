"""Write a Perdure trial in Python: pass a function that takes a `Trial` to `main`.

Separate imports: `perdure.torch` has checkpoint helpers, `perdure.huggingface` and `perdure.lightning` have
callbacks, and `perdure.tune` and `perdure.train` have Ray Tune's API.
"""

from typing import TYPE_CHECKING

from ._main import main
from ._trial import Stop, Trial

__all__ = ["Stop", "Trial", "main"]

if TYPE_CHECKING:
    from . import air as air
    from . import cloudpickle as cloudpickle
    from . import train as train
    from . import tune as tune
    from .tune._core.machine import init as init
    from .tune._core.machine import is_initialized as is_initialized
    from .tune._core.machine import shutdown as shutdown
    from .tune._core.object_refs import ObjectRef as ObjectRef
    from .tune._core.object_refs import get as get
    from .tune._core.object_refs import put as put
else:

    def __getattr__(name: str) -> object:
        """Serves `import perdure as ray`. A plain trial does not pay for these imports."""
        from importlib import import_module

        if name == "__version__":
            return import_module("._command", __name__).program_version()
        if name in ("air", "cloudpickle", "train", "tune"):
            return import_module(f".{name}", __name__)
        if name in ("init", "is_initialized", "shutdown"):
            return getattr(import_module(".tune._core.machine", __name__), name)
        if name in ("ObjectRef", "get", "put"):
            return getattr(import_module(".tune._core.object_refs", __name__), name)
        return import_module("._unsupported", __name__).refuse_attribute(__name__, name)
