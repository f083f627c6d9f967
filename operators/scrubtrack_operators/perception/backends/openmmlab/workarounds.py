"""All that it takes to run mmdet 3.3 and mmpose 1.3 on today's torch and numpy, uncompiled."""

import sys
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, NoReturn

import torch

INSTALL_MMPOSE = "pip install json-tricks munkres && pip install --no-deps mmpose==1.3.2"

# What mmengine pickles beside the weights: its log history, and arrays that describe the dataset.
_BOOKKEEPING = (
    "builtins.getattr",
    "mmengine.logging.history_buffer.HistoryBuffer",
    "numpy.dtype",
    "numpy.ndarray",
    "numpy.core.multiarray._reconstruct",
    "numpy.core.multiarray.scalar",
    "numpy._core.multiarray._reconstruct",
    "numpy._core.multiarray.scalar",
)


warnings.filterwarnings("ignore", "`torch.cuda.amp.autocast", FutureWarning, module="mmdet")
warnings.filterwarnings("ignore", "torch.meshgrid: in an upcoming release", UserWarning)


def has_mmpose() -> bool:
    return find_spec("mmpose") is not None


@contextmanager
def scope(package: Literal["mmdet", "mmpose"]) -> Iterator[None]:
    """Import `package`, and have mmengine look the types of configs up in it for a while."""
    with quiet():
        from mmengine.registry import DefaultScope

        if "mmcv._ext" not in sys.modules and find_spec("mmcv._ext") is None:
            _stand_in("mmcv._ext")  # The compiled operators, which our networks never call.
        if package == "mmpose":
            _stand_in("mmpose.visualization.simcc_vis")  # It imports torchvision.
            # xtcocotools' wheel needs numpy 1, and it is a fork of pycocotools.
            for part in ("", ".coco", ".cocoeval", ".mask"):
                sys.modules.setdefault(f"xtcocotools{part}", import_module(f"pycocotools{part}"))
        import_module(f"{package}.models")
        with DefaultScope.overwrite_default_scope(package):
            yield


def transforms(package: Literal["mmdet", "mmpose"], steps: list[Any]) -> Callable[[Any], Any]:
    """A data pipeline of `package`, as one function."""
    with scope(package):
        from mmengine.dataset import Compose

        import_module(f"{package}.datasets.transforms")
        pipeline: Callable[[Any], Any] = Compose(steps)
        return pipeline


def initialise(module: Any) -> None:
    """Give `module` the weights that training starts from, without logging each to the screen."""
    from mmengine.logging import MMLogger

    for handler in MMLogger.get_current_instance().handlers:
        handler.setLevel("ERROR")
    module.init_weights()


@contextmanager
def quiet() -> Iterator[None]:
    """Hide the deprecation warnings that OpenMMLab sets off, which no user can act on."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def load_weights_only(path: Path) -> Any:
    """`torch.load` for mmengine's checkpoints, with placeholders where the bookkeeping was.

    Allowing the real things is no option, since `getattr` is among them and leads to anything.
    """
    allowed: list[Any] = [(_Ignored, name) for name in _BOOKKEEPING]
    allowed.append((OrderedDict, "mmengine.config.config.ConfigDict"))
    with quiet(), torch.serialization.safe_globals(allowed):
        return torch.load(path, map_location="cpu", weights_only=True)


class _Ignored:
    def __init__(self, *arguments: object) -> None: ...

    def __setstate__(self, state: object) -> None: ...


class _StandIn(ModuleType):
    """A module in which every name can be imported and none can be called."""

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith("__"):
            raise AttributeError(name)

        def absent(*arguments: object, **options: object) -> NoReturn:
            raise NotImplementedError(f"{self.__name__}.{name} is not installed")

        return absent


def _stand_in(name: str) -> None:
    module = _StandIn(name)
    module.__spec__ = ModuleSpec(name, loader=None)
    sys.modules.setdefault(name, module)
