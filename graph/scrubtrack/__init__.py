"""3D pose and identity of operating-room staff from multi-camera video."""

import lazy_loader

from scrubtrack.version import VERSION

__version__ = VERSION
# The public names are listed in __init__.pyi, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
